//! Turns the bytes of a text file into the same string however the file was saved.

use std::borrow::Cow;

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Encoding, ISO_2022_JP, UTF_8, UTF_16BE, UTF_16LE};

use super::{EMPTY, MIB};

const BINARY: &str = "it is binary data, not text; export it as text, Markdown, HTML or PDF";

/// `declared` is the encoding that the file names for itself, if its format has a way to.
pub(super) fn text(bytes: &[u8], declared: Option<&'static Encoding>) -> Result<String, String> {
    // These can be all printable, so counting control characters would let them through.
    if bytes.starts_with(b"%PDF-") {
        return Err("it is a PDF under another name; rename it to end in .pdf".into());
    }
    if bytes.starts_with(b"{\\rtf") {
        return Err("it is rich text (RTF); save it as plain text".into());
    }
    let decoded = wide(bytes).unwrap_or_else(|| narrow(bytes, declared));
    // DOS ends a file with Ctrl-Z, and block devices pad it with zeros.
    let decoded = decoded.trim_end_matches(['\0', '\x1A']);
    if is_binary(decoded) {
        return Err(BINARY.into());
    }
    let mut text = decoded.to_owned();
    // Joining files leaves byte order marks inside, and converting twice doubles the CR.
    for (from, to) in [
        ("\u{FEFF}", ""),
        ("\0", ""),
        ("\r\r\n", "\n"),
        ("\r\n", "\n"),
        ("\r", "\n"),
    ] {
        if text.contains(from) {
            text = text.replace(from, to);
        }
    }
    if text.trim().is_empty() {
        return Err(EMPTY.into());
    }
    Ok(text)
}

/// Reads UTF-16 and UTF-32, which without a mark show by where their zeros fall.
fn wide(bytes: &[u8]) -> Option<Cow<'_, str>> {
    let (quads, _) = bytes.as_chunks::<4>();
    for number in [u32::from_le_bytes, u32::from_be_bytes] {
        // Little else keeps every four bytes below 0x110000, so no mark is needed.
        let mut characters = quads.iter().map(|&quad| char::from_u32(number(quad)));
        let sample = || characters.clone().take(1024);
        let common = |c: Option<char>| c.is_some_and(|c| ('\t'..='\u{FFFF}').contains(&c));
        if sample().all(|c| c.is_some()) && sample().any(common) {
            let lossy = |c: Option<char>| c.unwrap_or(char::REPLACEMENT_CHARACTER);
            return Some(characters.by_ref().map(lossy).collect());
        }
    }
    let (pairs, _) = bytes.as_chunks::<2>();
    let sample = &pairs[..pairs.len().min(8192)];
    let ascii = |side: usize| {
        let is_ascii = |pair: &&[u8; 2]| matches!(pair[side], 9..=126) && pair[1 - side] == 0;
        sample.iter().filter(is_ascii).count()
    };
    let mostly = |side: usize| ascii(side) > 1 + sample.len() / 100 + 4 * ascii(1 - side);
    let encoding = match Encoding::for_bom(bytes) {
        Some((encoding, _)) if encoding == UTF_8 => return None,
        Some((encoding, _)) => encoding,
        None if mostly(0) => UTF_16LE,
        None if mostly(1) => UTF_16BE,
        None => return None,
    };
    Some(encoding.decode_without_bom_handling(bytes).0)
}

fn narrow<'a>(bytes: &'a [u8], declared: Option<&'static Encoding>) -> Cow<'a, str> {
    // Pages get saved again as UTF-8 with their old declaration, so the bytes have the first word.
    let encoding = if bytes.is_ascii() && bytes.windows(3).any(|three| three == b"\x1B$B") {
        ISO_2022_JP
    } else if bytes.starts_with(b"\xEF\xBB\xBF") || is_mostly_utf8(bytes) {
        UTF_8
    } else {
        declared
            .filter(|&encoding| encoding != UTF_8 && encoding.is_ascii_compatible())
            .unwrap_or_else(|| guess(bytes))
    };
    encoding.decode_without_bom_handling(bytes).0
}

/// A few stray bytes must not turn every other character into mojibake.
fn is_mostly_utf8(bytes: &[u8]) -> bool {
    let (mut sound, mut broken) = (0, 0);
    for chunk in bytes.utf8_chunks() {
        sound += chunk.valid().bytes().filter(|&byte| byte >= 0xC0).count();
        broken += usize::from(!chunk.invalid().is_empty());
    }
    sound >= broken * 4
}

fn guess(bytes: &[u8]) -> &'static Encoding {
    // The detector is slow, and learns nothing from ASCII.
    let start = Encoding::ascii_valid_up_to(bytes).saturating_sub(64);
    let end = bytes.len().min(start + MIB / 16);
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(&bytes[start..end], end == bytes.len());
    detector.guess(None, Utf8Detection::Deny)
}

fn is_binary(text: &str) -> bool {
    // Terminal logs have bells, backspaces and escapes; random bytes are 9% other controls.
    let is_odd = |c: &char| matches!(c, '\0'..='\x06' | '\x0E'..='\x1A' | '\x1C'..='\x1F');
    let sample = || text.chars().take(MIB / 16);
    sample().filter(is_odd).count() > 1 + sample().count() / 50
}

#[cfg(test)]
mod tests {
    use encoding_rs::{GBK, SHIFT_JIS, WINDOWS_1251, WINDOWS_1252};

    use super::*;

    #[test]
    fn every_unicode_form_and_line_end_gives_the_same_text() {
        let clean = "# Tides\n\nCafé 潮汐 🌊\n";
        for mark in ["", "\u{FEFF}"] {
            for end in ["\n", "\r\n", "\r", "\r\r\n"] {
                let saved = format!("{mark}{}", clean.replace('\n', end));
                let points = || saved.chars().map(u32::from);
                let forms: [Vec<u8>; 5] = [
                    saved.bytes().collect(),
                    saved.encode_utf16().flat_map(u16::to_le_bytes).collect(),
                    saved.encode_utf16().flat_map(u16::to_be_bytes).collect(),
                    points().flat_map(u32::to_le_bytes).collect(),
                    points().flat_map(u32::to_be_bytes).collect(),
                ];
                for bytes in forms {
                    assert_eq!(text(&bytes, None).unwrap(), clean, "{bytes:?}");
                }
            }
        }
    }

    #[test]
    fn legacy_encodings_are_detected() {
        let japanese = "渡し船は潮が止まるのを待っています。";
        for (encoding, clean) in [
            (WINDOWS_1252, "Le bac attend l’étale, près de la jetée."),
            (WINDOWS_1251, "Паром ждёт, когда стихнет течение."),
            (GBK, "渡船在码头等待平潮，然后开往对岸的小岛。"),
            (SHIFT_JIS, japanese),
            (ISO_2022_JP, japanese),
        ] {
            assert_eq!(text(&encoding.encode(clean).0, None).unwrap(), clean);
        }
    }

    #[test]
    fn stray_bytes_and_padding_do_not_spoil_a_file() {
        let bytes = ["渡船等待平潮".as_bytes(), b"\xFF.\x1A\0\0\0"].concat();
        assert_eq!(text(&bytes, None).unwrap(), "渡船等待平潮\u{FFFD}.");
        let log = "\x1B[1mebb\x1B[0m\x07\n";
        assert_eq!(text(log.as_bytes(), None).unwrap(), log);
    }

    #[test]
    fn other_formats_are_refused() {
        let noise: Vec<u8> = (0..4096u32).map(|n| (n * 167 + n / 7) as u8).collect();
        for bytes in [&noise[..], b"\x89PNG\r\n\x1A\n\0\0\0\rIHDR\0\0\0\x01"] {
            assert_eq!(text(bytes, None), Err(BINARY.into()));
        }
        assert!(text(b"%PDF-1.4\n", None).unwrap_err().contains("rename"));
        assert!(text(b"{\\rtf1 ebb}", None).unwrap_err().contains("RTF"));
    }
}

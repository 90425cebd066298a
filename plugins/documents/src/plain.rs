//! A text file as the same string, whatever its encoding and line ends.

use encoding_rs::{Encoding, UTF_8};
use pontoon_wiki_core::{NOT_TEXT, decode};

use super::EMPTY;

/// `declared` is the encoding that the file names for itself, if its format has a way to.
pub(super) fn text(bytes: &[u8], declared: Option<&'static Encoding>) -> Result<String, String> {
    // These can be all printable, and would pass for text.
    if bytes.starts_with(b"%PDF-") {
        return Err("it is a PDF under another name; rename it to end in .pdf".into());
    }
    if bytes.starts_with(b"{\\rtf") {
        return Err("it is rich text (RTF); save it as plain text".into());
    }
    let decoded = decode(bytes.to_vec()).ok_or(NOT_TEXT)?;
    // Pages get saved again as UTF-8 with their old declaration, so that counts only over a guess.
    let is_guess = Encoding::for_bom(bytes).is_none() && decoded.encoding != UTF_8.name();
    let text = match declared.filter(|it| is_guess && it.output_encoding() != UTF_8) {
        Some(declared) => declared.decode(bytes).0.into_owned(),
        None => decoded.text,
    };
    // DOS ends a file with Ctrl-Z. Joining files leaves byte order marks inside, and converting
    // twice doubles the CR.
    let text = text.trim_end_matches('\x1A').replace('\u{FEFF}', "");
    let text = text
        .replace("\r\r\n", "\n")
        .replace("\r\n", "\n")
        .replace('\r', "\n");
    if text.trim().is_empty() {
        return Err(EMPTY.into());
    }
    Ok(text)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_line_end_gives_the_same_text() {
        let clean = "# Tides\n\nCafé 潮汐 🌊\n";
        for end in ["\n", "\r\n", "\r", "\r\r\n"] {
            let saved = format!("\u{FEFF}{}\x1A", clean.replace('\n', end));
            let wide = saved.encode_utf16().flat_map(u16::to_le_bytes).collect();
            for bytes in [saved.into_bytes(), wide] {
                assert_eq!(text(&bytes, None).unwrap(), clean, "{bytes:?}");
            }
        }
    }

    #[test]
    fn other_formats_are_refused() {
        let picture = b"\x89PNG\r\n\x1A\n\0\0\0\rIHDR\0\0\0\x01";
        assert_eq!(text(picture, None), Err(NOT_TEXT.into()));
        assert!(text(b"%PDF-1.4\n", None).unwrap_err().contains("rename"));
        assert!(text(b"{\\rtf1 ebb}", None).unwrap_err().contains("RTF"));
    }
}

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};

/// A file's text, and how it was stored.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Decoded {
    /// The text. A byte order mark and line ends are kept, so for UTF-8 its offsets are the file's.
    pub text: String,
    /// The encoding's name, such as `UTF-8` or `Shift_JIS`.
    pub encoding: &'static str,
    /// Whether some bytes meant nothing and became U+FFFD.
    pub lossy: bool,
}

/// Reads bytes as UTF-8, UTF-16, UTF-32 or the likeliest legacy encoding. Binary data gives `None`.
pub fn decode(bytes: Vec<u8>) -> Option<Decoded> {
    // First, because its little-endian mark starts with that of UTF-16.
    if let Some(decoded) = utf32(&bytes) {
        return Some(decoded);
    }
    let marked = Encoding::for_bom(&bytes).map(|(encoding, _)| encoding);
    let wide = marked
        .filter(|&encoding| encoding != UTF_8)
        .or_else(|| unmarked_utf16(&bytes));
    let (bytes, encoding) = match wide {
        Some(encoding) => (bytes, encoding),
        None => match String::from_utf8(bytes) {
            Ok(text) => {
                return Some(Decoded {
                    text,
                    encoding: UTF_8.name(),
                    lossy: false,
                });
            }
            Err(error) if error.as_bytes().contains(&0) => return None,
            Err(error) => {
                let encoding = marked.unwrap_or_else(|| guess(error.as_bytes()));
                (error.into_bytes(), encoding)
            }
        },
    };
    let (text, lossy) = encoding.decode_without_bom_handling(&bytes);
    Some(Decoded {
        text: text.into_owned(),
        encoding: encoding.name(),
        lossy,
    })
}

/// encoding_rs has only the web's encodings, and this is not one.
fn utf32(bytes: &[u8]) -> Option<Decoded> {
    let (units, rest) = bytes.as_chunks::<4>();
    let read = |encoding, number: fn([u8; 4]) -> u32| {
        let chars = units.iter().map(move |&unit| char::from_u32(number(unit)));
        let sample = || chars.clone().take(1024);
        // Four bytes of any other encoding are hardly ever a character, and never an ASCII one.
        let is_unmarked = || {
            sample().all(|c| c.is_some_and(|c| c != '\0'))
                && sample()
                    .flatten()
                    .any(|c| c == '\n' || c.is_ascii_graphic())
        };
        (sample().next() == Some(Some('\u{feff}')) || is_unmarked()).then(|| {
            let chars = chars.clone().chain((!rest.is_empty()).then_some(None));
            Decoded {
                lossy: chars.clone().any(|c| c.is_none()),
                text: chars
                    .map(|c| c.unwrap_or(char::REPLACEMENT_CHARACTER))
                    .collect(),
                encoding,
            }
        })
    };
    read("UTF-32LE", u32::from_le_bytes).or_else(|| read("UTF-32BE", u32::from_be_bytes))
}

/// Markdown always has ASCII in it, which in UTF-16 puts zeros on one side of the byte pairs.
fn unmarked_utf16(bytes: &[u8]) -> Option<&'static Encoding> {
    let sample = &bytes[..bytes.len().min(4096)];
    let zeros = |side| {
        sample
            .iter()
            .skip(side)
            .step_by(2)
            .filter(|&&byte| byte == 0)
            .count()
    };
    let (even, odd) = (zeros(0), zeros(1));
    let lopsided = |many: usize, few: usize| many > 1 + sample.len() / 50 && many > few * 4;
    match bytes.len() % 2 {
        0 if lopsided(odd, even) => Some(UTF_16LE),
        0 if lopsided(even, odd) => Some(UTF_16BE),
        _ => None,
    }
}

fn guess(bytes: &[u8]) -> &'static Encoding {
    // A few stray bytes in UTF-8 must not turn all its other characters into mojibake.
    let (mut sound, mut broken) = (0, 0);
    for chunk in bytes.utf8_chunks() {
        sound += chunk.valid().chars().filter(|c| !c.is_ascii()).count();
        broken += chunk.invalid().len();
    }
    if sound > broken * 4 {
        return UTF_8;
    }
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(bytes, true);
    detector.guess(None, Utf8Detection::Deny)
}

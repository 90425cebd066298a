use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Encoding, UTF_8};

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

impl Decoded {
    pub(crate) fn is_valid_utf8(&self) -> bool {
        !self.lossy && self.encoding == UTF_8.name()
    }

    /// The text as pages are served: without a byte order mark, and with `\n` for every line end.
    pub fn normalized(self) -> String {
        if !self.text.starts_with('\u{feff}') && !self.text.contains('\r') {
            return self.text;
        }
        let text = self.text.trim_start_matches('\u{feff}');
        text.replace("\r\n", "\n").replace('\r', "\n")
    }
}

/// Why [`decode`] gave nothing, and what to do about it.
pub const NOT_TEXT: &str =
    "it is binary data, UTF-32, or UTF-16 without a byte order mark; save it as UTF-8";

/// Reads bytes in the encoding that their byte order mark names, else as UTF-8, else in the likeliest
/// legacy encoding. Whatever has a NUL in it is [not text](NOT_TEXT), and gives `None`.
pub fn decode(bytes: Vec<u8>) -> Option<Decoded> {
    decode_slice(&bytes)
}

/// [`decode`], for a caller that keeps its bytes.
pub(crate) fn decode_slice(bytes: &[u8]) -> Option<Decoded> {
    let encoding = match Encoding::for_bom(bytes) {
        Some((marked, _)) => marked,
        // The detector would agree, far more slowly. ISO-2022-JP is valid UTF-8 too, with escapes.
        None if Encoding::utf8_valid_up_to(bytes) == bytes.len() && !bytes.contains(&0x1b) => UTF_8,
        None => {
            let mut detector = EncodingDetector::new(Iso2022JpDetection::Allow);
            detector.feed(bytes, true);
            detector.guess(None, Utf8Detection::Allow)
        }
    };
    let (text, lossy) = encoding.decode_without_bom_handling(bytes);
    (!text.contains('\0')).then(|| Decoded {
        text: text.into_owned(),
        encoding: encoding.name(),
        lossy,
    })
}

/// What can be made out of bytes as UTF-8, which is never served. One stray byte makes [`decode`]
/// garble the rest of a file, and a check for a private mark or a link must see through that.
pub(crate) fn legible_part(bytes: &[u8]) -> Decoded {
    Decoded {
        text: String::from_utf8_lossy(bytes).replace(['\0', '\u{fffd}'], ""),
        encoding: UTF_8.name(),
        lossy: true,
    }
}

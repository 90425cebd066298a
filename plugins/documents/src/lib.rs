//! Turns a file into text, and says where each piece lies and what could not be read.

mod document;
mod epub;
mod html;
mod isolation;
mod numerals;
mod office;
mod pdf;
mod plain;
mod signs;

pub use document::{Document, Loss, Part, Place};
pub use isolation::isolate;

/// The file extensions that [`read`] reads, in lower case.
pub const EXTENSIONS: &[&str] = &[
    "md", "markdown", "mmd", "rmd", "mdx", "qmd", "txt", "text", "rst", "org", "adoc", "tex",
    "csv", "tsv", "html", "htm", "xhtml", "pdf", "docx", "docm", "dotx", "pptx", "pptm", "ppsx",
    "potx", "xlsx", "xlsm", "xltx", "epub",
];
/// Those of documents that it refuses, but that nobody should take for read. `office_oxide` does
/// read the first five, but with wrong clause numbers and times of day.
pub const UNREAD_EXTENSIONS: &[&str] = &[
    "doc", "ppt", "pps", "xls", "xlsb", "odt", "odp", "ods", "rtf", "pages", "numbers", "mht",
    "mhtml", "djvu", "mobi",
];
/// Raise this with any change to the text that a file gives, so that caches are filled again.
pub const VERSION: u32 = 1;

const MIB: usize = 1 << 20;
/// The largest file, in bytes. It is above the limit on text, since big files are mostly pictures.
pub const MAX_FILE: usize = 256 * MIB;
/// Over ten million tokens: more than anyone means to send to a model.
const MAX_TEXT: usize = 32 * MIB;

const EMPTY: &str = "it is empty; put some text in it or remove it";
const TOO_LONG: &str = "it holds more than 32 MiB of text; split it into smaller files";
const TOO_COMPLEX: &str = "it is too large or complex to read; split it or export it as text";

/// Why a file gave no text.
#[derive(Debug)]
pub struct Unread {
    /// The cause and the cure.
    pub why: String,
    /// False if the machine was at fault, so that the same bytes may be read another time.
    pub is_lasting: bool,
}

impl<T: Into<String>> From<T> for Unread {
    fn from(why: T) -> Self {
        Self {
            why: why.into(),
            is_lasting: true,
        }
    }
}

/// The document, or why it cannot be read and what to do.
///
/// A long PDF takes seconds, so async callers should use a blocking thread. See [`isolate`] for
/// the limits on time and memory.
pub fn read(extension: &str, bytes: &[u8]) -> Result<Document, Unread> {
    let extension = extension.to_ascii_lowercase();
    if !EXTENSIONS.contains(&extension.as_str()) {
        return Err("its format is not supported; save it as PDF, DOCX, PPTX, XLSX or text".into());
    }
    if bytes.is_empty() {
        return Err(EMPTY.into());
    }
    if bytes.len() > MAX_FILE {
        return Err("it is larger than 256 MiB; split it into smaller files".into());
    }
    match reader(&extension) {
        Some(_) => isolation::convert_apart(&extension, bytes),
        None => Ok(convert(&extension, bytes)?),
    }
}

/// Whether such a file is text already, so that the lines of its text are its own.
pub fn is_text(extension: &str) -> bool {
    reader(&extension.to_ascii_lowercase()).is_none()
}

type Reader = fn(&[u8]) -> Result<Document, String>;

/// None for a text file, which needs only decoding.
fn reader(extension: &str) -> Option<Reader> {
    use office_oxide::DocumentFormat::{Docx, Pptx, Xlsx};
    Some(match extension {
        "pdf" => pdf::document,
        "html" | "htm" | "xhtml" => html::document,
        "epub" => epub::document,
        "docx" | "docm" | "dotx" => |bytes| office::document(Docx, bytes),
        "pptx" | "pptm" | "ppsx" | "potx" => |bytes| office::document(Pptx, bytes),
        "xlsx" | "xlsm" | "xltx" => |bytes| office::document(Xlsx, bytes),
        _ => return None,
    })
}

fn convert(extension: &str, bytes: &[u8]) -> Result<Document, String> {
    let document = match reader(extension) {
        Some(read) => read(bytes)?,
        None => Document {
            is_markdown: matches!(extension, "md" | "markdown" | "mmd" | "rmd" | "mdx" | "qmd"),
            ..Document::of_markdown(plain::text(bytes, None)?)
        },
    };
    if document.parts.iter().map(|it| it.text.len()).sum::<usize>() > MAX_TEXT {
        return Err(TOO_LONG.into());
    }
    Ok(document)
}

#[cfg(test)]
fn text_of(extension: &str, bytes: &[u8]) -> Result<String, String> {
    match read(extension, bytes) {
        Ok(document) => Ok(document.to_string()),
        Err(unread) => Err(unread.why),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_empty_file_of_any_format_is_refused() {
        for extension in EXTENSIONS {
            assert_eq!(text_of(extension, b""), Err(EMPTY.into()));
        }
        assert_eq!(text_of("md", b"\xEF\xBB\xBF \r\n"), Err(EMPTY.into()));
    }

    #[test]
    fn the_extension_picks_the_reader_in_any_case() {
        assert_eq!(text_of("HTM", b"<h2>Tide</h2>").unwrap(), "## Tide\n");
        assert_eq!(text_of("Rmd", b"<h2>Tide</h2>").unwrap(), "<h2>Tide</h2>");
        assert!(text_of("odt", b"x").unwrap_err().contains("save it as"));
    }

    #[test]
    fn an_absurd_size_is_refused() {
        let error = text_of("txt", &vec![0; MAX_FILE + 1]).unwrap_err();
        assert!(error.contains("larger than 256 MiB"), "{error}");
    }
}

//! Turns a file into text, and says on which page each piece lies and what could not be read.

mod document;
mod html;
mod pdf;
mod plain;

pub use document::{Document, Loss, Part};

/// The file extensions that [`read`] reads, in lower case.
pub const EXTENSIONS: &[&str] = &[
    "md", "markdown", "mmd", "rmd", "txt", "text", "html", "htm", "xhtml", "pdf",
];

const MIB: usize = 1 << 20;
/// Higher than the limit on text, because pictures make up most of a big file.
const MAX_FILE: usize = 256 * MIB;
/// Over ten million tokens: more than anyone means to send to a model.
const MAX_TEXT: usize = 32 * MIB;

const EMPTY: &str = "it is empty; put some text in it or remove it";
const TOO_LONG: &str = "it holds more than 32 MiB of text; split it into smaller files";

/// The document, or why it cannot be read and what to do.
///
/// A long PDF takes seconds, so async callers should use a blocking thread.
pub fn read(extension: &str, bytes: &[u8]) -> Result<Document, String> {
    let extension = extension.to_ascii_lowercase();
    if !EXTENSIONS.contains(&extension.as_str()) {
        return Err(format!(
            "its format is not supported; convert it to one of {}",
            EXTENSIONS.join(", ")
        ));
    }
    if bytes.is_empty() {
        return Err(EMPTY.into());
    }
    if bytes.len() > MAX_FILE {
        return Err("it is larger than 256 MiB; split it into smaller files".into());
    }
    let text = match extension.as_str() {
        "pdf" => return pdf::document(bytes),
        "html" | "htm" | "xhtml" => {
            html::markdown(&plain::text(bytes, html::declared_encoding(bytes))?)?
        }
        _ => plain::text(bytes, None)?,
    };
    if text.len() > MAX_TEXT {
        return Err(TOO_LONG.into());
    }
    Ok(Document::without_pages(text))
}

#[cfg(test)]
fn text_of(extension: &str, bytes: &[u8]) -> Result<String, String> {
    read(extension, bytes).map(|document| document.to_string())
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
        assert!(text_of("docx", b"x").unwrap_err().contains("convert it"));
    }

    #[test]
    fn an_absurd_size_is_refused() {
        let error = text_of("txt", &vec![0; MAX_FILE + 1]).unwrap_err();
        assert!(error.contains("larger than 256 MiB"), "{error}");
    }
}

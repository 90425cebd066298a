//! Reads the operator's files, however they were saved.

use std::io;
use std::path::Path;

use serde::de::DeserializeOwned;

/// UTF-8, or the marked UTF-16 that PowerShell writes. Unlike a page's, the encoding is never
/// guessed: a wrong guess would change a path or a secret.
pub fn read_text(path: &Path) -> io::Result<String> {
    match encoding_rs::UTF_8.decode(&std::fs::read(path)?) {
        (text, _, false) => Ok(text.into_owned()),
        _ => Err(io::Error::other(
            "it is not valid UTF-8; save it in that encoding",
        )),
    }
}

/// The error gives the line's number. The parser's own quotes the line, which may hold a secret.
pub fn parse_toml<T: DeserializeOwned>(text: &str) -> Result<T, String> {
    toml::from_str(text).map_err(|error| {
        let before = error.span().and_then(|span| text.get(..span.start));
        let line = before.unwrap_or_default().matches('\n').count() + 1;
        match (
            error.message(),
            error.span().and_then(|span| text.get(span)),
        ) {
            ("duplicate key", Some(key)) => {
                format!("line {line}: `{key}` is defined twice; remove one, or rename it")
            }
            (message, _) => format!("line {line}: {message}"),
        }
    })
}

//! Reads a settings file, however it was saved.

use std::path::Path;

use anyhow::{Context, anyhow, bail};
use serde_json::Value;

/// The text of a file in UTF-8, or in UTF-16 with a byte order mark.
pub fn read_text(path: &Path) -> anyhow::Result<String> {
    let bytes =
        std::fs::read(path).with_context(|| format!("{} cannot be read", path.display()))?;
    let (text, _, has_errors) = encoding_rs::UTF_8.decode(&bytes);
    if has_errors {
        bail!(
            "{} is not valid UTF-8; save it in that encoding",
            path.display()
        );
    }
    Ok(text.into_owned())
}

pub fn read_toml(path: &Path) -> anyhow::Result<Value> {
    let text = read_text(path)?;
    toml::from_str(&text).map_err(|error| {
        // The parser's own rendering quotes the line, which may hold a secret.
        let before = error
            .span()
            .and_then(|span| text.get(..span.start))
            .unwrap_or_default();
        anyhow!(
            "{}, line {}: {}",
            path.display(),
            before.matches('\n').count() + 1,
            error.message()
        )
    })
}

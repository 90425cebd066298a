use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Object;

message! {
    /// A piece of a message or of a tool's output. Its content is in `text`, in `data` or at `uri`.
    pub struct ContentPart(kind: PartKind) {
        /// What it is.
        pub kind: PartKind,
        /// The words of a `text` part, or of a `file` that is text.
        pub text: String,
        /// The bytes of an `image`, `audio` or `file`, in standard base64.
        pub data: String,
        /// Such as `image/png`.
        pub mime_type: String,
        /// Where a `link` leads, or where the content is from. The host does not fetch it.
        pub uri: String,
        /// A file's name, or a link's title.
        pub name: String,
        /// Further fields, such as an MCP server's annotations. The host passes them on unread.
        pub extra: Object,
    }
}

/// What a [`ContentPart`] is.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum PartKind {
    /// Words.
    #[default]
    Text,
    /// A picture.
    Image,
    /// A recording.
    Audio,
    /// A document, with its content.
    File,
    /// The address of a document, without its content.
    Link,
    /// A kind that this release does not know.
    #[serde(other)]
    Unknown,
}

impl ContentPart {
    /// The parts for a reader of text alone, one to a line. One without words is named in brackets.
    pub fn to_text(parts: &[Self]) -> String {
        let lines: Vec<_> = parts.iter().map(Self::line).collect();
        lines.join("\n")
    }

    fn line(&self) -> String {
        let kind = match self.kind {
            PartKind::Text => return self.text.clone(),
            PartKind::File | PartKind::Unknown if !self.text.is_empty() => {
                return self.text.clone();
            }
            PartKind::Image => "image",
            PartKind::Audio => "audio",
            PartKind::File => "file",
            PartKind::Link => "link",
            PartKind::Unknown => "content",
        };
        // A `data:` address is the content itself, and may be megabytes long.
        let scheme = self.uri.get(..5);
        let is_inline = scheme.is_some_and(|it| it.eq_ignore_ascii_case("data:"));
        let uri = if is_inline { "" } else { &self.uri };
        let mut details = vec![self.name.as_str(), &self.mime_type, uri];
        details.retain(|detail| !detail.is_empty());
        if details.is_empty() {
            format!("[{kind}]")
        } else {
            format!("[{kind}: {}]", details.join(", "))
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn every_part_reads_as_text() {
        for (part, text) in [
            (json!({"text": "Fog."}), "Fog."),
            (json!({"kind": "audio", "data": "AAAA"}), "[audio]"),
            (
                json!({"kind": "image", "uri": "DATA:image/png;base64,AAAA"}),
                "[image]",
            ),
            (
                json!({"kind": "file", "name": "a.txt", "text": "Fog."}),
                "Fog.",
            ),
            (
                json!({"kind": "file", "name": "a.pdf", "data": "AAAA"}),
                "[file: a.pdf]",
            ),
            (
                json!({"kind": "link", "name": "Fares", "uri": "wiki://fares"}),
                "[link: Fares, wiki://fares]",
            ),
            (
                json!({"kind": "video", "mime_type": "video/mp4"}),
                "[content: video/mp4]",
            ),
        ] {
            assert_eq!(
                ContentPart::to_text(&[serde_json::from_value(part).unwrap()]),
                text
            );
        }
    }
}

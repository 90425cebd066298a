//! What an edit would make of its page, so that an agent's rules can judge the outcome and not the
//! wording of the request.

use std::fmt;

use pontoon_plugin_api::Object;
use serde::{Deserialize, Serialize};
use serde_json::Value;

#[derive(Serialize, Deserialize)]
pub struct Preview {
    pub fingerprint: String,
    pub files: Vec<FileChange>,
    /// What would be left broken.
    pub warnings: Vec<String>,
    /// The page that the edit is about; none if it is new.
    pub before: Option<PageVersion>,
    /// None if it is deleted.
    pub after: Option<PageVersion>,
    /// The far end of a new edge.
    pub target: Option<PageVersion>,
    /// The path of a page that already has its new name.
    pub namesake: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub struct FileChange {
    pub file: String,
    pub action: Action,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Action {
    Created,
    Modified,
    Deleted,
}

impl fmt::Display for Action {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// A page before or after an edit.
#[derive(Clone, Serialize, Deserialize)]
pub struct PageVersion {
    pub path: String,
    pub slug: String,
    pub title: String,
    #[serde(rename = "type")]
    pub kind: Option<String>,
    /// Whether it stands for one document, whatever this wiki calls that type.
    pub is_source: bool,
    pub draft: bool,
    pub language: String,
    pub tags: Vec<String>,
    pub sources: Vec<String>,
    pub fields: Object,
    pub problems: Vec<String>,
    pub body: String,
    pub links: Vec<PageLink>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct PageLink {
    pub written: String,
    /// None if it dangles.
    pub path: Option<String>,
    #[serde(rename = "type")]
    pub kind: Option<String>,
    /// The frontmatter key that holds it; none in the body.
    pub field: Option<String>,
    pub relation: Option<String>,
}

impl PageVersion {
    pub fn kind(&self) -> &str {
        self.kind.as_deref().unwrap_or_default()
    }

    /// A field that has a value, as text.
    pub fn field(&self, key: &str) -> Option<String> {
        match self.fields.get(key)? {
            Value::Null => None,
            Value::String(text) => Some(text.trim().to_owned()).filter(|text| !text.is_empty()),
            other => Some(other.to_string()),
        }
    }

    /// The other pages that it links to.
    pub fn neighbours(&self) -> impl Iterator<Item = &str> {
        let paths = self.links.iter().filter_map(|link| link.path.as_deref());
        paths.filter(|path| *path != self.path)
    }
}

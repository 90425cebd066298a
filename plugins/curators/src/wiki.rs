//! One wiki, through the host's tools.

use jiff::civil::Date;
use pontoon_plugin_api::prelude::*;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::text::date;

const LAYOUT: &str = "wiki_layout";

pub(crate) struct Wiki {
    cx: Context,
    name: Option<String>,
    tools: Vec<Tool>,
    pub layout: Layout,
    pub today: Date,
}

/// Paths start from `home`, here and everywhere else.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Layout {
    pub home: String,
    /// Empty, or with a slash at the end.
    pub pages: String,
    pub raw: String,
    pub log: String,
    pub conventions: String,
    pub convention_files: Vec<String>,
    #[serde(default)]
    pub private_left_out: usize,
    /// Whether no model may read what is marked as private.
    pub keeps_private: bool,
    today: String,
    adapter: String,
}

#[derive(Deserialize)]
pub(crate) struct File {
    pub path: String,
    pub text: String,
    pub version: String,
    /// This and the next are set for a page of the graph.
    pub body: Option<String>,
    #[serde(rename = "type")]
    pub kind: Option<String>,
}

#[derive(Deserialize)]
pub(crate) struct Graph {
    pub nodes: Vec<Node>,
    pub edges: Vec<Edge>,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
pub(crate) struct Node {
    pub slug: String,
    pub title: String,
    #[serde(rename = "type")]
    pub kind: String,
    pub path: String,
    pub tags: Vec<String>,
    pub sources: Vec<String>,
    pub created: String,
    pub updated: String,
    pub as_of: Option<String>,
    pub checked: Option<String>,
    pub status: Option<String>,
    pub compression: Option<String>,
}

#[derive(Debug, Clone, Deserialize)]
pub(crate) struct Edge {
    pub source: String,
    pub target: String,
    pub relation: Option<String>,
}

/// What a write would do.
#[derive(Deserialize)]
pub(crate) struct Preview {
    pub fingerprint: String,
    pub files: Vec<Change>,
    /// What would be left broken.
    pub warnings: Vec<String>,
    /// The page that the write is about; none if it is new.
    pub before: Option<Page>,
    /// None if it is deleted.
    pub after: Option<Page>,
    /// The far end of a new edge.
    pub target: Option<Page>,
    /// The path of a page that already goes by its new name.
    pub namesake: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Change {
    pub file: String,
    pub action: Action,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Action {
    Created,
    Modified,
    Deleted,
}

/// One version of a page.
#[derive(Clone, Deserialize)]
pub(crate) struct Page {
    pub path: String,
    pub slug: String,
    #[serde(rename = "type")]
    kind: Option<String>,
    pub draft: bool,
    pub tags: Vec<String>,
    pub sources: Vec<String>,
    pub fields: Object,
    pub problems: Vec<String>,
    pub body: String,
    pub links: Vec<Link>,
}

#[derive(Clone, Deserialize)]
pub(crate) struct Link {
    pub written: String,
    /// None if it dangles.
    pub path: Option<String>,
    #[serde(rename = "type")]
    pub kind: Option<String>,
    /// The frontmatter key that holds it; none in the body.
    pub field: Option<String>,
    pub relation: Option<String>,
}

/// The host's tools, provided that a wiki's are among them.
pub(crate) async fn find_tools(cx: &Context) -> Result<Vec<Tool>> {
    let tools = cx.list_tools().await?;
    if tools.iter().any(|tool| tool.name == LAYOUT) {
        return Ok(tools);
    }
    Err(Error::unavailable("no wiki is open")
        .hint("name one with --wiki PATH")
        .not_started())
}

impl Wiki {
    pub async fn open(cx: Context, name: Option<String>) -> Result<Self> {
        let mut wiki = Self {
            tools: find_tools(&cx).await?,
            cx,
            name,
            layout: Layout::default(),
            today: Date::ZERO,
        };
        wiki.layout = wiki.call(LAYOUT, json!({})).await.map_err(|error| {
            // A wrong name is the request's fault, and says nothing of this agent's health.
            Error::invalid(error.message).hint("give its name as the option `wiki`")
        })?;
        wiki.today =
            date(&wiki.layout.today).ok_or_else(|| Error::bad_reply("the wiki gave no date"))?;
        Ok(wiki)
    }

    /// One of the wiki's tools, unless this caller may not use it.
    pub fn tool(&self, name: &str) -> Option<&Tool> {
        let is_odd = |c: char| !c.is_ascii_alphanumeric() && c != '-';
        // Where another adapter has a tool of the same name, the host prefixes both.
        let prefixed = format!("{}_{name}", self.layout.adapter.replace(is_odd, "_"));
        self.tools
            .iter()
            .find(|tool| tool.name == name || tool.name == prefixed)
    }

    pub fn web_search(&self) -> Option<&Tool> {
        let is_search =
            |tool: &&Tool| tool.name == "web_search" || tool.name.ends_with("_web_search");
        self.tools
            .iter()
            .filter(|tool| tool.read_only)
            .find(is_search)
    }

    /// A tool's result as data.
    pub async fn call<T: DeserializeOwned>(&self, tool: &str, mut arguments: Value) -> Result<T> {
        arguments["format"] = "json".into();
        let mut data = Value::Object(self.raw(tool, arguments).await?.data.unwrap_or_default());
        let mut entry = data["wikis"]
            .get_mut(0)
            .map(Value::take)
            .unwrap_or_default();
        if let Some(failure) = entry.get("error") {
            let message = failure["message"]
                .as_str()
                .unwrap_or("the wiki's tool failed");
            return Err(match failure["error"].as_str() {
                Some("NODE_NOT_FOUND") => Error::not_found(message),
                Some("RESULT_TOO_LARGE") => Error::invalid(message).hint(&failure["suggestions"]),
                _ => Error::invalid(message),
            });
        }
        serde_json::from_value(entry["result"].take()).map_err(|error| {
            Error::bad_reply(format!("`{tool}` gave an unexpected result: {error}"))
        })
    }

    /// A tool's result as it is.
    pub async fn raw(&self, tool: &str, mut arguments: Value) -> Result<ToolOutput> {
        arguments["wiki"] = self.name.as_deref().into();
        let name = self.tool(tool).map_or(tool, |tool| &tool.name);
        self.cx
            .call_tool(ToolCall::new(name).arguments(arguments))
            .await
    }

    pub async fn file(&self, path: &str) -> Result<File> {
        self.call("wiki_read_file", json!({"path": path})).await
    }

    pub async fn file_if_any(&self, path: &str) -> Result<Option<File>> {
        unless_absent(self.file(path).await)
    }

    /// By slug or path.
    pub async fn node(&self, name: &str) -> Result<Option<Node>> {
        unless_absent(self.call("get_node", json!({"slug": name})).await)
    }

    /// All of it, or the pages of one type.
    pub async fn graph(&self, kind: Option<&str>) -> Result<Graph> {
        self.call("export_graph", json!({"type": kind})).await
    }

    pub async fn preview(&self, tool: &str, arguments: &Value) -> Result<Preview> {
        let mut arguments = arguments.clone();
        arguments["preview"] = true.into();
        self.call(tool, arguments).await
    }
}

fn unless_absent<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(error) if error.kind == ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}

impl Page {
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

//! One wiki, through the host's tools.

use jiff::civil::Date;
use pontoon_plugin_api::prelude::*;
use pontoon_wiki_api::{self as api, CallOptions, FileText, NodeInfo, Subgraph};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::text::date;
use crate::web::WebSearch;

pub(crate) struct Wiki {
    cx: Context,
    name: Option<String>,
    tools: Vec<Tool>,
    /// Paths start from its `home`, here and everywhere else.
    pub layout: api::WikiLayout,
    pub today: Date,
}

/// The host's tools, provided that a wiki's are among them.
pub(crate) async fn find_tools(cx: &Context) -> Result<Vec<Tool>> {
    let tools = cx.list_tools().await?;
    if tools.iter().any(|tool| tool.name == api::GetLayout::NAME) {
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
            layout: Default::default(),
            today: Date::ZERO,
        };
        wiki.layout = wiki.call(api::GetLayout {}).await.map_err(|error| {
            // A wrong name is the request's fault, and says nothing of this agent's health.
            Error::invalid(error.message).hint("give its name as the option `wiki`")
        })?;
        wiki.today =
            date(&wiki.layout.today).ok_or_else(|| Error::bad_reply("the wiki gave no date"))?;
        Ok(wiki)
    }

    /// One of the wiki's tools, unless this caller may not use it.
    pub fn tool(&self, name: &str) -> Option<&Tool> {
        let prefixed = api::prefixed(&self.layout.adapter, name);
        self.tools
            .iter()
            .find(|tool| tool.name == name || tool.name == prefixed)
    }

    pub fn web_search(&self) -> Option<&Tool> {
        let prefixed = format!("_{}", WebSearch::NAME);
        let is_search =
            |tool: &&Tool| tool.name == WebSearch::NAME || tool.name.ends_with(&prefixed);
        self.tools
            .iter()
            .filter(|tool| tool.read_only)
            .find(is_search)
    }

    pub async fn call<T>(&self, arguments: T) -> Result<T::Output>
    where
        T: TypedTool<Output: DeserializeOwned> + Serialize,
    {
        self.data(ToolCall::of(&arguments), CallOptions::default())
            .await
    }

    /// Documents are left out, since a curator takes what it finds for pages that it may edit.
    pub async fn search(&self, search: api::SearchWiki) -> Result<api::SearchResults> {
        let options = CallOptions {
            documents: Some(false),
            ..CallOptions::default()
        };
        self.data(ToolCall::of(&search), options).await
    }

    /// A call's result as data.
    pub async fn data<T: DeserializeOwned>(
        &self,
        call: ToolCall,
        options: CallOptions,
    ) -> Result<T> {
        let call = call
            .with_arguments(&options)
            .with_arguments(&CallOptions::json());
        let results = api::Results::of(self.raw(call).await?)?;
        let only = results.wikis.into_iter().next();
        let only = only.ok_or_else(|| Error::bad_reply("the wiki gave no result"))?;
        Ok(only.named()?.1)
    }

    /// A call's result as it is.
    pub async fn raw(&self, mut call: ToolCall) -> Result<ToolOutput> {
        if let Some(tool) = self.tool(&call.name) {
            call.name = tool.name.clone();
        }
        let options = CallOptions {
            wiki: self.name.clone(),
            ..CallOptions::default()
        };
        self.cx.call_tool(call.with_arguments(&options)).await
    }

    /// A path that a search gave, from the wiki's home.
    pub fn home_path(&self, path: &str) -> String {
        match path.strip_prefix("../") {
            Some(beside) => beside.into(),
            None => format!("{}{path}", self.layout.root),
        }
    }

    /// A file that a model names. Links and indexes count from the folder of the pages, so that
    /// is tried too.
    pub async fn named_file(&self, path: &str) -> Result<FileText> {
        match self.file(path).await {
            Err(error) if error.kind == ErrorKind::NotFound => {
                self.file(&self.home_path(path)).await.or(Err(error))
            }
            found => found,
        }
    }

    /// Whether a type is that of pages which stand for a document.
    pub fn is_source(&self, kind: &str) -> bool {
        kind == "source" || kind == self.layout.style.source_type
    }

    pub async fn file(&self, path: &str) -> Result<FileText> {
        self.call(api::ReadFile { path: path.into() }).await
    }

    pub async fn file_if_any(&self, path: &str) -> Result<Option<FileText>> {
        unless_absent(self.file(path).await)
    }

    /// By slug or path.
    pub async fn node(&self, name: &str) -> Result<Option<NodeInfo>> {
        let found = self.call(api::GetNode { slug: name.into() }).await;
        unless_absent(found.map(|it| it.node))
    }

    pub async fn graph(&self) -> Result<Subgraph> {
        let call = ToolCall::of(&api::ExportGraph::default());
        self.data(call, CallOptions::default()).await
    }

    pub async fn preview(&self, edit: &ToolCall) -> Result<api::Preview> {
        let options = CallOptions {
            preview: Some(true),
            ..CallOptions::default()
        };
        self.data(edit.clone(), options).await
    }
}

fn unless_absent<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(error) if error.kind == ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}

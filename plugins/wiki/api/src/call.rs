//! What all the tools share: the arguments that say where and how, and the form of a reply.

use std::fmt::Display;

use pontoon_plugin_api::{Error, Result, Tool, ToolOutput, parse_object};
use pontoon_wiki_core::edit::{Code, EditError};
use pontoon_wiki_core::network::TooLarge;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

/// Arguments beside a tool's own.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct CallOptions {
    /// Unset means every open wiki.
    #[serde(alias = "selected_wiki")]
    pub wiki: Option<String>,
    pub format: Option<Format>,
    /// Where the next page of a long reply starts.
    pub offset: Option<usize>,
    /// For a search or a read: false leaves out the wiki's documents, where it has them searched.
    pub documents: Option<bool>,
    /// For an edit: only show the diff.
    pub dry_run: Option<bool>,
    /// For an edit in a callback: change nothing, and give a [`Preview`](crate::Preview).
    pub preview: Option<bool>,
    /// For an edit in a callback: the fingerprint of its preview. Any other outcome is refused.
    pub expect: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Format {
    /// The whole result, as [`Results`].
    Json,
    Text,
}

/// The data of a reply in [`Format::Json`].
#[derive(Serialize, Deserialize)]
pub struct Results<T> {
    pub wikis: Vec<WikiResult<T>>,
    /// About edits that were cut short.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub warnings: Option<Vec<String>>,
}

#[derive(Serialize, Deserialize)]
pub struct WikiResult<T> {
    /// Unset where no wiki could be chosen.
    pub name: Option<String>,
    #[serde(flatten)]
    pub outcome: Outcome<T>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Outcome<T> {
    Result(T),
    Error(Failure),
}

/// An item of the list that stands for several wikis' results, where one wiki's is shown alone.
#[derive(Serialize)]
pub struct Labelled<T> {
    pub wiki: Option<String>,
    #[serde(flatten)]
    pub outcome: Outcome<T>,
}

/// The result of a page tool, for a wiki that failed where others answered.
#[derive(Serialize, Deserialize)]
pub struct Fault {
    pub error: String,
}

/// Why a graph tool or an edit failed.
#[derive(Serialize, Deserialize)]
pub struct Failure {
    #[serde(flatten)]
    pub error: EditError,
    #[serde(flatten)]
    pub too_large: Option<Box<TooLarge>>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
}

/// Lists one more argument of a tool, such as one of the [`CallOptions`].
pub fn add_argument(tool: &mut Tool, name: &str, kind: &str, description: Option<&str>) {
    let schema = &mut tool.input_schema["properties"][name];
    schema["type"] = kind.into();
    if let Some(description) = description {
        schema["description"] = description.into();
    }
}

/// The name that the host gives a tool where another adapter has one of the same name.
pub fn prefixed(adapter: &str, tool: &str) -> String {
    let is_odd = |c: char| !c.is_ascii_alphanumeric() && c != '-';
    format!("{}_{tool}", adapter.replace(is_odd, "_"))
}

impl CallOptions {
    pub fn json() -> Self {
        Self {
            format: Some(Format::Json),
            ..Self::default()
        }
    }
}

impl<T: DeserializeOwned> Results<T> {
    pub fn of(output: ToolOutput) -> Result<Self> {
        parse_object(&output.data.unwrap_or_default()).map_err(|error| {
            Error::bad_reply(format!("the wiki gave an unexpected result: {error}"))
        })
    }
}

impl<T> WikiResult<T> {
    pub fn new(name: &str, result: Result<T, Failure>) -> Self {
        Self {
            name: Some(name.into()),
            outcome: result.map_or_else(Outcome::Error, Outcome::Result),
        }
    }

    /// The wiki's name with its result.
    pub fn named(self) -> Result<(String, T)> {
        match self.outcome {
            Outcome::Result(result) => Ok((self.name.unwrap_or_default(), result)),
            Outcome::Error(failure) => Err(failure.into()),
        }
    }

    pub fn labelled(self) -> Labelled<T> {
        Labelled {
            wiki: self.name,
            outcome: self.outcome,
        }
    }
}

impl Failure {
    pub fn new(code: Code, message: impl Display) -> Self {
        EditError::new(code, message).into()
    }

    pub fn invalid(message: impl Display) -> Self {
        Self::new(Code::InvalidArgument, message)
    }
}

impl From<EditError> for Failure {
    fn from(error: EditError) -> Self {
        Self {
            error,
            too_large: None,
            warnings: Vec::new(),
        }
    }
}

impl From<TooLarge> for Failure {
    fn from(too_large: TooLarge) -> Self {
        let mut failure = Self::new(Code::ResultTooLarge, &too_large);
        failure.too_large = Some(too_large.into());
        failure
    }
}

impl From<Failure> for Error {
    fn from(failure: Failure) -> Self {
        let message = failure.error.message;
        match (failure.error.code, failure.too_large) {
            (Code::NodeNotFound, _) => Self::not_found(message),
            (_, Some(it)) => Self::invalid(message).hint(serde_json::Value::from(it.suggestions)),
            _ => Self::invalid(message),
        }
    }
}

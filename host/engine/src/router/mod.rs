//! Picks among adapters of one kind, and tries them in turn.

mod attempts;
mod choose;
mod health;
mod usage_limits;

use pontoon_plugin_api::Error;
use serde::{Deserialize, Serialize};

pub(crate) use self::attempts::Attempts;
pub(crate) use self::health::{ActiveCall, is_adapters_fault};
pub use self::health::{HealthReport, HealthTracker};
pub(crate) use self::usage_limits::limit_in_words;
use crate::Kind;
pub use crate::dispatch::is_overload;

/// How the suitable adapters are put in order.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Strategy {
    /// Only the one that is named.
    Manual,
    /// The highest weight first, always.
    #[default]
    Auto,
    /// A draw, in proportion to weight.
    Weighted,
    /// The lowest price first.
    Cheapest,
    /// The one whose recent calls took least time first.
    Fastest,
}

/// What a call asks of the router.
#[derive(Debug, Clone, Default)]
pub struct RouteRequest {
    /// This adapter and no other, whatever the strategy.
    pub named: Option<String>,
    /// Overrides the setting.
    pub strategy: Option<Strategy>,
    /// Capabilities that the adapter must have.
    pub needs: Vec<String>,
    /// A capability that puts an adapter before the others, unless it is a standby.
    pub prefers: Option<&'static str>,
    pub exclude: Vec<String>,
    /// Adapters that may change things, so that after their failure no other may repeat the call.
    pub writers: Vec<String>,
    /// What the call is counted under.
    pub task_type: String,
}

/// Who was chosen, who was passed over, and why.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Route {
    pub strategy: Strategy,
    /// The adapter that answered, or the last that was tried.
    pub chosen: Option<String>,
    pub reason: String,
    pub passed_over: Vec<PassedOver>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct PassedOver {
    pub name: String,
    pub reason: String,
}

/// A result, and the route that led to it.
pub struct Routed<T> {
    pub result: pontoon_plugin_api::Result<T>,
    pub route: Route,
}

impl<T> Routed<T> {
    /// A failure before any choice was made.
    pub fn refused(error: Error) -> Self {
        Self {
            result: Err(error),
            route: Route::default(),
        }
    }
}

impl std::fmt::Display for Route {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match &self.chosen {
            Some(name) => write!(f, "{name}: {}", self.reason)?,
            None => f.write_str("nobody was chosen")?,
        }
        self.passed_over
            .iter()
            .try_for_each(|it| write!(f, "; not {}: {}", it.name, it.reason))
    }
}

pub(crate) fn none_set_up(kind: Kind) -> Error {
    let hint = match kind {
        Kind::Agent => "install claude, codex, gemini or opencode, or add one under [adapters]",
        _ => "add one under [adapters] in the settings",
    };
    Error::unavailable(format!("no {} is set up", kind.name()))
        .hint(hint)
        .not_started()
}

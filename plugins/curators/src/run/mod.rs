//! One run of a curator: its limits, what it has read, and what it has changed.

mod conversation;
mod files;
mod loose_ends;
pub(crate) mod model;
mod pages;
mod readings;
mod report;
mod style;
pub(crate) mod tools;
mod write;

use std::time::{Duration, Instant};

use pontoon_plugin_api::prelude::*;

pub(crate) use self::conversation::{Closing, Instructions};
pub(crate) use self::files::{EditFile, WriteFile};
use self::loose_ends::LooseEnds;
use self::readings::Readings;
pub(crate) use self::report::{Report, Status};
use crate::curator::{Common, Curator};
use crate::wiki::Wiki;

const MINUTES: f64 = 10.0;
const TOKENS: u64 = 2_000_000;

pub(crate) struct Run {
    /// Has a listener. The model's own text is kept from it.
    pub cx: Context,
    pub wiki: Wiki,
    pub report: Report,
    pub readings: Readings,
    loose_ends: LooseEnds,
    started: Instant,
    limits: Limits,
    tools: &'static [&'static str],
    model: String,
    /// Earlier exchanges of the session.
    earlier: Vec<Message>,
}

/// For each conversation. Ingest has one for each part of a document.
struct Limits {
    turns: usize,
    time: Duration,
    tokens: u64,
}

impl Run {
    pub async fn start<C: Curator>(cx: Context, common: &Common, task: &Task) -> Result<Self> {
        let time = Duration::try_from_secs_f64(common.timeout_minutes.unwrap_or(MINUTES) * 60.0);
        let time = time.ok().filter(|time| !time.is_zero());
        let limits = Limits {
            turns: common.max_iterations.map_or(C::TURNS, Into::into) as usize,
            time: time
                .ok_or_else(|| Error::invalid("`timeout_minutes` must be a number above 0"))?,
            tokens: common.max_tokens.map_or(TOKENS, Into::into),
        };
        let name = common.wiki.clone().filter(|name| !name.is_empty());
        Ok(Self {
            wiki: Wiki::open(cx.quiet(), name).await?,
            cx,
            report: Report::new(C::NAME),
            started: Instant::now(),
            limits,
            tools: C::TOOLS,
            model: task.model.clone(),
            earlier: task.history.clone(),
            readings: Readings::default(),
            loose_ends: LooseEnds::default(),
        })
    }

    pub fn has_web_search(&self) -> bool {
        self.wiki.web_search().is_some()
    }

    /// Says that a part of the work was not done. The rest goes on, but the run is no success.
    pub fn fall_short(&mut self, why: String) {
        self.report.shortfalls += 1;
        self.warn(why);
    }

    pub fn warn(&mut self, warning: impl Into<String>) {
        let warning = warning.into();
        if !self.report.warnings.contains(&warning) {
            self.report.warnings.push(warning);
        }
    }
}

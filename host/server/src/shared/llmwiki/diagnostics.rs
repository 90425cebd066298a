//! What went wrong in a run, and what its reader should know.

use pontoon_engine::SourceRef;
use pontoon_engine::ask::{Answer, Writing};
use pontoon_plugin_api::{Error, ErrorKind};
use schemars::JsonSchema;
use serde::Serialize;

use crate::shared::sources::descriptor::HTTP_PROTOCOL;
use crate::shared::writer::ACP_ADAPTER;

const VERSION: &str = "llmwiki.agent-bridge.diagnostic.v1";

#[derive(Clone, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Diagnostic<'a> {
    schema_version: &'static str,
    severity: &'static str,
    #[serde(flatten)]
    subject: Subject<'a>,
    phase: &'static str,
    retryable: bool,
    redacted: bool,
    observations: Vec<Observation>,
    remediation: &'a str,
    message: String,
}

#[derive(Clone, Serialize, JsonSchema)]
struct Observation {
    name: &'static str,
    value: String,
}

/// The source or the writer that a diagnostic is about.
#[derive(Clone, Copy, Serialize, JsonSchema)]
pub(crate) struct Subject<'a> {
    scope: &'static str,
    protocol: &'a str,
    subject: &'a str,
}

impl<'a> Subject<'a> {
    pub fn source(source: &'a SourceRef) -> Self {
        Self {
            scope: "source",
            protocol: source.remote().map_or(HTTP_PROTOCOL, |it| &it.protocol),
            subject: &source.id,
        }
    }

    pub fn writer(writing: &'a Writing) -> Self {
        let is_acp = writing.named.as_deref() == Some(ACP_ADAPTER);
        Self {
            scope: "runtime",
            protocol: if is_acp { "acp" } else { "openai-compatible" },
            subject: writing.route.chosen.as_deref().unwrap_or("runtime"),
        }
    }

    fn warning(self, phase: &'static str, message: String, hint: &'a str) -> Diagnostic<'a> {
        Diagnostic {
            schema_version: VERSION,
            severity: "warning",
            subject: self,
            phase,
            retryable: false,
            redacted: true,
            observations: Vec::new(),
            remediation: hint,
            message,
        }
    }

    pub fn failed(
        self,
        severity: &'static str,
        phase: &'static str,
        error: &'a Error,
    ) -> Diagnostic<'a> {
        let sign = match error.kind {
            ErrorKind::TimedOut => Some(("timeout", "true".into())),
            ErrorKind::BadReply => Some(("invalidJson", "true".into())),
            ErrorKind::Denied => Some(("policy", "blocked".into())),
            _ => None,
        };
        let status = error.status.map(|it| ("httpStatus", it.to_string()));
        let observations = status.into_iter().chain(sign);
        let retryable = matches!(
            error.kind,
            ErrorKind::Unavailable | ErrorKind::TimedOut | ErrorKind::RateLimited
        );
        let hint = error.hint.as_deref().unwrap_or(match retryable {
            true => "check that it is running, and try again",
            false => "check its address and settings",
        });
        Diagnostic {
            severity,
            retryable,
            observations: observations
                .map(|(name, value)| Observation { name, value })
                .collect(),
            ..self.warning(phase, error.message.clone(), hint)
        }
    }
}

/// The warnings that belong to no failed step.
pub(crate) fn warnings(answer: &Answer) -> Vec<Diagnostic<'_>> {
    let mut warnings = Vec::new();
    for search in answer.searches.iter().filter(|it| it.fell_back) {
        let message =
            "the source does not say that it can search in this way, so it got a plain query";
        let hint = "choose a mode that the source's bundle lists";
        warnings.push(Subject::source(&search.source).warning("retrieval", message.into(), hint));
    }
    for search in &answer.searches {
        let hint = "ask for the evidence alone to see them";
        let warn = |message| Subject::source(&search.source).warning("retrieval", message, hint);
        warnings.extend(search.private_notice().map(warn));
    }
    if let Some(writing) = &answer.writing {
        let hint = "check the answer against the cited passages, or ask in the sources' own words";
        let warn = |message| Subject::writer(writing).warning("evidence", message, hint);
        warnings.extend(answer.weakness_notice().map(warn));
        let hint = "raise the runtime's `max_tokens`, or ask for a shorter answer";
        let warn = |message| Subject::writer(writing).warning("runtime", message, hint);
        warnings.extend(writing.cut_notice().map(warn));
        let hint = "compare the answer with the cited passages";
        let warn = |message| Subject::writer(writing).warning("citations", message, hint);
        warnings.extend(writing.checks.warnings().into_iter().map(warn));
    }
    warnings
}

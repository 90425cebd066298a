//! What went wrong in a run, and what its reader should know.

use std::borrow::Cow;

use pontoon_engine::SourceRef;
use pontoon_engine::ask::Answer;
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
    scope: &'static str,
    phase: &'static str,
    protocol: &'a str,
    subject: &'a str,
    retryable: bool,
    redacted: bool,
    observations: Vec<Observation>,
    remediation: &'a str,
    message: Cow<'a, str>,
}

#[derive(Clone, Serialize, JsonSchema)]
struct Observation {
    name: &'static str,
    value: String,
}

pub(crate) fn diagnose<'a>(
    error: &'a Error,
    scope: &'static str,
    phase: &'static str,
    protocol: &'a str,
    subject: &'a str,
) -> Diagnostic<'a> {
    let sign = match error.kind {
        ErrorKind::TimedOut => Some(("timeout", "true".into())),
        ErrorKind::BadReply => Some(("invalidJson", "true".into())),
        ErrorKind::Denied => Some(("policy", "blocked".into())),
        _ => None,
    };
    let status = error
        .status
        .map(|status| ("httpStatus", status.to_string()));
    let retryable = matches!(
        error.kind,
        ErrorKind::Unavailable | ErrorKind::TimedOut | ErrorKind::RateLimited
    );
    let usual_cure = match retryable {
        true => "check that it is running, and try again",
        false => "check its address and settings",
    };
    Diagnostic {
        schema_version: VERSION,
        severity: "error",
        scope,
        phase,
        protocol,
        subject,
        retryable,
        redacted: true,
        observations: status
            .into_iter()
            .chain(sign)
            .map(|(name, value)| Observation { name, value })
            .collect(),
        remediation: error.hint.as_deref().unwrap_or(usual_cure),
        message: error.message.as_str().into(),
    }
}

impl Diagnostic<'_> {
    /// The same, about something that the answer could do without.
    pub fn as_warning(&self) -> Self {
        Self {
            severity: "warning",
            ..self.clone()
        }
    }
}

pub(crate) fn protocol(source: &SourceRef) -> &str {
    source.remote().map_or(HTTP_PROTOCOL, |it| &it.protocol)
}

/// The warnings that belong to no failed step.
pub(crate) fn warnings(answer: &Answer) -> Vec<Diagnostic<'_>> {
    let warning = |scope, phase, protocol, subject, message, remediation| Diagnostic {
        schema_version: VERSION,
        severity: "warning",
        scope,
        phase,
        protocol,
        subject,
        retryable: false,
        redacted: true,
        observations: Vec::new(),
        remediation,
        message,
    };
    let mut warnings = Vec::new();
    for source in answer
        .searches
        .iter()
        .filter(|it| it.fell_back)
        .map(|it| &it.source)
    {
        let message =
            "the source does not say that it can search in this way, so it got a plain query";
        let cure = "choose a mode that the source's bundle lists";
        warnings.push(warning(
            "source",
            "retrieval",
            protocol(source),
            &source.id,
            message.into(),
            cure,
        ));
    }
    for search in &answer.searches {
        let (source, cure) = (&search.source, "ask for the evidence alone to see them");
        warnings.extend(search.private_notice().map(|message| {
            warning(
                "source",
                "retrieval",
                protocol(source),
                &source.id,
                message.into(),
                cure,
            )
        }));
    }
    if let Some(writing) = &answer.writing {
        let (subject, cure) = (
            writing.route.chosen.as_deref().unwrap_or("runtime"),
            "compare the answer with the cited passages",
        );
        let protocol = if writing.named.as_deref() == Some(ACP_ADAPTER) {
            "acp"
        } else {
            "openai-compatible"
        };
        let checked = |message: String| {
            warning(
                "runtime",
                "citations",
                protocol,
                subject,
                message.into(),
                cure,
            )
        };
        warnings.extend(writing.checks.warnings().into_iter().map(checked));
    }
    warnings
}

//! Progress, for the protocols that carry it as text.

use pontoon_plugin_api::Event;

/// An event as a line of progress. Text has none: it comes whole in the result, and in pieces it
/// would bury the steps.
pub fn progress_line(event: &Event) -> Option<String> {
    Some(match event {
        Event::Progress {
            message,
            done: Some(done),
            total: Some(total),
            ..
        } => format!("{message} ({done}/{total})"),
        Event::Progress { message, .. } => message.clone(),
        Event::Advance { message, .. } => message.clone()?,
        Event::Tool { name, detail, .. } => format!("{name} {detail}").trim_end().to_owned(),
        _ => return None,
    })
}

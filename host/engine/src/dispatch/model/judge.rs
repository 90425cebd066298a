//! Whether a model's reply is an answer.

use pontoon_plugin_api::prelude::*;

/// `is_an_answer` says that the host itself has asked, and needs words.
pub(super) fn check(request: &Completion, reply: &Reply, is_an_answer: bool) -> Result<()> {
    // A model may end a tool loop in silence, and a stop sequence may come first.
    let follows_a_tool = request
        .messages
        .last()
        .is_some_and(|it| it.role == Role::Tool);
    let may_be_silent = follows_a_tool || !request.stop.is_empty() && !is_an_answer;
    // The caller set the limit, or its loop goes on after a cut turn.
    let may_be_cut_bare = request.max_tokens.is_some() || !request.tools.is_empty();
    let is_empty = reply.text.trim().is_empty() && reply.tool_calls.is_empty();
    match reply.finish_reason {
        Some(FinishReason::Refusal) => {
            Err(Error::new(ErrorKind::Refused, "the model refused to answer").upstream(&reply.text))
        }
        Some(FinishReason::Filtered) => Err(Error::new(
            ErrorKind::Filtered,
            "the provider's content filter stopped the reply",
        )),
        _ if !is_empty => Ok(()),
        _ if reply.truncated && may_be_cut_bare => Ok(()),
        _ if reply.truncated => Err(Error::bad_reply(
            "the model reached its length limit before it began to answer",
        )
        .hint("raise `max_tokens`, since reasoning counts toward it")),
        _ if may_be_silent => Ok(()),
        // The citation checker tells the reader that it is blank, and lists the evidence.
        _ if is_an_answer && !reply.text.is_empty() => Ok(()),
        _ => Err(Error::bad_reply("the model's reply is empty")
            .hint("try again, or choose another model")),
    }
}

//! Lets adapters of different ages and vendors understand each other: parts also come as text, a
//! provider's state returns only to the runtime that made it, and a reply says why it ended.

use std::any::Any;

use pontoon_plugin_api::prelude::*;

/// What the reply must hold.
pub(super) struct Expected {
    vectors: usize,
    dimensions: Option<u32>,
}

/// Prepares an input for the adapter of this name.
pub(super) fn send(adapter: &str, input: &mut dyn Any) -> Expected {
    if let Some(request) = input.downcast_mut::<Completion>() {
        prepare(&mut request.messages, Some(adapter));
    } else if let Some(task) = input.downcast_mut::<Task>() {
        prepare(&mut task.history, None);
    } else if let Some(call) = input.downcast_mut::<ToolCall>() {
        call.state = None;
    }
    let embed = input.downcast_ref::<Embed>();
    Expected {
        vectors: embed.map_or(0, |request| request.texts.len()),
        dimensions: embed.and_then(|request| request.dimensions),
    }
}

/// Completes and checks what the adapter of this name gave.
pub(super) fn receive(adapter: &str, expected: Expected, output: &mut dyn Any) -> Result<()> {
    if let Some(reply) = output.downcast_mut::<Reply>() {
        let of_calls = reply.tool_calls.iter_mut().map(|call| &mut call.state);
        for state in of_calls.chain([&mut reply.state]).flatten() {
            state.runtime = adapter.into();
        }
        settle_finish_reason(reply);
    } else if let Some(output) = output.downcast_mut::<ToolOutput>() {
        fill_text(&mut output.text, &output.parts);
    } else if let Some(embedded) = output.downcast_mut::<Embedded>() {
        *embedded = std::mem::take(embedded).checked(expected.vectors)?;
        let length = embedded.vectors.first().map_or(0, Vec::len);
        if expected
            .dimensions
            .is_some_and(|wanted| wanted as usize != length)
        {
            let message = format!("this embedder cannot change `dimensions`, which is {length}");
            return Err(Error::unsupported(message)
                .hint("leave it out")
                .param("dimensions"));
        }
    }
    Ok(())
}

fn prepare(messages: &mut [Message], runtime: Option<&str>) {
    for message in messages {
        fill_text(&mut message.text, &message.parts);
        let of_calls = message.tool_calls.iter_mut().map(|call| &mut call.state);
        for state in of_calls.chain([&mut message.state]) {
            state.take_if(|state| Some(state.runtime.as_str()) != runtime);
        }
    }
}

fn fill_text(text: &mut String, parts: &[ContentPart]) {
    if text.is_empty() {
        *text = ContentPart::to_text(parts);
    }
}

/// An older runtime sets only `truncated`, and an older caller reads only that.
fn settle_finish_reason(reply: &mut Reply) {
    let implied = match (reply.truncated, reply.tool_calls.is_empty()) {
        (true, _) => FinishReason::Length,
        (false, true) => FinishReason::Stop,
        (false, false) => FinishReason::ToolCalls,
    };
    reply.truncated |= *reply.finish_reason.get_or_insert(implied) == FinishReason::Length;
}

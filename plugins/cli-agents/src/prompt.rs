use std::fmt::Write;

use pontoon_plugin_api::{Message, Role};

/// The text that a program is given: the rules, what was said before, the request, and the change it is about.
pub(crate) fn compose(
    instructions: &str,
    history: &[Message],
    request: &str,
    change: Option<&str>,
) -> String {
    let mut prompt = String::new();
    if !instructions.is_empty() {
        let _ = writeln!(
            prompt,
            "<instructions>\n{}\n</instructions>\n",
            instructions.trim()
        );
    }
    if !history.is_empty() {
        prompt += "You are taking over a conversation. This much of it came before:\n\n";
        for message in history {
            let speaker = if message.role == Role::Assistant {
                "assistant"
            } else {
                "user"
            };
            let _ = writeln!(prompt, "<{speaker}>\n{}\n</{speaker}>", message.text);
        }
        prompt += "\nThe user now says:\n\n";
    } else if request.trim_start().starts_with(['/', '!']) {
        // At the very start, these make a command to the program instead of a prompt.
        prompt += "The user says:\n\n";
    }
    prompt += request;
    if let Some(change) = change {
        let longest_run = change.split(|c| c != '`').map(str::len).max().unwrap_or(0);
        let fence = "`".repeat(longest_run.max(2) + 1);
        let _ = write!(
            prompt,
            "\n\nThis is the change in question, from git:\n\n{fence}diff\n{change}{fence}\n"
        );
    }
    prompt
}

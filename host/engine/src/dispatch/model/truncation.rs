//! Notices from the reported usage that a server has read only a part of a prompt. Pure.
//!
//! A false alarm would refuse a good reply, so a count must be impossible, or be shown to be a ceiling.

use pontoon_plugin_api::prelude::*;

/// No context is smaller, so a lower count is that of a server which does not really count.
const SMALLEST_CONTEXT: u64 = 250;
/// How far from a power of two a cut prompt's count may be, for the tokens that a server keeps.
const SLACK: u64 = 4;
const PADDING_WORDS: usize = 24;

/// Whether no tokenizer could make so few tokens of the prompt. Each word takes one, and a long one
/// more. Tools are left out, since templates differ most there.
pub(super) fn is_impossible(request: &Completion, read: u64) -> bool {
    let of_word = |word: &str| {
        let letters = word.chars().filter(|it| it.is_alphanumeric());
        (letters.map(char::len_utf8).sum::<usize>() as u64 / 8).max(1)
    };
    let words = request
        .messages
        .iter()
        .flat_map(|it| it.text.split_whitespace());
    read >= SMALLEST_CONTEXT && read < words.map(of_word).sum::<u64>() * 4 / 5
}

/// Whether the count is one that contexts have, and the prompt could be longer.
pub(super) fn is_suspect(most: usize, read: u64) -> bool {
    let near = read.saturating_add(SLACK);
    let is_near_a_power = near % 512 <= 2 * SLACK && (near / 512).is_power_of_two();
    let is_round =
        is_near_a_power || read.is_multiple_of(1024) || read >= 4000 && read.is_multiple_of(1000);
    is_round && (SMALLEST_CONTEXT..most as u64).contains(&read)
}

/// The same prompt with more words, for one token of reply. If its count is no higher, the server cuts.
pub(super) fn padded(request: &Completion) -> Completion {
    let mut padded = request.clone().max_tokens(1);
    let padding = " again".repeat(PADDING_WORDS);
    if let Some(last) = padded.messages.last_mut() {
        last.text += &padding;
        if !last.parts.is_empty() {
            last.parts
                .push(ContentPart::new(PartKind::Text).text(padding));
        }
    }
    padded
}

pub(super) fn error(read: u64) -> Error {
    let message =
        format!("the prompt is too long for the model: its server read only {read} tokens of it");
    let mut error = Error::new(ErrorKind::ContextLength, message).hint(format!(
        "give the model a larger context, or set `context_tokens = {read}`"
    ));
    error.context_tokens = read.try_into().ok();
    error
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_count_below_the_words_is_impossible() {
        // SmolLM2 makes 2,410 tokens of this.
        let prose = "The ferry leaves at noon. ".repeat(400);
        let (chinese, rules) = (
            "渡轮中午出发。".repeat(1000),
            format!("{}\n", "-".repeat(80)).repeat(200),
        );
        for (text, read, expected) in [
            (&prose, 2410, false),
            (&prose, 1900, false),
            (&prose, 1500, true),
            (&prose, 10, false),
            (&chinese, 1024, true),
            (&chinese, 3500, false),
            (&rules, 400, false),
        ] {
            let request = Completion::new(vec![Message::new(Role::User, text)]);
            assert_eq!(is_impossible(&request, read), expected, "{read}");
        }
    }

    #[test]
    fn few_counts_are_suspect() {
        assert!(
            [2050, 4095, 4096, 3072, 8000]
                .iter()
                .all(|read| is_suspect(9000, *read))
        );
        assert!(!is_suspect(4000, 4096) && !is_suspect(9000, 0) && !is_suspect(9000, u64::MAX));
        assert!(
            (0..16_000)
                .filter(|read| is_suspect(usize::MAX, *read))
                .count()
                < 80
        );
    }
}

//! Takes out the reasoning that a server has left in a reply's text. Pure.

const OPEN: &str = "<think>";
const CLOSE: &str = "</think>";

/// The answer in a whole reply. Where the chat template opened the reasoning, only its end is marked.
pub(super) fn answer_in(text: &str) -> &str {
    if let Some(rest) = text.trim_start().strip_prefix(OPEN) {
        return rest
            .split_once(CLOSE)
            .map_or("", |(_, answer)| answer.trim_start());
    }
    let Some((before, after)) = text.split_once(CLOSE) else {
        return text;
    };
    // An answer about the tags has both, or has this one in code or within a line.
    let is_quoted = before.contains(OPEN) || before.matches('`').count() % 2 == 1;
    let starts_a_line = before.is_empty() || before.ends_with('\n');
    let ends_a_sentence = before.ends_with(['.', '。']) && after.starts_with(['\n', '\r']);
    if is_quoted || !starts_a_line && !ends_a_sentence {
        return text;
    }
    after.trim_start()
}

/// The same for a stream. It holds text back only while that may still become the opening tag.
pub(in crate::dispatch) enum ThinkFilter {
    /// Holds what has come, and how much of its start is known to be white space.
    Undecided(String, usize),
    /// Holds the last few bytes, which may be a part of the closing tag.
    Thinking(String),
    BeforeAnswer,
    Answering,
}

impl Default for ThinkFilter {
    fn default() -> Self {
        Self::Undecided(String::new(), 0)
    }
}

impl ThinkFilter {
    /// What of a piece belongs to the answer.
    pub fn push(&mut self, piece: String) -> String {
        let (next, rest) = match self {
            Self::Answering => return piece,
            Self::Undecided(held, blank) => {
                *held += &piece;
                let start = held[*blank..].trim_start();
                *blank = held.len() - start.len();
                match start.strip_prefix(OPEN) {
                    Some(rest) => (Self::Thinking(String::new()), rest.to_owned()),
                    None if OPEN.starts_with(start) => return String::new(),
                    None => (Self::Answering, std::mem::take(held)),
                }
            }
            Self::Thinking(tail) => {
                *tail += &piece;
                let Some((_, rest)) = tail.split_once(CLOSE) else {
                    tail.drain(..tail.floor_char_boundary(tail.len().saturating_sub(CLOSE.len())));
                    return String::new();
                };
                (Self::BeforeAnswer, rest.to_owned())
            }
            Self::BeforeAnswer if piece.trim_start().is_empty() => return String::new(),
            Self::BeforeAnswer => (Self::Answering, piece.trim_start().to_owned()),
        };
        *self = next;
        self.push(rest)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn an_answer_about_the_tags_is_left_whole() {
        for text in [
            "It ends with </think> and goes on.",
            "Use `</think>`.",
            "Use <think> and\n</think>\nlike so.",
            "Like so:\n```\n</think>\n```",
            r#"{"tag": "</think>"}"#,
            "It ends with </think>",
            r#"{"template":"{reasoning}</think>{answer}"}"#,
            "It is **</think>**, no more.",
            "Like so:\n\n    </think>\n\nThat is all.",
        ] {
            assert_eq!(answer_in(text), text);
        }
        for text in [
            "Hm.\n</think>\n\nNoon.",
            "Hm.</think>\nNoon.",
            " <think>Hm.</think> Noon.",
        ] {
            assert_eq!(answer_in(text), "Noon.");
        }
        assert_eq!(answer_in("<think>Hm, and"), "");
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn a_stream_gives_the_same_answer_however_it_is_cut(
            opening in "( ?<think>[a雾</ ]{0,12}</think>\n{0,2})?",
            answer in "[a雾][a雾<> \n]{0,12}",
            size in 1..9_usize,
        ) {
            let letters: Vec<_> = format!("{opening}{answer}").chars().collect();
            let mut filter = ThinkFilter::default();
            let shown: String = letters.chunks(size).map(|it| filter.push(it.iter().collect())).collect();
            prop_assert_eq!(&shown, &answer);
            let whole = String::from_iter(letters);
            prop_assert_eq!(answer_in(&whole), answer);
        }
    }
}

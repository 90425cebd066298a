//! Notices from the reported usage that a server has read only a part of a prompt. Pure.
//!
//! A false alarm would refuse a good reply, so only a count that no tokenizer could give is one.

use pontoon_plugin_api::prelude::*;

/// No context is smaller, so a lower count is that of a server which does not really count.
const SMALLEST_CONTEXT: u64 = 250;
/// How far from a round size a cut prompt's count may be, for the tokens that a server keeps.
const SLACK: u64 = 4;

/// The fewest tokens that a prompt can have. Tools are left out, since templates differ most there.
pub(super) struct Floor {
    /// One for each word, and more for a long one.
    by_words: u64,
    ascii_bytes: u64,
}

impl Floor {
    pub fn of(request: &Completion) -> Self {
        let words = request
            .messages
            .iter()
            .flat_map(|it| it.text.split_whitespace());
        let (mut by_words, mut ascii_bytes) = (0, 0);
        for word in words {
            let letters = word.chars().filter(|it| it.is_alphanumeric());
            by_words += (letters.map(char::len_utf8).sum::<usize>() as u64 / 8).max(1);
            ascii_bytes += word.bytes().filter(u8::is_ascii).count() as u64 + 1;
        }
        Self {
            by_words,
            ascii_bytes,
        }
    }

    pub fn check(&self, read: u64) -> Result<()> {
        // A count at the usual size of a context is suspect already, so less doubt is needed.
        let near = read.saturating_add(SLACK);
        let is_round = near % 1024 <= 2 * SLACK && (near / 1024).is_power_of_two();
        let fewest = match is_round {
            true => self.by_words.max(self.ascii_bytes / 5),
            false => self.by_words * 4 / 5,
        };
        if read < SMALLEST_CONTEXT || read >= fewest {
            return Ok(());
        }
        let message = format!(
            "the prompt is too long for the model: its server read only {read} tokens of it"
        );
        let mut error = Error::new(ErrorKind::ContextLength, message).hint(format!(
            "give the model a larger context, or set `context_tokens = {read}`"
        ));
        error.context_tokens = read.try_into().ok();
        Err(error)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn told(text: &str, read: u64) -> Option<u32> {
        let request = Completion::new(vec![Message::new(Role::User, text)]);
        Floor::of(&request).check(read).err()?.context_tokens
    }

    #[test]
    fn only_an_impossible_count_is_a_cut() {
        // SmolLM2 makes 2,410 tokens of this.
        let prose = "The ferry leaves at noon. ".repeat(400);
        assert_eq!(told(&prose, 2410), None);
        assert_eq!(told(&prose, 1900), None);
        assert_eq!(told(&prose, 1500), Some(1500));
        assert_eq!(told(&prose, 2050), Some(2050));
        assert_eq!(told(&prose, 10), None);
        assert_eq!(told(&prose, u64::MAX), None);
        assert_eq!(told(&"渡轮中午出发。".repeat(1000), 1024), Some(1024));
        assert_eq!(told(&"渡轮中午出发。".repeat(1000), 4096), None);
        assert_eq!(
            told(&format!("{}\n", "-".repeat(80)).repeat(200), 400),
            None
        );
    }
}

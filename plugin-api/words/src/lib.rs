//! The words of a page or a question, in any language. Pure.
//!
//! The wiki's index and the host both compare questions with text: one to rank pages, the other to
//! judge and mark what any source returns. They must agree on what a word is, so both use this.
//!
//! ```
//! let matcher = pontoon_words::Matcher::new("When do the ferries leave Łódź?");
//! assert_eq!(matcher.words_in("A ferry leaves LODZ."), ["ferry", "leaves", "LODZ"]);
//! ```

#![warn(missing_docs)]

mod fold;
mod function_words;
mod importance;
mod language;
mod matcher;
mod question;
mod spaces;
mod split;
mod stem;
mod strength;

pub use fold::{Rewritten, fold, has_accents};
pub use language::{Language, Languages};
pub use matcher::Matcher;
pub use question::{Neighbours, Question, Term};
pub use spaces::single_spaced;
pub use split::{Kind, Token, is_unspaced, split};
pub use stem::{are_related, family, is_term, related_in, stems, tails};
pub use strength::{is_weak, naming_unknown, strength};

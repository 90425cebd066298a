//! Tells a citation in bare brackets from a number that the model meant as one. Pure.
//!
//! `[1, 3]` may be two citations, an interval or an array, and no reader of the words around it can
//! be sure which. Leaving a citation as text costs a link; rewriting a number makes the answer false.

/// Words after which a bracket holds a value.
const VALUE_WORDS: &str = "are array be become becomes element equal equals gives index indices \
    interval is list of output prints range result return returns set shape size sizes than to value \
    values vector was were yields";
const OPERATORS: &str = "=+×−<≤≥≠≈∈∉⊂⊆∪∩^";
const QUOTES: [(char, char); 5] = [
    ('"', '"'),
    ('“', '”'),
    ('«', '»'),
    ('「', '」'),
    ('『', '』'),
];
/// How far back the words before a bracket are read, in bytes.
const LOOKBACK: usize = 400;

/// What numbers in bare brackets are taken for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Reading {
    Citation,
    /// Either. The text stays, and is reported.
    Doubtful,
    Number,
}

/// Numbers in brackets, and the text around them.
pub(super) struct Bracket<'a> {
    pub label: &'a str,
    pub numbers: &'a [usize],
    /// The answer so far, without the spaces at its end.
    pub before: &'a str,
    /// Whether it touches the text before it, and that is not an anchor.
    pub is_attached: bool,
    /// At least a character of the rest of the line, or three bytes if the first is a space.
    pub after: &'a str,
}

/// The formulas and brackets that are open at the end of the prose so far.
#[derive(Default)]
pub(super) struct Nesting {
    /// For each open bracket, whether it holds values, as a call's does and an aside's does not.
    brackets: Vec<bool>,
    in_inline_maths: bool,
    in_display_maths: bool,
    /// Set by a `$` that opens a formula unless a digit or a space comes next.
    after_dollar: bool,
    line_has_text: bool,
    previous: char,
}

impl Nesting {
    pub fn read(&mut self, prose: &str) {
        for c in prose.chars() {
            let previous = std::mem::replace(&mut self.previous, c);
            let after_dollar = std::mem::take(&mut self.after_dollar);
            self.in_inline_maths |= after_dollar && !c.is_ascii_digit() && !c.is_whitespace();
            match c {
                '\n' if !self.line_has_text => *self = Self::default(),
                '\n' => (self.in_inline_maths, self.line_has_text) = (false, false),
                '$' if previous == '\\' => {}
                '$' if previous == '$' => {
                    (self.in_display_maths, self.in_inline_maths) = (!self.in_display_maths, false);
                }
                '$' if self.in_inline_maths => self.in_inline_maths = false,
                '$' => self.after_dollar = !previous.is_ascii_digit(),
                '(' => self.brackets.push(previous == '\\' || is_word(previous)),
                '[' | '{' => self.brackets.push(true),
                ')' | ']' | '}' => drop(self.brackets.pop()),
                _ => {}
            }
            self.line_has_text |= !c.is_whitespace();
        }
    }

    /// `valid` has the numbers of the citations that the model was shown.
    pub fn judge(&self, bracket: &Bracket<'_>, valid: &[usize]) -> Reading {
        let Bracket { label, numbers, .. } = *bracket;
        let before = bracket.before;
        let before = &before[before.floor_char_boundary(before.len().saturating_sub(LOOKBACK))..];
        let is_definition =
            (before.is_empty() || before.ends_with('\n')) && bracket.after.starts_with(':');
        let in_maths = self.in_inline_maths || self.in_display_maths || self.after_dollar;
        let are_valid = numbers.iter().all(|number| valid.contains(number));
        let is_index = bracket.is_attached && before.ends_with(|c| is_word(c) || ")]".contains(c));
        let is_one = |label: &str| matches!(numbers, [number] if label == number.to_string());
        if valid.is_empty() || is_definition {
            Reading::Number
        } else if is_marked(label) {
            Reading::Citation
        } else if in_maths
            || !are_valid && (is_index || !numbers.iter().all(|it| (1..100).contains(it)))
        {
            Reading::Number
        } else if !are_valid
            || self.brackets.last() == Some(&true)
            || is_operand(before, bracket.after)
        {
            Reading::Doubtful
        } else if label.strip_prefix('^').is_some_and(is_one)
            || is_one(label) && !is_index
            || ends_with_quotation(before) && ends_sentence(bracket.after)
        {
            Reading::Citation
        } else {
            Reading::Doubtful
        }
    }
}

/// Whether a label says that it is a citation, as `citation-1` and `1†source` do.
pub(super) fn is_marked(label: &str) -> bool {
    label.contains('†') || label.to_lowercase().contains("citation")
}

/// Scripts without spaces put every citation right after a word, so only ASCII makes an index.
fn is_word(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

/// Whether the text on either side of a bracket treats it as a value.
fn is_operand(before: &str, after: &str) -> bool {
    let before = before.trim_end_matches([':', '*', ' ']);
    let lead = before.trim_end_matches(|c: char| c.is_ascii_alphabetic());
    let word = before[lead.len()..].to_lowercase();
    let is_attribution = word == "to" && lead.to_lowercase().ends_with("according ");
    let earlier = if ["or", "and"].contains(&word.as_str()) {
        lead
    } else {
        before
    };
    let follows_values = earlier
        .trim_end_matches([',', ' '])
        .strip_suffix(']')
        .is_some_and(|it| it.ends_with(|c: char| c.is_ascii_digit()));
    VALUE_WORDS.split(' ').any(|it| it == word) && !is_attribution
        || lead.ends_with('\\')
        || before.ends_with(|c| OPERATORS.contains(c) || "是为".contains(c))
        || follows_values
        || ["$", " = ", " ==", " + ", " * "]
            .iter()
            .any(|it| after.starts_with(it))
}

/// A phrase in quotation marks calls for a citation. A single term may be a name with its value.
fn ends_with_quotation(before: &str) -> bool {
    QUOTES.iter().any(|&(opening, closing)| {
        let quoted = before
            .strip_suffix(closing)
            .and_then(|it| it.rsplit_once(opening));
        quoted.is_some_and(|(_, words)| is_phrase(words))
    })
}

/// Whether it is more than a term: three words, or six characters of a script without spaces.
pub(super) fn is_phrase(text: &str) -> bool {
    text.split_whitespace().count() >= 3 || text.chars().filter(|c| *c >= '\u{2e80}').count() >= 6
}

fn ends_sentence(after: &str) -> bool {
    after.is_empty() || after.starts_with(['.', '。', '\r', '\n'])
}

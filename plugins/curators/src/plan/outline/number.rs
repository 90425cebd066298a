//! Exact decimals, so that 0.1 and 0.2 make 0.3.

use std::fmt::{self, Display, Formatter};
use std::iter::Sum;

const PLACES: usize = 6;
const ONE: u128 = 10_u128.pow(PLACES as u32);

/// A count of millionths. The whole part of one that is read fits 64 bits, which leaves room to
/// scale and add.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Number(u128);

impl Number {
    pub(super) const ZERO: Self = Self(0);
    pub(super) const HUNDRED: Self = Self(100 * ONE);

    /// Reads the number that opens `text`, which has been through [`narrow`], and gives the rest.
    pub(super) fn read(text: &str) -> Option<(Self, &str)> {
        let end = text.find(|c: char| !c.is_ascii_digit() && c != ',' && c != '.');
        let digits = text[..end.unwrap_or(text.len())].trim_end_matches([',', '.']);
        let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
        // A comma anywhere else may be a decimal comma, and a guess would be far out.
        let grouped = whole.split_once(',').is_none_or(|(first, others)| {
            matches!(first.len(), 1..=3)
                && !first.starts_with('0')
                && others.split(',').all(|group| group.len() == 3)
        });
        if !grouped || fraction.len() > PLACES {
            return None;
        }
        let whole: u64 = whole.replace(',', "").parse().ok()?;
        let fraction: u128 = format!("{fraction:0<PLACES$}").parse().ok()?;
        let number = Self(u128::from(whole) * ONE + fraction);
        Some((number, &text[digits.len()..]))
    }

    pub(super) fn times(self, factor: u32) -> Self {
        Self(self.0.saturating_mul(factor.into()))
    }

    pub(super) fn distance(self, other: Self) -> Self {
        Self(self.0.abs_diff(other.0))
    }
}

impl Sum for Number {
    fn sum<I: Iterator<Item = Self>>(numbers: I) -> Self {
        Self(numbers.fold(0, |sum, it| sum.saturating_add(it.0)))
    }
}

impl Display for Number {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let padded = format!("{}.{:0PLACES$}", self.0 / ONE, self.0 % ONE);
        f.write_str(padded.trim_end_matches('0').trim_end_matches('.'))
    }
}

/// Makes full-width forms ordinary, and drops emphasis.
pub(super) fn narrow(text: &str) -> String {
    let one = |c: char| match c {
        '！'..='～' => char::from_u32(u32::from(c) - 0xfee0).unwrap_or(c),
        '￥' => '¥',
        '￡' => '£',
        _ => c,
    };
    text.chars().filter(|&c| c != '*').map(one).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_are_read_exactly() {
        for (text, number, rest) in [
            ("0", "0", ""),
            ("100.", "100", "."),
            ("1,200,000.50 kg", "1200000.5", " kg"),
            ("１２．０５元", "12.05", "元"),
            ("9007199254740993", "9007199254740993", ""),
        ] {
            let text = narrow(text);
            let (read, left) = Number::read(&text).unwrap();
            assert_eq!((read.to_string().as_str(), left), (number, rest));
        }
    }

    #[test]
    fn doubtful_numbers_are_refused() {
        let huge = "9".repeat(40);
        for text in [
            "",
            "-1",
            "1,5",
            "0,500",
            "1.200,50",
            "1.2.3",
            "0.1234567",
            &huge,
        ] {
            assert_eq!(Number::read(text), None, "{text}");
        }
    }
}

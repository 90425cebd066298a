//! The ways in which lists number their items.

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Numerals {
    Decimal,
    /// After z come aa, bb and so on, as in Word.
    Letters {
        upper: bool,
    },
    Roman {
        upper: bool,
    },
}

const ROMAN: [(i64, &str); 13] = [
    (1000, "m"),
    (900, "cm"),
    (500, "d"),
    (400, "cd"),
    (100, "c"),
    (90, "xc"),
    (50, "l"),
    (40, "xl"),
    (10, "x"),
    (9, "ix"),
    (5, "v"),
    (4, "iv"),
    (1, "i"),
];

impl Numerals {
    pub fn write(self, mut number: i64) -> String {
        let (text, upper) = match self {
            Self::Letters { upper } if (1..=780).contains(&number) => {
                let letter = char::from(b'a' + ((number - 1) % 26) as u8);
                (
                    letter.to_string().repeat((number as usize).div_ceil(26)),
                    upper,
                )
            }
            Self::Roman { upper } if (1..4000).contains(&number) => {
                let mut text = String::new();
                for (value, letters) in ROMAN {
                    text += &letters.repeat((number / value) as usize);
                    number %= value;
                }
                (text, upper)
            }
            _ => return number.to_string(),
        };
        if upper { text.to_uppercase() } else { text }
    }
}

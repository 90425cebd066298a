//! Fonts such as Symbol, in which `m` is µ.

use pdf_encoding::{SYMBOL, ZDINGBAT};

/// A font that draws signs at the codes of letters. Its name alone tells which.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Signs {
    Symbol,
    Dingbats,
    Wingdings,
    Other,
}

impl Signs {
    pub fn of(family: &str) -> Option<Self> {
        match family.replace(' ', "").as_str() {
            "Symbol" | "OpenSymbol" | "SymbolMT" | "StandardSymL" | "StandardSymbolsPS" => {
                Some(Self::Symbol)
            }
            "ZapfDingbats" | "ZapfDingbatsITC" | "Dingbats" | "D050000L" => Some(Self::Dingbats),
            "Wingdings" => Some(Self::Wingdings),
            "Wingdings2" | "Wingdings3" | "Webdings" => Some(Self::Other),
            _ => None,
        }
    }

    /// What a word processor or a browser shows for a text in this font.
    pub fn respell(self, text: &str) -> String {
        let sign = |c: char| match c {
            // These are already what another code gives.
            'µ' | '×' | '÷' | '¬' if self == Self::Symbol => c,
            '!'..='~' | '¡'..='þ' | '\u{F020}'..='\u{F0FF}' => {
                self.at(c as u8).unwrap_or(char::REPLACEMENT_CHARACTER)
            }
            _ => c,
        };
        text.chars().map(sign).collect()
    }

    pub fn at(self, code: u8) -> Option<char> {
        match (self, code) {
            (_, b' ') => Some(' '),
            (Self::Symbol, _) => SYMBOL.get(code),
            (Self::Dingbats, _) => ZDINGBAT.get(code),
            // The bullets, arrows and ticks that word processors offer.
            (Self::Wingdings, 0x6C | 0x9F) => Some('•'),
            (Self::Wingdings, 0x6E | 0xA7) => Some('▪'),
            (Self::Wingdings, 0x6F | 0x71 | 0xA8) => Some('☐'),
            (Self::Wingdings, 0x76) => Some('❖'),
            (Self::Wingdings, 0xD8) => Some('➢'),
            (Self::Wingdings, 0xDF) => Some('←'),
            (Self::Wingdings, 0xE0 | 0xE8) => Some('→'),
            (Self::Wingdings, 0xFB) => Some('✗'),
            (Self::Wingdings, 0xFC) => Some('✓'),
            (Self::Wingdings, 0x78 | 0xFD) => Some('☒'),
            (Self::Wingdings, 0xFE) => Some('☑'),
            _ => None,
        }
    }
}

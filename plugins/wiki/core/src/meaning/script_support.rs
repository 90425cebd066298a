//! Finds out which scripts a model reads.
//!
//! A model gives a vector for any text, even in a script that it was never taught, and such vectors
//! only spoil a ranking. No server says what its model reads, so the model is set a test.

use std::ops::RangeInclusive;

use super::vector::Vector;

struct Script {
    letters: &'static [RangeInclusive<char>],
    /// Words that belong together, for medicine, pets, weather, money, fruit and transport.
    pairs: [[&'static str; 2]; PAIRS],
}

const PAIRS: usize = 6;
/// Guessing gets this many right less than once in a hundred tries.
const PASS: usize = 4;
/// Up to here, and in one later block, letters are Latin, which every model is taken to read.
const LAST_LATIN: char = '\u{36f}';
const MORE_LATIN: RangeInclusive<char> = '\u{1e00}'..='\u{1eff}';

#[rustfmt::skip]
const SCRIPTS: [Script; 9] = [
    Script {
        letters: &['\u{3400}'..='\u{9fff}'],
        pairs: [["大夫", "医院"], ["猫", "狗"], ["雨", "雪"], ["钱", "银行"], ["苹果", "香蕉"], ["列车", "巴士"]],
    },
    Script {
        letters: &['\u{3040}'..='\u{30ff}'],
        pairs: [["ドクター", "クリニック"], ["ねこ", "イヌ"], ["レイン", "スノー"], ["おかね", "バンク"], ["りんご", "バナナ"], ["でんしゃ", "バス"]],
    },
    Script {
        letters: &['\u{ac00}'..='\u{d7af}'],
        pairs: [["의사", "병원"], ["고양이", "강아지"], ["폭우", "날씨"], ["돈", "은행"], ["과일", "바나나"], ["기차", "버스"]],
    },
    Script {
        letters: &['\u{400}'..='\u{52f}'],
        pairs: [["врач", "больница"], ["кошка", "пёс"], ["дождь", "снег"], ["деньги", "банк"], ["яблоко", "фрукты"], ["поезд", "автобус"]],
    },
    Script {
        letters: &['\u{370}'..='\u{3ff}'],
        pairs: [["γιατρός", "νοσοκομείο"], ["γάτα", "σκύλος"], ["βροχή", "χιόνι"], ["χρήματα", "τράπεζα"], ["μήλο", "μπανάνα"], ["τρένο", "λεωφορείο"]],
    },
    Script {
        letters: &['\u{600}'..='\u{6ff}'],
        pairs: [["طبيب", "مستشفى"], ["قطة", "كلب"], ["مطر", "ثلج"], ["نقود", "بنك"], ["تفاح", "موز"], ["قطار", "حافلة"]],
    },
    Script {
        letters: &['\u{590}'..='\u{5ff}'],
        pairs: [["רופא", "בית חולים"], ["חתול", "כלב"], ["גשם", "שלג"], ["כסף", "בנק"], ["תפוח", "בננה"], ["רכבת", "אוטובוס"]],
    },
    Script {
        letters: &['\u{900}'..='\u{97f}'],
        pairs: [["डॉक्टर", "अस्पताल"], ["बिल्ली", "कुत्ता"], ["बारिश", "बर्फ"], ["पैसा", "बैंक"], ["सेब", "केला"], ["ट्रेन", "बस"]],
    },
    Script {
        letters: &['\u{e00}'..='\u{e7f}'],
        pairs: [["หมอ", "โรงพยาบาล"], ["แมว", "สุนัข"], ["ฝน", "หิมะ"], ["เงิน", "ธนาคาร"], ["แอปเปิล", "กล้วย"], ["รถไฟ", "แท็กซี่"]],
    },
];

/// For each of [`SCRIPTS`], whether the model reads it.
#[derive(Debug, Clone, Copy)]
pub(super) struct ScriptSupport([bool; SCRIPTS.len()]);

impl ScriptSupport {
    /// The words whose vectors the test needs.
    pub fn words() -> impl Iterator<Item = &'static str> {
        SCRIPTS.iter().flat_map(|script| script.pairs).flatten()
    }

    /// A script is read if most of its words are nearest to their partners.
    pub fn judge<'a>(vector: impl Fn(&str) -> Option<&'a Vector>) -> Self {
        let near = |a, b| Some(vector(a)?.similarity(vector(b)?));
        Self(SCRIPTS.each_ref().map(|Script { pairs, .. }| {
            let is_right = |[word, partner]: &&[&'static str; 2]| {
                let mut others = pairs.iter().filter(|other| other[1] != *partner);
                others.all(|other| near(word, partner) > near(word, other[1]))
            };
            pairs.iter().filter(is_right).count() >= PASS
        }))
    }

    /// Whether three quarters of its letters are read. They are counted in bytes, which gives a
    /// Chinese character about its due beside an English word.
    pub fn reads(&self, text: &str) -> bool {
        // A model that reads most of the tested scripts is trusted with all.
        let reads_most = self.0.iter().filter(|it| **it).count() * 2 > SCRIPTS.len();
        let (mut all, mut unread) = (0, 0);
        for letter in text.chars().filter(|c| c.is_alphabetic()) {
            all += letter.len_utf8();
            if letter > LAST_LATIN && !MORE_LATIN.contains(&letter) {
                let script = SCRIPTS
                    .iter()
                    .position(|it| it.letters.iter().any(|it| it.contains(&letter)));
                if !reads_most && !script.is_some_and(|at| self.0[at]) {
                    unread += letter.len_utf8();
                }
            }
        }
        unread * 4 <= all
    }
}

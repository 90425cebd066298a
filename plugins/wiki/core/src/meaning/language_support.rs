//! Finds out which scripts and languages a model reads.
//!
//! A model gives a vector for any text, even in a language that it was never taught, and such vectors
//! only spoil a ranking. No server says what its model reads, so the model is set a test.

use std::ops::RangeInclusive;

use itertools::Itertools;
use pontoon_words::{Language, Languages};

use super::vector::Vector;

struct Script {
    letters: &'static [RangeInclusive<char>],
    pairs: Pairs,
}

/// Words that belong together, for medicine, animals, weather, money, food and transport.
type Pairs = [[&'static str; 2]; PAIRS];

const PAIRS: usize = 6;
/// Guessing gets this many right less than once in a hundred tries.
const PASS: usize = 4;
/// Up to here, and in one later block, letters are Latin.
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

/// Every model is taken to read English. These words are unlike the English ones, which would give them away.
#[rustfmt::skip]
const LATIN: [(&str, Pairs); 17] = [
    ("de", [["Arzt", "Krankenhaus"], ["Kuh", "Pferd"], ["Regen", "Schnee"], ["Geld", "Münze"], ["Kirsche", "Birne"], ["Zug", "Bahnhof"]]),
    ("es", [["enfermera", "herida"], ["oveja", "caballo"], ["lluvia", "nieve"], ["sueldo", "ahorros"], ["manzana", "fresa"], ["barco", "muelle"]]),
    ("fr", [["médecin", "malade"], ["vache", "cheval"], ["pluie", "neige"], ["argent", "monnaie"], ["pomme", "fraise"], ["avion", "aéroport"]]),
    ("pt", [["enfermeira", "doente"], ["vaca", "cavalo"], ["chuva", "neve"], ["dinheiro", "moeda"], ["maçã", "laranja"], ["avião", "voo"]]),
    ("it", [["infermiera", "malattia"], ["pecora", "mucca"], ["pioggia", "neve"], ["soldi", "risparmio"], ["mela", "fragola"], ["aereo", "volo"]]),
    ("nl", [["dokter", "ziekenhuis"], ["koe", "paard"], ["regen", "sneeuw"], ["geld", "munt"], ["kers", "aardbei"], ["vliegtuig", "luchthaven"]]),
    ("pl", [["lekarz", "szpital"], ["krowa", "koń"], ["deszcz", "śnieg"], ["pieniądze", "gotówka"], ["jabłko", "truskawka"], ["pociąg", "dworzec"]]),
    ("tr", [["hemşire", "hastane"], ["inek", "koyun"], ["yağmur", "fırtına"], ["maaş", "ücret"], ["elma", "çilek"], ["uçak", "havalimanı"]]),
    ("id", [["perawat", "rumah sakit"], ["sapi", "kuda"], ["hujan", "salju"], ["uang", "gaji"], ["pisang", "jeruk"], ["pesawat", "bandara"]]),
    ("cs", [["lékař", "nemocnice"], ["kráva", "kůň"], ["déšť", "sníh"], ["peníze", "hotovost"], ["jablko", "jahoda"], ["vlak", "nádraží"]]),
    ("sv", [["läkare", "sjukhus"], ["häst", "får"], ["regn", "snö"], ["pengar", "lön"], ["äpple", "jordgubbe"], ["tåg", "järnväg"]]),
    ("da", [["læge", "sygehus"], ["hest", "får"], ["regn", "sne"], ["penge", "løn"], ["æble", "jordbær"], ["tog", "jernbane"]]),
    ("no", [["lege", "sykehus"], ["hest", "sau"], ["regn", "snø"], ["penger", "lønn"], ["eple", "jordbær"], ["tog", "jernbane"]]),
    ("fi", [["lääkäri", "sairaala"], ["lehmä", "hevonen"], ["sade", "lumi"], ["raha", "palkka"], ["omena", "mansikka"], ["juna", "rautatie"]]),
    ("hu", [["orvos", "kórház"], ["tehén", "ló"], ["eső", "hó"], ["pénz", "fizetés"], ["alma", "eper"], ["vonat", "vasút"]]),
    ("ro", [["asistentă", "boală"], ["vacă", "oaie"], ["ploaie", "zăpadă"], ["bani", "salariu"], ["măr", "căpșună"], ["avion", "zbor"]]),
    ("ca", [["metge", "malaltia"], ["ovella", "cavall"], ["pluja", "neu"], ["diners", "estalvis"], ["poma", "taronja"], ["avió", "aeroport"]]),
];

#[derive(Debug, Clone, Copy)]
pub(super) struct LanguageSupport {
    /// For each of [`SCRIPTS`], whether the model reads it.
    scripts: [bool; SCRIPTS.len()],
    latin: Languages,
}

impl LanguageSupport {
    /// The words whose vectors the test needs.
    pub fn words() -> impl Iterator<Item = &'static str> {
        let scripts = SCRIPTS.iter().map(|script| script.pairs);
        let all = scripts.chain(LATIN.iter().map(|it| it.1));
        all.flatten().flatten().unique()
    }

    /// A language is read if most of its words are nearest to their partners.
    pub fn judge<'a>(vector: impl Fn(&str) -> Option<&'a Vector>) -> Self {
        let near = |a, b| Some(vector(a)?.similarity(vector(b)?));
        let passes = |pairs: &Pairs| {
            let is_right = |[word, partner]: &&[&'static str; 2]| {
                let mut others = pairs.iter().filter(|other| other[1] != *partner);
                others.all(|other| near(word, partner) > near(word, other[1]))
            };
            pairs.iter().filter(is_right).count() >= PASS
        };
        let latin = LATIN.iter().filter(|it| passes(&it.1));
        let latin = Vec::from_iter(latin.filter_map(|it| Language::with_code(it.0)));
        // So few words can fail a model by chance, and one that passes most is trusted with the rest.
        let is_read = |it: &Language| {
            *it == Language::default() || latin.contains(it) || latin.len() * 2 > LATIN.len()
        };
        Self {
            scripts: SCRIPTS.each_ref().map(|script| passes(&script.pairs)),
            latin: Language::all().filter(is_read).collect(),
        }
    }

    /// Whether three quarters of its letters are read. They are counted in bytes, which gives a
    /// Chinese character about its due beside an English word.
    pub fn reads(&self, text: &str, latin: Language) -> bool {
        // A model that reads most of the tested scripts is trusted with all languages.
        if self.scripts.iter().filter(|it| **it).count() * 2 > SCRIPTS.len() {
            return true;
        }
        let is_read = |letter: char| {
            if letter <= LAST_LATIN || MORE_LATIN.contains(&letter) {
                return self.latin.contains(latin);
            }
            let has = |script: &Script| script.letters.iter().any(|it| it.contains(&letter));
            SCRIPTS
                .iter()
                .position(has)
                .is_some_and(|at| self.scripts[at])
        };
        let letters = text.chars().filter(|c| c.is_alphabetic());
        let unread = letters.clone().filter(|c| !is_read(*c)).map(char::len_utf8);
        unread.sum::<usize>() * 4 <= letters.map(char::len_utf8).sum()
    }
}

//! Decides how much each word of a question counts.

use tantivy::tokenizer::{TokenStream, Tokenizer};

use crate::index::words::{Analyzer, Kind, is_unspaced};

/// The most distinct terms to look up.
const MOST_TERMS: usize = 256;
const FUNCTION_WORD_WEIGHT: f32 = 0.1;
const LONE_CHARACTER_WEIGHT: f32 = 0.3;

/// English function words. They stay in the index, since "where clause" and "The Who" need them.
const FUNCTION_WORDS: &str = "a about above after again against all also am an and any are as at be because been \
    before being below between both but by can could d did didn do does doesn doing don down during each few for \
    from further had has have having he her here hers him his how i if in into is isn it its itself just ll m may me \
    might more most much must my no nor not of off on once only or other our ours out over please re s shall she \
    should so some such t than that the their theirs them then there these they this those through to too under \
    until up upon us ve very was we were what when where whether which while who whom whose why will with within \
    without would you your yours";
/// Chinese question words and particles, and Japanese particles.
const FUNCTION_PAIRS: &[&str] = &[
    "什么", "什麼", "怎么", "怎麼", "怎样", "如何", "哪些", "哪个", "为什", "為什", "是否", "请问",
];
const FUNCTION_CHARACTERS: &str = "的了是吗嗎呢吧么麼什哪怎和与與のはをがにとで";

pub(super) struct Term {
    pub text: String,
    pub weight: f32,
    /// Whether it can make a page match. The others only reorder the pages that do.
    pub selects: bool,
}

/// Two terms that follow each other in the question.
pub(super) struct Neighbours {
    pub first: usize,
    pub second: usize,
    /// Bytes from the start of one to the start of the other.
    pub distance: u32,
}

pub(super) struct Query {
    pub terms: Vec<Term>,
    /// Selecting terms, with whatever lies between them passed over. These rank pages.
    pub neighbours: Vec<Neighbours>,
    /// A selecting term and the very next or previous word, of any kind. These choose passages,
    /// where "hot but not wet" must be told from "hot and wet".
    pub phrases: Vec<Neighbours>,
}

impl Query {
    pub fn parse(text: &str) -> Self {
        let mut query = Self {
            terms: Vec::new(),
            neighbours: Vec::new(),
            phrases: Vec::new(),
        };
        let mut analyzer = Analyzer::new(1);
        let mut stream = analyzer.token_stream(text);
        let (mut previous, mut previous_word) = (None, None);
        while stream.advance() && query.terms.len() < MOST_TERMS {
            let token = stream.token();
            let (weight, selects) =
                importance(text, token.offset_from..token.offset_to, stream.kind);
            let at = query
                .terms
                .iter()
                .position(|term| term.text == token.text)
                .unwrap_or_else(|| {
                    query.terms.push(Term {
                        text: token.text.clone(),
                        weight,
                        selects,
                    });
                    query.terms.len() - 1
                });
            let follows = |(first, from): (usize, usize)| Neighbours {
                first,
                second: at,
                distance: (token.offset_from - from) as u32,
            };
            if selects || stream.kind != Kind::Character {
                let earlier = previous_word.replace((at, token.offset_from));
                query.phrases.extend(earlier.map(follows));
            }
            if selects {
                (query.terms[at].weight, query.terms[at].selects) = (weight, true);
                let earlier = previous.replace((at, token.offset_from));
                let earlier = earlier.filter(|(first, _)| *first != at);
                query.neighbours.extend(earlier.map(follows));
            }
        }
        if !query.terms.iter().any(|term| term.selects) {
            query
                .terms
                .iter_mut()
                .for_each(|term| (term.weight, term.selects) = (1.0, true));
        }
        let terms = &query.terms;
        query
            .phrases
            .retain(|pair| terms[pair.first].selects || terms[pair.second].selects);
        query.phrases.truncate(MOST_TERMS);
        query.neighbours.truncate(MOST_TERMS);
        query
    }
}

fn importance(text: &str, range: std::ops::Range<usize>, kind: Kind) -> (f32, bool) {
    let written = &text[range.clone()];
    let is_function = match kind {
        // Capitals make a name of it: WHO, IT, US.
        Kind::Word
            if written.len() > 1 && written.bytes().all(|byte| byte.is_ascii_uppercase()) =>
        {
            false
        }
        Kind::Word => FUNCTION_WORDS
            .split(' ')
            .any(|word| word.eq_ignore_ascii_case(written)),
        Kind::Character => FUNCTION_CHARACTERS.contains(written),
        Kind::Pair => {
            FUNCTION_PAIRS.contains(&written)
                || written.chars().all(|c| FUNCTION_CHARACTERS.contains(c))
        }
    };
    let joins = |c: char| is_unspaced(c) && !FUNCTION_CHARACTERS.contains(c);
    match kind {
        _ if is_function => (FUNCTION_WORD_WEIGHT, false),
        Kind::Character
            if text[..range.start].ends_with(joins) || text[range.end..].starts_with(joins) =>
        {
            (LONE_CHARACTER_WEIGHT, false)
        }
        _ => (1.0, true),
    }
}

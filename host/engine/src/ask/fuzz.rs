//! What must hold for any answer. `tests/fuzz/run.py` and the property tests try it.

use pontoon_plugin_api::{Hit, Passage};

use super::anchors::{Repairer, anchor};
use super::{Citation, attribution, quotes};

pub(super) fn repair(pieces: impl IntoIterator<Item = impl AsRef<str>>) -> Repairer {
    let (mut repairer, mut streamed) = (Repairer::new(vec![1, 2, 3]), String::new());
    for piece in pieces {
        streamed += repairer.push(piece.as_ref());
    }
    streamed += repairer.finish();
    assert_eq!(streamed, repairer.text);
    repairer
}

/// It is checked alike however its stream is cut, and its anchors are where they are said to be.
pub fn answer(text: &str) {
    let (whole, cut) = (repair([text]), repair(text.chars().map(String::from)));
    assert_eq!(
        (&whole.text, &whole.removed, &whole.doubtful),
        (&cut.text, &cut.removed, &cut.doubtful)
    );
    let is_there = |&(at, number): &(usize, usize)| whole.text[at..].starts_with(&anchor(number));
    assert!(whole.anchors.iter().all(is_there));

    let passages = ["The ferry stays moored in fog.", "雾天停航。"].map(Passage::new);
    let citation = Citation {
        hit: Hit::new("fog").passages(passages.to_vec()),
        ..Citation::default()
    };
    let mut citations = vec![citation; 3];
    quotes::check(&whole, &citations).warnings();
    attribution::attribute(&whole.text, &whole.anchors, &mut citations);
    let attributed: usize = citations.iter().map(|it| it.anchors.len()).sum();
    assert_eq!(attributed, whole.anchors.len());
}

//! Puts a text on one line.

/// Its words, with one space between each two.
pub fn single_spaced(text: &str) -> String {
    // Most white space is one space already, and is copied with the words around it. The other
    // kinds are control characters, or start with one of these bytes in UTF-8.
    let is_other = |byte: u8| matches!(byte, ..b' ' | 0xc2 | 0xe1..=0xe3);
    let may_change = |pair: &[u8]| match *pair {
        [b' ', next] => next == b' ' || is_other(next),
        _ => is_other(pair[0]),
    };
    let (mut line, mut rest) = (String::with_capacity(text.len()), text.trim());
    while let Some(at) = rest.as_bytes().windows(2).position(may_change) {
        let (plain, after) = rest.split_at(at);
        line.push_str(plain);
        rest = after.trim_start();
        if rest.len() < after.len() {
            line.push(' ');
        } else {
            let (character, after) = rest.split_at(rest.ceil_char_boundary(1));
            line.push_str(character);
            rest = after;
        }
    }
    line + rest
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn every_kind_of_white_space_becomes_one_space(text in r"(\s| |[a\x01£—。ᚁ语]){0,12}") {
            let expected = Vec::from_iter(text.split_whitespace()).join(" ");
            prop_assert_eq!(super::single_spaced(&text), expected);
        }
    }
}

use proptest::prelude::{ProptestConfig, prop, proptest};
use proptest::test_runner::RngSeed;

use super::labels::TARGET;
use super::*;
use crate::ask::fuzz::{answer, repair};

fn short(text: &str) -> String {
    (1..=3).fold(repair([text]).text, |text, number| {
        text.replace(&anchor(number), &format!("<{number}>"))
    })
}

#[test]
fn near_forms_are_repaired() {
    for (written, repaired) in [
        ("Fog [1].", "Fog <1>."),
        (
            "Fog [1][2], oil [2], [3] (see [1])",
            "Fog <1><2>, oil <2>, <3> (see <1>)",
        ),
        ("雾【1】和【2†source】［3］", "雾<1>和<2><3>"),
        ("Fog[^2] [citation-3] [[1]](#citation-1)", "Fog<2> <3> <1>"),
        ("See [the rule](#citation-2)", "See the rule <2>"),
        ("Stop![1](#citation-1)", "Stop! <1>"),
        (
            "Fog [3](citation-3), [2](#citation-n) [citation 1, 2]",
            "Fog <3>, <2> <1> <2>",
        ),
        ("It “stays in port” [1, 2].", "It “stays in port” <1> <2>."),
        (
            "Tea costs $3 [1] and cake 5$ [2].",
            "Tea costs $3 <1> and cake 5$ <2>.",
        ),
        (
            "So $x$ [1], $$y$$ [2] and \\(z\\) [3].",
            "So $x$ <1>, $$y$$ <2> and \\(z\\) <3>.",
        ),
        (
            "According to [1], in [0, 1) it holds [2]",
            "According to <1>, in [0, 1) it holds <2>",
        ),
        ("An open { or $$\n\nends [1]", "An open { or $$\n\nends <1>"),
        ("- item\n\n    more [1]", "- item\n\n    more <1>"),
    ] {
        assert_eq!(short(written), repaired);
    }
}

#[test]
fn anchors_that_point_nowhere_are_removed_and_reported() {
    let text = "Fog [9](#citation-9). Oil [citation 1, 7]. Tide 【8†source】.";
    assert_eq!(short(text), "Fog. Oil <1>. Tide.");
    assert_eq!(repair([text]).removed, [9, 7, 8]);
    assert_eq!(
        short("Fog [9](#citation-9)."),
        "Fog.\n\nEvidence used: <1> <2> <3>"
    );
}

#[test]
fn what_may_be_a_number_stays_and_doubts_are_reported() {
    for (text, doubtful) in [
        ("the range is [1, 20]", &["[1, 20]"][..]),
        ("use strides [1, 2].", &["[1, 2]"]),
        ("pad [1, 1] or [2-2] or [02]", &["[1, 1]", "[2-2]", "[02]"]),
        ("match [1-3] or [^1-3]", &["[1-3]", "[^1-3]"]),
        ("范围【1，3】，结果是[2]", &["【1，3】", "[2]"]),
        ("tide [8], note [^9]", &["[8]", "[^9]"]),
        ("row[2] holds it, as does m[1][3]", &["[2]", "[1]", "[3]"]),
        (
            "f(x)[1] and zeros([3]) and g(a, [2])",
            &["[1]", "[3]", "[2]"],
        ),
        ("x = [1], and it returns [2] or [3]", &["[1]", "[2]", "[3]"]),
        ("so [1] + [2]", &["[1]", "[2]"]),
        ("the shape: **[3]**", &["[3]"]),
        ("take [[1], [2]] or {\"a\": [3]}", &["[1]", "[2]", "[3]"]),
        ("\"sizes\" [1, 2].", &["[1, 2]"]),
        (
            r"\(a [1]\) and \[\sqrt [3]{x}\] and $2 [2]$",
            &["[1]", "[3]", "[2]"],
        ),
        (r"$t \in [1, 4]$, $[1]$, $a [2] b$", &[]),
        ("$$\na [1] b\n$$", &[]),
        ("a[7] in [2024] or [0, 1]", &[]),
    ] {
        let text = format!("{text}\nEnd [3](#citation-3)");
        for answer in [repair([&text]), repair(text.chars().map(String::from))] {
            assert_eq!(answer.text, text);
            assert_eq!(answer.doubtful, doubtful, "{text}");
        }
    }
}

#[test]
fn a_number_that_labels_an_anchor_is_kept() {
    for (written, repaired) in [
        ("At [20](#citation-1) knots", "At 20 <1> knots"),
        ("Since [2024](#citation-2)", "Since 2024 <2>"),
        ("It has [2](#citation-3) decks", "It has 2 <3> decks"),
        ("Within [1, 20](#citation-1)", "Within [1, 20] <1>"),
        ("At [20](#citation-9) knots [1]", "At 20 knots <1>"),
    ] {
        assert_eq!(short(written), repaired);
        assert_eq!(repair([written]).doubtful.len(), 1, "{written}");
    }
}

#[test]
fn code_and_other_brackets_are_left_alone() {
    for text in [
        "`a[1]` and ``b`[2]`` and a[7], in [2024], [0, 1], [-1], [[1, 2]], [x], \\[1]",
        "[1](https://example.org/a)\n[1]: https://example.org/b",
        "```rust\nlet a = [1];\n~~~\n[9](#citation-9)\n```",
        "1. ```sh\n   a [1]\n   ```\n+ ~~~\n  [2]\n  ~~~",
        "Text.\n\n    code [1]\n\n> ```\n> [2]\n> ```",
    ] {
        assert_eq!(
            short(&format!("{text}\nEnd [3]")),
            format!("{text}\nEnd <3>")
        );
    }
}

#[test]
fn an_earlier_answer_loses_its_anchors() {
    assert_eq!(
        unanchored("Yes [1](#citation-1), a[0] [9](<#citation-9>)."),
        "Yes, a[0]."
    );
    assert_eq!(
        without_citations("Yes [1][2], x = [1] and `a [2]` [7].", vec![1, 2]),
        "Yes, x = [1] and `a [2]` [7]."
    );
}

#[test]
fn a_long_wait_is_not_read_again_for_each_piece_and_loses_nothing() {
    for (opening, piece) in [
        ("a `", "more words "),
        ("", "    "),
        ("```", "rust"),
        ("", "> "),
    ] {
        let (mut repairer, mut read) = (Repairer::new(vec![1]), 0);
        repairer.push(opening);
        for _ in 0..20_000 {
            let before = repairer.waited;
            repairer.push(piece);
            read += usize::from(repairer.waited != before) * repairer.waited;
        }
        assert!(
            read < 4 * 20_000 * piece.len() + SHORT_WAIT.pow(2),
            "{piece}"
        );
        repairer.push("\n");
        assert_eq!(
            repairer.text,
            format!("{opening}{}\n", piece.repeat(20_000))
        );
    }
}

#[test]
fn a_line_of_any_white_space_ends_a_paragraph_in_a_stream_too() {
    let text = "It stops [1].\n\u{3000}\u{3000}\u{3000}\n    code [2]\n";
    assert_eq!(repair(text.chars().map(String::from)).anchors.len(), 1);
    answer(text);
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 3000, rng_seed: RngSeed::Fixed(5), failure_persistence: None, ..Default::default() })]

    #[test]
    fn the_result_is_the_same_however_the_stream_is_cut(parts in prop::collection::vec(prop::sample::select(vec![
        "[", "]", "1", "9", ",", " ", "    ", "\n", "`", "```", "(#citation-", ")", "(", "【", "】", "word", "!", "\\", "- ", ". ", "[2]", ":", "> ", "$", "=", "is", "\"",
    ]), 0..30)) {
        answer(&parts.concat());
    }

    #[test]
    fn without_links_or_quotations_an_answer_only_gains_targets(parts in prop::collection::vec(prop::sample::select(vec![
        "[", "]", "1", "2", "20", ", ", "-", " ", "\n", "$", "word", "is", ".", "[1]", "[1, 2]", "[9]", "[1-3]",
    ]), 0..30)) {
        let text = format!("[1] {}", parts.concat());
        let answer = repair([&text]);
        let bare = (1..=3).fold(answer.text, |text, number| text.replace(&format!("({TARGET}{number})"), ""));
        assert_eq!((bare, answer.removed), (text, Vec::new()));
    }
}

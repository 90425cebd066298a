use pontoon_wiki_core::{Document, Layout, Limits, LinkForm, Search, Wiki};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::Site;
use crate::changes::settle;

pub fn seeded(cases: u32) -> ProptestConfig {
    ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}

/// Markdown and YAML syntax, thrown together.
fn page() -> impl Strategy<Value = String> {
    let pieces = [
        "[[",
        "]]",
        "[",
        "]",
        "](",
        ")",
        "(",
        "!",
        "|",
        "\\",
        "#",
        "# ",
        "`",
        "```",
        "$$",
        "%%",
        "<!--",
        "-->",
        "<",
        ">",
        "\n",
        "\n",
        "\n\n",
        "\r\n",
        " ",
        "  ",
        "\t",
        "- ",
        ": ",
        "]: ",
        "\"",
        "'",
        "{",
        "}",
        ", ",
        "&a ",
        "*a",
        "tea",
        "pot.md",
        "绿茶",
        "é",
        "\nrelated: ",
        "\ntags: ",
        "\n---\n",
        "[[tea]]",
        "[a](pot.md)",
        ". ",
        "$",
        "$5",
        "\n\t- ",
        "tags:: ",
        "#+BEGIN_SRC",
        "#+END_SRC",
        "<a href=",
        "<a href=\"pot.md\">",
        "</a>",
    ];
    let soup = move || {
        prop::collection::vec(prop::sample::select(pieces.to_vec()), 0..30)
            .prop_map(|pieces| pieces.concat())
    };
    (any::<bool>(), soup(), soup()).prop_map(|(fenced, head, body)| {
        if fenced {
            format!("---\nrelated: {head}\n---\n{body}")
        } else {
            head + &body
        }
    })
}

proptest! {
    #![proptest_config(seeded(6000))]

    #[test]
    fn link_targets_are_separate_ranges_that_spell_their_names(text in page(), layout in prop::sample::select(vec![Layout::Generic, Layout::Logseq])) {
        let mut end = 0;
        for link in Document::parse("a.md", &text, layout, &Limits::default()).links {
            prop_assert!(end <= link.target_range.start && link.range.start <= link.target_range.start);
            end = link.target_range.end;
            prop_assert!(end <= link.range.end);
            prop_assert_eq!(link.line as usize, text[..link.target_range.start].matches('\n').count() + 1);
            let written = &text[link.target_range];
            if matches!(link.form, LinkForm::Wikilink | LinkForm::Tag) && link.field.is_none() {
                prop_assert_eq!(written, link.target);
            }
        }
    }
}

fn results(wiki: &Wiki) -> Vec<(String, f32)> {
    let hits = wiki.search(&Search::new("tea 绿茶 pot")).unwrap();
    hits.iter()
        .map(|hit| (format!("{} {:?}", hit.page.path(), hit.passages), hit.score))
        .collect()
}

proptest! {
    #![proptest_config(seeded(16))]

    #[test]
    fn passages_are_verbatim_and_within_budget(pages in prop::collection::vec(page(), 1..40), budget in 1..900usize) {
        let wiki = Site::new(&[("a.md", &pages.concat())]).open();
        let mut search = Search::new("tea 绿茶");
        (search.passage_chars, search.drafts) = (budget, true);
        for hit in wiki.search(&search).unwrap() {
            let lines: Vec<_> = hit.page.text().split('\n').collect();
            prop_assert!(hit.passages.iter().map(|passage| passage.text.chars().count()).sum::<usize>() <= budget);
            for passage in hit.passages {
                let cited = lines[passage.start_line as usize - 1..passage.end_line as usize].join("\n");
                prop_assert!(cited.contains(passage.text));
            }
        }
    }

    #[test]
    fn refreshing_equals_opening_anew(edits in prop::collection::vec((0..8, prop::option::weighted(0.8, page()), any::<bool>()), 1..12)) {
        let site = Site::new(&[]);
        let mut wiki = site.open();
        for (name, text, pause) in edits {
            match text {
                Some(text) => site.write(&format!("{name}.md"), text),
                None => drop(std::fs::remove_file(site.path(&format!("{name}.md")))),
            }
            wiki = if pause { settle(wiki) } else { wiki.refreshed().unwrap() };
            let anew = site.open();
            prop_assert_eq!((wiki.signature(), results(&wiki)), (anew.signature(), results(&anew)));
        }
    }
}

use pontoon_wiki_core::{Mode, Search};

use crate::{Site, found};

#[test]
fn words_are_found_in_any_script_and_form() {
    let wiki = Site::new(&[
        ("zh.md", "我每天早上喝绿茶提神"),
        ("ja.md", "毎朝コーヒーを飲みます"),
        ("ko.md", "녹차를 마신다"),
        ("mixed.md", "用sim2real训练"),
        (
            "en.md",
            "The far bank cannot be seen. Ferries stopped at the café.",
        ),
        ("ru.md", "Зелёный чай"),
    ])
    .open();
    for (query, page) in [
        ("绿茶", "zh.md"),
        ("绿茶 保存方法", "zh.md"),
        ("茶", "zh.md"),
        ("什么是茶？", "zh.md"),
        ("ｺｰﾋｰ", "ja.md"),
        ("녹차", "ko.md"),
        ("sim2real", "mixed.md"),
        ("seen", "en.md"),
        ("ferry", "en.md"),
        ("CAFE", "en.md"),
        ("ЧАЙ", "ru.md"),
        ("title:\"bank (AND -*", "en.md"),
        ("the", "en.md"),
    ] {
        assert_eq!(found(&wiki, query), [page], "{query}");
    }
    for query in ["what is the zeppelin?", "?!", "红茶"] {
        assert_eq!(found(&wiki, query), [""; 0], "{query}");
    }
}

#[test]
fn names_and_nearness_outrank_mentions() {
    let wiki = Site::new(&[
        ("a.md", "Fog one two three four five six rule"),
        ("b.md", "One two three four five six fog rule"),
        ("c.md", "---\naliases: [Fog Rule]\n---\nStay moored."),
    ])
    .open();
    assert_eq!(found(&wiki, "fog rule"), ["c.md", "b.md", "a.md"]);
}

#[test]
fn a_hit_quotes_the_part_that_matches() {
    let filler = "Nothing of note happens here.\n\n".repeat(40);
    let text = format!(
        "---\ntitle: T\n---\n# Fog\n\n{filler}## Restart\n\nSail after ten clear minutes.\n\n## End\n\n{filler}"
    );
    let wiki = Site::new(&[("a.md", &text)]).open();
    for (query, mode) in [
        ("when to sail?", Mode::Ranked),
        ("TEN CLEAR MIN", Mode::Literal),
    ] {
        let mut search = Search::new(query);
        search.mode = mode;
        let passage = wiki.search(&search).unwrap()[0].passages[0].clone();
        assert_eq!(
            (passage.text, passage.heading),
            ("## Restart\n\nSail after ten clear minutes.", "Restart")
        );
        assert_eq!((passage.start_line, passage.end_line), (86, 88));
    }
}

#[test]
fn withheld_drafts_leave_no_trace() {
    let site = Site::new(&[("a.md", "tea [[b]]"), ("c.md", "coffee")]);
    let score = |wiki: &pontoon_wiki_core::Wiki| {
        wiki.search(&Search::new("tea"))
            .unwrap()
            .iter()
            .map(|hit| hit.score)
            .collect::<Vec<_>>()
    };
    let before = score(&site.open());
    site.write("b.md", "---\ndraft: true\ntags: [secret]\n---\ntea");
    let wiki = site.open();
    assert_eq!(score(&wiki), before);
    assert_eq!(
        wiki.graph(false)
            .nodes
            .iter()
            .map(|node| &*node.id)
            .collect::<Vec<_>>(),
        ["page:a", "page:c"]
    );
    let mut search = Search::new("tea");
    search.drafts = true;
    assert_eq!(wiki.search(&search).unwrap().len(), 2);
}

#[test]
fn empty_text_variants_and_exclusions() {
    let wiki = Site::new(&[
        ("a.md", "tea"),
        ("hot.md", "chai"),
        ("index.md", "tea"),
        ("overview.md", ""),
    ])
    .open();
    assert_eq!(
        found(&wiki, " "),
        ["hot.md", "index.md", "overview.md", "a.md"]
    );
    let mut search = Search::new("tea");
    (search.variants, search.exclude) = (vec!["chai".into()], vec!["index".into()]);
    assert_eq!(
        wiki.search(&search)
            .unwrap()
            .iter()
            .map(|hit| hit.page.id())
            .collect::<Vec<_>>(),
        ["hot", "a"]
    );
}

#[test]
fn function_words_choose_between_passages() {
    let text = "# Boats\n\nAbout them.\n\n## Both\n\nA ferry is `slow` and `safe`. Slow means safe.\n\n\
        ## One\n\nA raft is `slow` but not `safe`.\n\n## Neither\n\nBut not this, and not that.\n";
    let wiki = Site::new(&[("a.md", text)]).open();
    for (query, headings) in [
        ("What is slow but not safe?", ["One", "Both"]),
        ("What is slow and safe?", ["Both", "One"]),
    ] {
        let hits = wiki.search(&Search::new(query)).unwrap();
        let quoted: Vec<_> = hits[0].passages.iter().map(|it| it.heading).collect();
        assert_eq!(quoted, headings, "{query}");
    }
}

/// Postings come in blocks of 128, and a term is held in one of two ways according to its length.
#[test]
fn terms_of_every_length_are_found_in_their_own_pages() {
    let word = |number: usize| "7".repeat(number % 12 + 1);
    let pages: Vec<_> = (0..300)
        .map(|at| {
            (
                format!("p{at}.md"),
                format!("{}# H\n\n{} tea", "tea.\n\n".repeat(at % 5), word(at)),
            )
        })
        .collect();
    let files: Vec<_> = pages
        .iter()
        .map(|(path, text)| (&**path, &**text))
        .collect();
    let wiki = Site::new(&files).open();
    let hits = |text: &str| {
        let mut search = Search::new(text);
        search.limit = 1000;
        wiki.search(&search).unwrap()
    };
    assert_eq!(hits("tea").len(), 300);
    for word in (0..12).map(word) {
        let quoted: Vec<_> = hits(&word).iter().map(|hit| hit.passages[0].text).collect();
        assert_eq!(quoted, vec![format!("# H\n\n{word} tea"); 25]);
    }
}

use pontoon_wiki_core::{Grep, Mode, Search, Wiki};

use crate::{Site, found};

#[test]
fn each_page_of_a_mixed_wiki_is_stemmed_in_its_own_language() {
    let wiki = Site::new(&[
        ("en.md", "The boats are mended in the yard."),
        ("de.md", "Die Häuser am Ufer sind nicht zu mieten."),
        ("fr.md", "Les chevaux ne montent pas sur le bac."),
        ("es.md", "Las luces del puerto se apagan por la noche."),
        ("ru.md", "Лодки стоят у берега."),
    ])
    .open();
    for (query, page) in [
        ("mending", "en.md"),
        ("Haus", "de.md"),
        ("Wo ist das Haus?", "de.md"),
        ("cheval", "fr.md"),
        ("apagar", "es.md"),
        ("Где лодка?", "ru.md"),
    ] {
        assert_eq!(found(&wiki, query), [page], "{query}");
    }
    // These share only function words with a page.
    for query in ["Wo sind die Katzen?", "Où sont les chats ?", "у кого кошка"] {
        assert_eq!(found(&wiki, query), [""; 0], "{query}");
    }
}

#[test]
fn a_word_is_found_however_it_is_put_together() {
    for (text, query) in [
        ("Set `maxRetryCount`.", "retry count"),
        ("Set `max_retry_count`.", "maxRetryCount"),
        ("Send an e-mail.", "email"),
        ("Send an email.", "e-mail"),
        ("Save it as UTF-8.", "utf8"),
        ("화장실은 2층에 있습니다", "화장실이 어디예요?"),
        ("Der Hafenmeister ist nicht da.", "Hafen"),
        ("Der Plan ist nicht neu.", "Fahrplan"),
    ] {
        let page = format!("# One\n\nFirst.\n\n## Two\n\n{text}");
        let wiki = Site::new(&[("a.md", &page), ("b.md", "Tea.")]).open();
        let hits = wiki.search(&Search::new(query)).unwrap();
        assert_eq!(
            (hits.len(), hits[0].passages[0].heading),
            (1, "Two"),
            "{query}"
        );
        assert!(!hits[0].is_weak(), "{query}");
    }
}

#[test]
fn c_is_not_c_sharp() {
    let wiki = Site::new(&[("a.md", "# C"), ("b.md", "# C#\n"), ("d.md", "# C++")]).open();
    for (query, page) in [("c", "a.md"), ("C#", "b.md"), ("c++", "d.md")] {
        assert_eq!(found(&wiki, query), [page]);
        assert_eq!(wiki.pages_about(query, false).next().unwrap().path(), page);
    }
}

fn lines<'a>(wiki: &'a Wiki, text: &str, regex: bool, case_sensitive: bool) -> Vec<(u32, &'a str)> {
    let mut grep = Grep::default();
    (grep.text, grep.regex, grep.case_sensitive) = (text.into(), regex, case_sensitive);
    wiki.grep(&grep)
        .unwrap()
        .iter()
        .map(|it| (it.line, it.text))
        .collect()
}

#[test]
fn every_mode_folds_case_and_accents() {
    let text = "# Menü\n\nCre\u{300}me bru\u{302}le\u{301}e\n\nIn der Straße\n\nplain creme\n";
    let wiki = Site::new(&[("a.md", text)]).open();
    let (dessert, street, plain) = (
        (3, text.lines().nth(2).unwrap()),
        (5, "In der Straße"),
        (7, "plain creme"),
    );
    for (query, regex, case_sensitive, expected) in [
        ("CRÈME", false, false, &[dessert, plain][..]),
        ("creme brulee", false, false, &[dessert]),
        ("STRASSE", false, false, &[street]),
        ("^crème.*ée$", true, false, &[dessert]),
        ("straß+e", true, false, &[street]),
        ("r [^ ]*[ß-ü]", true, false, &[street]),
        ("Crème", false, true, &[dessert]),
        ("Creme", false, true, &[]),
    ] {
        assert_eq!(
            lines(&wiki, query, regex, case_sensitive),
            expected,
            "{query}"
        );
    }
    for query in ["crème brûlée", "der strasse", "menu"] {
        let mut search = Search::new(query);
        search.mode = Mode::Literal;
        assert_eq!(wiki.search(&search).unwrap().len(), 1, "{query}");
    }
    let wide = Site::new(&[("a.md", "ﬁne，Ｗｉｄｅ")]).open();
    assert_eq!(lines(&wide, "fine，wide", false, false).len(), 1);
    assert_eq!(wiki.pages_about("MENU", false).count(), 1);
}

#[test]
fn a_tag_is_whole_and_includes_those_nested_in_it() {
    let text = "#नाश्ता, #cre\u{300}me। #🍵/green #drink/hot。 #12 #👍🏽";
    let wiki = Site::new(&[("a.md", text)]).open();
    let page = wiki.page(0).unwrap();
    assert_eq!(
        page.meta().tags,
        ["नाश्ता", "cre\u{300}me", "🍵/green", "drink/hot", "👍🏽"]
    );
    assert!(
        ["#Drink", "drink/hot", "🍵", "Crème", "creme"]
            .iter()
            .all(|it| page.has_tag(it))
    );
    assert!(
        !["drin", "hot", "drink/hot/tea"]
            .iter()
            .any(|it| page.has_tag(it))
    );
}

#[test]
fn a_repeated_word_counts_again() {
    let wiki = Site::new(&[("a.md", "tea"), ("b.md", "fog")]).open();
    assert_eq!(found(&wiki, "tea and fog"), ["a.md", "b.md"]);
    assert_eq!(
        found(&wiki, "tea and fog, fog and more fog"),
        ["b.md", "a.md"]
    );
}

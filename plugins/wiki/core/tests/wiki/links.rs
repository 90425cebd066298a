use pontoon_wiki_core::{
    Document, Layout, Limits, LinkForm, Names, ProblemKind, Resolution, Resolver, Step,
};

use crate::Site;

pub fn parse(text: &str) -> Document {
    Document::parse("notes/a.md", text, Layout::Generic, &Limits::default())
}

fn written(text: &str) -> Vec<&str> {
    parse(text)
        .links
        .into_iter()
        .map(|link| &text[link.target_range])
        .collect()
}

#[test]
fn every_form_reaches_the_page_and_knows_its_bytes() {
    let resolver = Resolver::new([Names::new("drinks/Tea.md", "drinks/Tea", "Tea", &[])]);
    let forms = [
        ("[[Tea#Brewing]]", "Tea"),
        ("[[Tea#^b1|x]]", "Tea"),
        ("![[Tea]]", "Tea"),
        ("[[Tea.md]]", "Tea.md"),
        ("[[drinks/Tea|a cup]]", "drinks/Tea"),
        ("[[../drinks/Tea]]", "../drinks/Tea"),
        ("| a | b |\n|--|--|\n| [[Tea\\|a cup]] | hot |", "Tea"),
        ("[tea](../drinks/Tea.md#brewing)", "../drinks/Tea.md"),
        (
            "[`a](b)` ![i](http://x/y)](<../drinks/Tea.md> \"t\")",
            "../drinks/Tea.md",
        ),
        ("[](/drinks/T%65a.md)", "/drinks/T%65a.md"),
        ("[tea][t]\n\n[t]: ../drinks/Tea.md 'x'", "../drinks/Tea.md"),
        (
            "\u{feff}---\r\n名: 茶\r\nrelated: [\"[[Tea]]\"]\r\n---\r\n",
            "Tea",
        ),
        ("---\nrelated: [[Tea]] # why\n---\n", "Tea"),
        ("---\nrelated:\n  - [[Tea|t]]\n---\n", "Tea"),
        (
            "---\nrelated: [../drinks/Tea.md]\n---\n",
            "../drinks/Tea.md",
        ),
        ("---\nrelated: tea\n---\n", "tea"),
        (
            "---\nrelated:\n- {slug: 'tea', relation: is_a}\n---\n",
            "tea",
        ),
        ("---\nsuperseded_by: \"tea\"\n---\n", "tea"),
        (
            "a <a title='>' HREF = '../drinks/T&#101;a.md#x'>b</a>",
            "../drinks/T&#101;a.md",
        ),
        (
            "<div>\n<iframe src=/drinks/Tea.md></iframe>\n</div>",
            "/drinks/Tea.md",
        ),
        ("[a cup]([[Tea]])", "Tea"),
    ];
    for (text, target) in forms {
        assert_eq!(written(text), [target], "{text}");
        let link = &parse(text).links[0];
        assert_eq!(
            resolver
                .resolve("notes/a.md", &link.target, link.form)
                .page(),
            Some(0),
            "{text}"
        );
    }
    assert_eq!(written("---\nrelated: [[A]], [[B]]\n---\n"), ["A", "B"]);
    let link = &parse("---\nrelated:\n- {slug: tea, relation: Is_A}\n---\n").links[0];
    assert_eq!(
        (link.line, link.field.as_deref(), link.relation.as_deref()),
        (3, Some("related"), Some("is_a"))
    );
}

#[test]
fn code_maths_and_web_links_are_not_links() {
    for text in [
        "```sh\n[[ -d cups ]]\n```",
        "~~~\n```\n[[a]]\n~~~",
        "    [[ -d cups ]]",
        "`[[1, 2]]`",
        "$$\n[[1, 2]]\n$$",
        "$$\nx\n\n[[1, 2]]\n$$",
        "[[Paper]](https://example.org/p)",
        "[[3]](https://example.org/q)",
        "\\[[a]]",
        r"$[[x]]$ and $R[[x]]$ and $k \to [[abc]]$ and $a + [[one]]$",
        "($5), and $f[a](b)$",
        "`<a href=\"a.md\">` <a href=\"https://example.org/a.md\"> <a href=\"#a\"> <a href=\"{{ a }}\">",
        "<a data-href=\"a.md\" title='href=\"a.md\"'> href=\"a.md\"",
        "<script>\nx = '<a href=\"a.md\">'\n</script>",
        "<div><pre>\n[a](a.md)\n</pre></div>",
        "[a](((64f0-aa)))",
        "[[#here]] [x](#here)",
    ] {
        assert_eq!(written(text), [""; 0], "{text}");
    }
    assert_eq!(
        parse("a\n[[Green\nTea]]").problems[0].kind,
        ProblemKind::SplitLink
    );
}

#[test]
fn a_heading_keeps_its_prices() {
    assert_eq!(
        parse("# From $5-$10, by $x$").meta.title,
        "From $5-$10, by x"
    );
}

#[test]
fn links_in_comments_are_kept_but_marked() {
    let links =
        parse("%% [[a]] %% [[b]] `%%` [[c]] `%%`\n\n<!-- [[d]]\n[e](e.md) -->\n[[f]]").links;
    let marks: Vec<_> = links
        .iter()
        .map(|link| (&*link.target, link.commented))
        .collect();
    assert_eq!(
        marks,
        [
            ("a", true),
            ("b", false),
            ("c", false),
            ("d", true),
            ("e.md", true),
            ("f", false)
        ]
    );
}

#[test]
fn only_markdown_links_are_percent_decoded() {
    let links = parse("[tea](Green%20Tea.md) [[Green%20Tea]]").links;
    assert_eq!(
        (&*links[0].target, &*links[1].target),
        ("Green Tea.md", "Green%20Tea")
    );
}

#[test]
fn the_first_rule_that_matches_decides() {
    let mut files = vec![("x.md", "---\ntitle: Oolong\naliases: [Wu Long]\n---\n")];
    let names = [
        "kettle.v2.md",
        "pot.md",
        "tea-pot.md",
        "Cre\u{300}me.md",
        "Café.md",
        "Green Tea.md",
        "black-tea.md",
        "en/tea.md",
        "ru/tea.md",
        "img/cup.png",
    ];
    files.extend(names.map(|path| (path, "")));
    let wiki = Site::new(&files).open();
    let resolve = |from, target| wiki.resolver().resolve(from, target, LinkForm::Wikilink);
    for (from, target, expected) in [
        ("x.md", "kettle.v2", ("kettle.v2.md", Step::Stem, false)),
        ("x.md", "pot", ("pot.md", Step::Stem, false)),
        ("x.md", "Crème", ("Cre\u{300}me.md", Step::Stem, false)),
        ("x.md", "Cafe\u{301}", ("Café.md", Step::Stem, false)),
        (
            "x.md",
            "green tea",
            ("Green Tea.md", Step::StemIgnoringCase, false),
        ),
        ("x.md", "Oolong", ("x.md", Step::Title, false)),
        ("x.md", "wu long", ("x.md", Step::Title, false)),
        (
            "x.md",
            "Black Tea",
            ("black-tea.md", Step::LooseStem, false),
        ),
        ("x.md", "ru/tea", ("ru/tea.md", Step::Path, false)),
        ("ru/a.md", "tea", ("ru/tea.md", Step::Stem, false)),
        ("x.md", "tea", ("en/tea.md", Step::Stem, true)),
    ] {
        let Resolution::Page {
            index,
            step,
            ambiguous,
            ..
        } = resolve(from, target)
        else {
            panic!("{target}")
        };
        assert_eq!(
            (wiki.page(index).unwrap().path(), step, ambiguous),
            expected
        );
    }
    assert_eq!(resolve("x.md", "Matcha"), Resolution::Missing);
    assert_eq!(
        resolve("en/tea.md", "../../sources/pot.md"),
        Resolution::Outside
    );
    assert_eq!(
        resolve("x.md", "cup.png"),
        Resolution::Attachment(Some("img/cup.png".into()))
    );
    assert_eq!(resolve("x.md", "lost.pdf"), Resolution::Attachment(None));
}

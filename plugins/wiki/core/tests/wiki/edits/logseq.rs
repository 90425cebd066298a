//! Logseq's outlines, tags, properties and namespaces.

use pontoon_wiki_core::{NodeKind, Rules};
use proptest::prelude::*;

use super::*;
use crate::properties::seeded;

fn graph(page: &str, text: &str) -> Site {
    Site::new(&[
        (
            "logseq/config.edn",
            "{;; :property/separated-by-commas #{:note}\n :property/separated-by-commas #{:kind :with}}",
        ),
        (&format!("pages/{page}.md"), "- A drink\n"),
        ("pages/Menu.md", text),
    ])
}

fn after(page: &str, edit: Edit, text: &str) -> String {
    let site = graph(page, text);
    site.edit(edit);
    site.read("pages/Menu.md")
}

#[test]
fn every_form_follows_a_rename() {
    for text in [
        "## Morning\n\t- [[Tea]]\n\t\t- [t](Tea.md)\n",
        "## Morning\r\ncollapsed:: true\r\n\r\n\t\t\t- [[Tea]]\r\n",
        "\t- [[Tea]]\n-\n\t\t- [[Tea]]\n\n\t\t      [[Tea]]",
        "- Top\n\t- ```sh\n\t  ls\n\t  ```\n\t- [[Tea]]\n",
        "- ```\n  never closed\n- [[Tea]]\n- ```\n  x\n  ```\n- [[Tea]]",
        "- a `tick\n- [[Tea]] and a `tick",
        "- #Tea #[[Tea]], (#Tea) **#Tea** #Tea. #Tea's\n#Tea",
        "\u{feff}tags:: Tea, Hot\n\n- a\n  Tags:: Hot,Tea, [[Tea]], #Tea\n- tags:: Tea",
        "type:: [[Tea]]\nkind:: Hot, Tea\nalias:: Tea\n- a\n  with:: Tea\n  on:: #Tea",
        "---\ntags: Hot, Tea\n---\n",
        "---\ntags: [Hot, \"Tea\"]\n---\n",
        "- {{embed [[Tea]]}} {{query (and [[Tea]] #Tea)}} [a cup]([[Tea]])",
    ] {
        assert_eq!(
            after("Tea", rename("Tea", "Chai"), text),
            text.replace("Tea", "Chai")
        );
    }
}

#[test]
fn code_and_other_names_stay() {
    for text in [
        "- a\n\t- ```\n\t  [[Tea]] #Tea\n\t  - [[Tea]]\n\t  tags:: Tea\n\t  kind:: Tea\n\t  ```\n",
        "## a\n\t- b\n\t  #+BEGIN_SRC sh\n\t  [[Tea]]\n\t  #+END_SRC\n",
        "- `#Tea` #Teapot #Tea-pot #Tea/green #Tea++ a#Tea https://example.org/#Tea [a](#Tea) [[Tea# notes]]",
        "tags:: \"Tea, Hot\"\nnote:: Tea\n- a\n  tags:: Green Tea, Tea pot",
    ] {
        assert_eq!(after("Tea", rename("Tea", "Chai"), text), text);
    }
}

#[test]
fn a_new_name_is_written_as_logseq_reads_it() {
    let text = "tags:: Tea\nkind:: Tea\n- #Tea #[[Tea]] [[Tea]] [a]([[Tea]])";
    for (name, expected) in [
        (
            "Sen cha",
            "tags:: Sen cha\nkind:: Sen cha\n- #[[Sen cha]] #[[Sen cha]] [[Sen cha]] [a]([[Sen cha]])",
        ),
        (
            "a,b",
            "tags:: [[a,b]]\nkind:: [[a,b]]\n- #[[a,b]] #[[a,b]] [[a,b]] [a]([[a,b]])",
        ),
        ("hot/Tea", &text.replace("Tea", "hot/Tea")),
        ("hot___Tea", &text.replace("Tea", "hot/Tea")),
    ] {
        assert_eq!(after("Tea", rename("Tea", name), text), expected);
    }
    let text = "tags:: hot/Tea\n- [[hot/Tea]] #hot/Tea [t](hot___Tea.md)";
    assert_eq!(
        after("hot___Tea", rename("hot___Tea", "hot___Chai"), text),
        text.replace("Tea", "Chai")
    );
    assert_eq!(
        after("hot%2FTea", rename("hot%2FTea", "Chai"), "- [[hot/Tea]]"),
        "- [[Chai]]"
    );
    assert!(after("hot___Tea", link("Menu", "hot___Tea", None), "- a\n").contains("[[hot/Tea]]"));
}

#[test]
fn a_title_that_repeats_the_name_follows_it_and_a_namespace_is_reported() {
    let site = graph("Tea___Green", "- [[Tea]] [[Tea/Green]]");
    site.write("pages/Tea.md", "title:: Tea\nalias:: Cha\n- A drink\n");
    assert_eq!(site.warned(rename("Tea", "Chai")), ["pages/Tea___Green.md"]);
    assert_eq!(
        site.read("pages/Chai.md"),
        "title:: Chai\nalias:: Cha\n- A drink\n"
    );
    assert_eq!(site.read("pages/Menu.md"), "- [[Chai]] [[Tea/Green]]");
}

#[test]
fn tags_outlive_their_page_and_go_with_their_edge() {
    let text = "tags:: Hot, Tea\n- #Tea #[[Tea]] [a cup]([[Tea]])\n  tags:: [[Tea]], Hot\n";
    let site = graph("Tea", text);
    assert_eq!(
        site.warned(delete("Tea", Dangling::Strikethrough)),
        ["pages/Menu.md"]
    );
    assert_eq!(
        site.read("pages/Menu.md"),
        text.replace("[a cup]([[Tea]])", "~~a cup~~")
    );
    assert_eq!(
        after("Tea", unlink("Menu", "Tea"), text),
        "tags:: Hot\n- Tea Tea a cup\n  tags:: Hot\n"
    );
}

#[test]
fn a_tag_is_an_edge_if_it_has_a_page_and_no_fault_if_not() {
    let wiki = graph("Tea", "## Morning\n\t- ## Noon\n\t  id:: 1\n\t- #Tea #Milk").open();
    let menu = wiki.find("Menu").unwrap();
    assert_eq!(wiki.find("Tea").unwrap().backlinks(true).len(), 1);
    let headings = menu
        .headings()
        .iter()
        .map(|it| &menu.text()[it.range.clone()]);
    assert_eq!(Vec::from_iter(headings), ["## Morning\n", "## Noon\n"]);
    assert!(
        wiki.graph(true)
            .nodes
            .iter()
            .all(|it| it.kind != NodeKind::Placeholder)
    );
    assert!(
        wiki.validate(&Rules::default())
            .iter()
            .all(|it| it.code != "missing-page")
    );
}

proptest! {
    #![proptest_config(seeded(24))]

    /// `@` stands for a name that must follow the rename, and `Tea` for one that must not.
    #[test]
    fn an_outline_of_any_shape_keeps_its_links_and_its_code(
        blocks in prop::collection::vec((0..5_usize, prop::sample::select(vec![
            "[[@]]", "#@", "## [[@]]", "", "a\ntags:: b, @", "[l]([[@]])", "($5), [[@]] ($3)", "`[[Tea]]`",
            "```\n[[Tea]]\n- #Tea\n```\n[[@]]", "#+BEGIN_SRC\n[[Tea]]\n#+END_SRC", "> [[@]]", "a ` b", "<a href=\"@.md\">l</a>",
        ])), 1..25),
        indent in prop::sample::select(vec!["\t", "  ", "    "]),
        newline in prop::sample::select(vec!["\n", "\r\n"]),
    ) {
        let block = |&(depth, words): &(usize, &str)| {
            let indent = indent.repeat(depth);
            format!("{indent}- {}\n", words.replace('\n', &format!("\n{indent}  ")))
        };
        let text = format!("## Day\n{}", String::from_iter(blocks.iter().map(block))).replace('\n', newline);
        prop_assert_eq!(after("Tea", rename("Tea", "Chai"), &text.replace('@', "Tea")), text.replace('@', "Chai"));
    }
}

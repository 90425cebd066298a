use super::{CHINESE, ENGLISH, translated};
use crate::plan::outline::Language::{Chinese, English};
use crate::plan::outline::{Field, Outline, Setter};

#[test]
fn a_plan_of_37_nodes_and_8_tables_survives_byte_for_byte() {
    for plan in [ENGLISH, CHINESE] {
        for text in [
            plan.to_owned(),
            plan.trim_end().to_owned(),
            format!("\u{feff}{}", plan.replace('\n', "\r\n")),
        ] {
            let outline = Outline::parse(&text);
            assert_eq!((outline.nodes(), outline.tables()), (37, 8));
            assert_eq!(outline.violations(true), []);
            assert_eq!(outline.to_string(), text);
        }
    }
}

#[test]
fn a_plan_translated_there_and_back_is_the_same() {
    for (plan, own, other) in [(ENGLISH, English, Chinese), (CHINESE, Chinese, English)] {
        let there = translated(plan, other);
        assert_eq!(there.matches(other.table()).count(), 8);
        assert!(!there.contains(own.setter(Setter::Parent)));
        assert_eq!(Outline::parse(&there).violations(true), []);
        assert_eq!(translated(&there, own), plan);
    }
}

#[test]
fn references_are_found_throughout_a_plan() {
    assert_eq!(Outline::parse(ENGLISH).references(), [""; 0]);
    let expected = ["茶馆经营", "绿茶", "concepts/冲泡水温", "紫砂壶"];
    assert_eq!(Outline::parse(CHINESE).references(), expected);
}

#[test]
fn headings_make_a_tree_with_typed_fields() {
    let text = "# A #\n> 目标：g\n> 考核：old\n> 考核项｜[[a|b]]｜20｜子上报\n## C#\n### D\n## E\n";
    let outline = Outline::parse(text);
    let shape = outline.walk().map(|it| (&*it.title, it.children.len()));
    assert_eq!(
        Vec::from_iter(shape),
        [("A", 2), ("C#", 1), ("D", 0), ("E", 0)]
    );

    let root = &outline.roots[0];
    assert_eq!(Vec::from_iter(root.field(Field::Goal)), [(2, "g")]);
    assert_eq!(Vec::from_iter(root.field(Field::Legacy)), [(3, "old")]);
    let item = root.items().next().unwrap().1.unwrap();
    assert_eq!((&*item.criterion, &*item.points), ("[[a|b]]", "20"));
    assert_eq!(item.setter, Setter::Children);
    assert_eq!(outline.tables(), 0);
}

#[test]
fn what_only_looks_like_a_heading_or_a_marker_is_left_alone() {
    for before in [
        "---\n# comment\n> Goal: x\n---\n",
        "> Goal: x\n",
        "---\n",
        "````md\n```\n# B\n```\n````\n",
        "- ```\n  # B\n  ```\n",
        "```inline``` code\n",
        "> ```\n> never closed\n",
        "<!--\n# B\n-->\n",
        "#tag\n    # indented\n####### seven\n",
    ] {
        let after =
            "~~~\n> Goal: x\n~~~\n> Risk: x\n> Goals: x\n> Criterion: x\n> > Goal: x\nGoal: x";
        let text = format!("{before}# A\n{after}");
        assert_eq!(Outline::parse(&text).nodes(), 1, "{text}");
        assert_eq!(translated(&text, Chinese), text);
    }
}

#[test]
fn translation_puts_harmless_slips_right() {
    for (written, chinese, english) in [
        (">目标: a：b", "> 目标：a：b", "> Goal: a：b"),
        ("> **GOAL:** **a**  ", "> 目标：**a**  ", "> Goal: **a**  "),
        (" > - __Role__ : a", "> 角色：a", "> Role: a"),
        ("> **配額：1 天**", "> 配额：1 天", "> Quota: 1 天"),
        (
            "> 考核｜**总分 100** (a)",
            "> 考核｜总分 100 (a)",
            "> Assessment | Total 100 (a)",
        ),
        ("> 协商｜a", "> 协商：a", "> Negotiation: a"),
        (
            "> 考核: 总分 100 为满",
            "> 考核：总分 100 为满",
            "> Assessment: 总分 100 为满",
        ),
        ("> assessment: 100", "> 考核：100", "> Assessment: 100"),
        (
            "> 考核 | 总分：100",
            "> 考核｜总分 100",
            "> Assessment | Total 100",
        ),
        (
            "> Assessment: **total 90**",
            "> 考核｜总分 90",
            "> Assessment | Total 90",
        ),
        (
            "> **考核｜100** ",
            "> 考核｜总分 100 ",
            "> Assessment | Total 100 ",
        ),
        (
            "> criterion: a|b |20| **Parent** |",
            "> 考核项｜a|b｜20｜父层定",
            "> Criterion | a|b | 20 | set by parent",
        ),
        (
            "> 考核项|a|20|子上报",
            "> 考核项｜a｜20｜子上报",
            "> Criterion | a | 20 | proposed by children",
        ),
        (
            "> 考核项|a|20|boss",
            "> 考核项｜a|20|boss",
            "> Criterion | a|20|boss",
        ),
    ] {
        let plan = |line| format!("# A\r\n{line}\r\n");
        assert_eq!(Outline::parse(&plan(written)).to_string(), plan(written));
        assert_eq!(translated(&plan(written), Chinese), plan(chinese));
        assert_eq!(translated(&plan(written), English), plan(english));
    }
}

#[test]
fn violations_count_lines_from_the_top_of_the_file() {
    let found = Outline::parse("\u{feff}---\r\ntitle: A\r\n---\r\n# A\r\n").violations(false);
    let expected = "C3.missing at line 4 (\"A\"): Every heading is a node";
    assert!(found[0].to_string().starts_with(expected), "{found:?}");
}

use super::{CHINESE, ENGLISH, translated};
use crate::plan::outline::{Language, Outline};

const PLAN: &str = "\
# Root
> Goal: all
> Role: lead
> Quota: 0.3 days; $1,000
> Assessment | Total 100
> Criterion | Speed | 60 | set by parent
> Criterion | Care | 40 | proposed by children
> Negotiation: agreed
## One
> Goal: first
> Role: maker
> Quota: 0.1 day; $1,000
## Two
> Goal: second
> Role: checker
> Quota: 0.2 days
";

fn edited(old: &str, new: &str) -> String {
    assert_eq!(PLAN.matches(old).count(), 1, "{old}");
    PLAN.replace(old, new)
}

fn with_table(table: &str) -> String {
    let (start, end) = (PLAN.find("> Assessment"), PLAN.find("> Negotiation"));
    edited(&PLAN[start.unwrap()..end.unwrap()], table)
}

fn rules(text: &str, log: bool) -> Vec<&'static str> {
    let found = Outline::parse(text).violations(log);
    found.iter().map(|it| it.rule).collect()
}

/// Expects this violation and no other, under either language's markers.
#[track_caller]
fn breaks(text: &str, rule: &str, line: usize, says: &str) {
    let found = Outline::parse(text).violations(false);
    assert_eq!(rules(text, false), [rule], "{found:#?}");
    assert_eq!(found[0].line, line);
    assert!(found[0].message.contains(says), "{}", found[0]);
    assert_eq!(rules(&translated(text, Language::Chinese), false), [rule]);
}

#[test]
fn harmless_variations_are_valid() {
    for text in [
        PLAN.to_owned(),
        edited("| 60 |", "| **６０** 分 |"),
        edited("| 40 |", "| 40.0 Points |"),
        edited("Total 100", "Total 100 points"),
        edited("proposed by children", "set by parent"),
        edited("> Role: maker", "\nProse.\n\n> Risk: rain\n> 角色：maker"),
        edited("0.2 days", "0.2 days; 0 vans"),
    ] {
        assert_eq!(rules(&text, true), [""; 0], "{text}");
    }
}

#[test]
fn a_plan_has_one_root() {
    breaks("", "C1.root", 1, "no heading");
    breaks(&format!("```\n{PLAN}```"), "C1.root", 1, "code fence");
    breaks(&PLAN.replace("# ", "## "), "C1.root", 1, "level 2");
    breaks(&PLAN.repeat(2), "C1.root", 17, "another root");
}

#[test]
fn a_level_is_not_skipped() {
    breaks(&edited("## One", "#### One"), "C2.level", 9, "with `## `");
}

#[test]
fn a_node_has_one_goal_role_and_quota() {
    breaks(
        &edited("> Goal: first\n", ""),
        "C3.missing",
        9,
        "`> Goal: …`",
    );
    breaks(&edited("maker", ""), "C3.missing", 9, "`> Role: …`");
    breaks(
        &edited("> Quota: 0.2 days\n", ""),
        "C3.missing",
        13,
        "`> Quota: …`",
    );
    breaks(
        &format!("{PLAN}> Quota: 1 day"),
        "C3.repeated",
        17,
        "at line 16",
    );
}

#[test]
fn children_share_out_their_parents_quota_exactly() {
    breaks(
        &edited("0.2 days", "a while"),
        "C4.syntax",
        16,
        "\"a while\"",
    );
    let sum = "0.35 days (\"One\" 0.1 + \"Two\" 0.25). Take 0.05 days from";
    breaks(&edited("0.2 days", "0.25 days"), "C4.sum", 4, sum);
    breaks(
        &edited("day; $1,000", "day; $999.99"),
        "C4.sum",
        4,
        "$0.01 more",
    );
    breaks(
        &edited("0.2 days", "0.2 days; 1 van"),
        "C4.sum",
        4,
        "same units",
    );
}

#[test]
fn a_proposed_item_needs_a_note() {
    breaks(
        &edited("> Negotiation: agreed\n", ""),
        "C5.note",
        1,
        "`> Negotiation: …`",
    );
    breaks(
        &edited("agreed", ""),
        "C5.note",
        1,
        "`proposed by children`",
    );
}

#[test]
fn logging_needs_a_note_on_every_parent() {
    let text = edited(
        "proposed by children\n> Negotiation: agreed",
        "set by parent",
    );
    assert_eq!(rules(&text, false), [""; 0]);
    assert_eq!(rules(&text, true), ["C5.note"]);
}

#[test]
fn a_parent_has_one_table_and_a_leaf_none() {
    let opening = "> Assessment | Total 100\n";
    breaks(
        &with_table(""),
        "C6.missing",
        1,
        "`> Assessment | Total 100`",
    );
    breaks(&edited(opening, ""), "C6.missing", 5, "no opening line");
    breaks(
        &edited(opening, &opening.repeat(2)),
        "C6.repeated",
        6,
        "at line 5",
    );
    breaks(&format!("{PLAN}{opening}"), "C6.leaf", 17, "Remove");
}

#[test]
fn a_table_totals_100() {
    breaks(
        &edited("Total 100", "Total 90"),
        "C6.total",
        5,
        "total of 90",
    );
    breaks(
        &edited("| 60 |", "| 55 |"),
        "C6.total",
        5,
        "95 (55 + 40), not 100. Raise them by 5",
    );
    breaks(
        &edited("| 60 |", "| 60.5 |"),
        "C6.total",
        5,
        "Lower them by 0.5",
    );
    breaks(
        &with_table("> Assessment | Total 100\n"),
        "C6.total",
        5,
        "no items",
    );
}

#[test]
fn an_item_has_a_criterion_points_and_a_setter() {
    for points in ["many", "0", "-60", "50-60"] {
        breaks(&edited("60", points), "C6.item", 6, points);
    }
    breaks(&edited(" | set by parent", ""), "C6.item", 6, "a setter");
    breaks(
        &edited("set by parent", "boss"),
        "C6.item",
        6,
        "set by parent",
    );
    breaks(&edited("Speed", ""), "C6.item", 6, "a criterion");
}

#[test]
fn a_one_line_assessment_is_allowed_but_is_no_table() {
    let line = "> Assessment: done by spring\n";
    assert_eq!(rules(&format!("{PLAN}{line}"), true), [""; 0]);
    assert_eq!(
        rules(&edited("## One", &format!("{line}## One")), true),
        [""; 0]
    );
    breaks(&with_table(line), "C6.missing", 5, "Replace it");
}

#[test]
fn messages_quote_the_markers_of_the_plan() {
    let chinese = translated(&with_table(""), Language::Chinese);
    breaks(&chinese, "C6.missing", 1, "`> 考核项｜…｜20｜父层定`");

    let mut bare = Outline::parse("# Root");
    bare.translate(Language::Chinese);
    assert!(bare.violations(false)[0].message.contains("`> 目标：…`"));
}

#[test]
fn a_large_plan_misses_any_marker_that_is_taken_out() {
    for plan in [ENGLISH, CHINESE] {
        let outline = Outline::parse(plan);
        for (number, entry) in outline.walk().flat_map(|node| node.entries()) {
            let mut lines: Vec<_> = plan.lines().collect();
            lines.remove(number - 1);
            assert_eq!(rules(&lines.join("\n"), true).len(), 1, "{entry:?}");
        }
    }
}

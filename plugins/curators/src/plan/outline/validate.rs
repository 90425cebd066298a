//! The rules of a plan. A message is all that a model has to go on, so each says how to mend the
//! fault, and a fault is not reported again through its consequences.

use std::fmt::{self, Display, Formatter};

use serde::Serialize;

use super::number::{Number, narrow};
use super::quota::{Quota, Unit};
use super::{Field, Language, Node, Outline, Setter};

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub(crate) struct Violation {
    /// A stable code, such as `C6.total`.
    pub(crate) rule: &'static str,
    /// Counted from 1 at the top of the file.
    pub(crate) line: usize,
    /// The heading's text, which is empty for a plan without headings.
    pub(crate) node: String,
    pub(crate) message: String,
}

impl Display for Violation {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{} at line {}", self.rule, self.line)?;
        if !self.node.is_empty() {
            write!(f, " (\"{}\")", self.node)?;
        }
        write!(f, ": {}", self.message)
    }
}

impl Outline {
    /// Every breach of the rules, by line. `log_negotiation` asks every parent for a note.
    pub(crate) fn violations(&self, log_negotiation: bool) -> Vec<Violation> {
        let mut check = Check {
            language: self.language,
            found: Vec::new(),
        };
        check.root(&self.roots);
        for node in self.walk() {
            check.fields(node);
            check.quota(node);
            if node.children.is_empty() {
                check.leaf(node);
            } else {
                check.levels(node);
                check.shares(node);
                check.negotiation(node, log_negotiation);
                check.table(node);
            }
        }
        check.found.sort_by_key(|it| it.line);
        check.found
    }
}

struct Check {
    language: Language,
    found: Vec<Violation>,
}

impl Check {
    fn report(&mut self, rule: &'static str, line: usize, node: &Node, message: String) {
        self.found.push(Violation {
            rule,
            line,
            node: node.title.clone(),
            message,
        });
    }

    fn root(&mut self, roots: &[Node]) {
        let Some((first, others)) = roots.split_first() else {
            self.found.push(Violation {
                rule: "C1.root",
                line: 1,
                node: String::new(),
                message: "The plan has no heading. Begin it with one `# ` heading for the whole goal, outside any code fence.".to_owned(),
            });
            return;
        };
        if first.level != 1 {
            let message = format!(
                "The first heading has level {}. Begin the plan with one `# ` heading for the whole goal.",
                first.level
            );
            self.report("C1.root", first.heading.number, first, message);
        }
        for node in others.iter().filter(|it| first.level == 1 && it.level == 1) {
            let message = format!(
                "This is another root. Only \"{}\" may have a single `#`: move this heading and those under it down a level, or remove it.",
                first.title
            );
            self.report("C1.root", node.heading.number, node, message);
        }
    }

    fn levels(&mut self, parent: &Node) {
        for child in parent
            .children
            .iter()
            .filter(|it| it.level > parent.level + 1)
        {
            let message = format!(
                "The heading skips a level: it has level {} under \"{}\", which has level {}. Begin it with `{} `.",
                child.level,
                parent.title,
                parent.level,
                "#".repeat(parent.level + 1)
            );
            self.report("C2.level", child.heading.number, child, message);
        }
    }

    fn fields(&mut self, node: &Node) {
        let mut missing = Vec::new();
        for field in [Field::Goal, Field::Role, Field::Quota] {
            let shape = format!("`{}…`", self.language.field(field));
            let mut lines = node.field(field).map(|(line, _)| line);
            match (lines.next(), lines.next()) {
                (None, _) => missing.push(shape),
                (Some(first), Some(second)) => {
                    let message = format!(
                        "The node already has {shape} at line {first}. Keep one. If this one is another node's, give that node a heading: one to six `#`, then a space."
                    );
                    self.report("C3.repeated", second, node, message);
                }
                _ => {}
            }
        }
        if !missing.is_empty() {
            let message = format!(
                "Every heading is a node, and needs a goal, a role and a quota. Add and fill in under this one, each on a line of its own: {}.",
                missing.join(", ")
            );
            self.report("C3.missing", node.heading.number, node, message);
        }
    }

    fn quota(&mut self, node: &Node) {
        for (line, text) in node.field(Field::Quota) {
            if Quota::read(text).is_none() {
                let message = format!(
                    "The quota \"{text}\" cannot be added up. Give one exact number in digits for each unit, with no ranges and with any remark in parentheses, as in `{}{}`.",
                    self.language.field(Field::Quota),
                    self.language.pick("40 hours; $1,200", "40 小时；1200 元")
                );
                self.report("C4.syntax", line, node, message);
            }
        }
    }

    fn shares(&mut self, parent: &Node) {
        let shares = parent.children.iter().map(|it| Some(quota_of(it)?.1));
        let shares: Option<Vec<_>> = shares.collect();
        let (Some((line, whole)), Some(shares)) = (quota_of(parent), shares) else {
            return;
        };
        let mut units: Vec<&Unit> = Vec::new();
        for unit in whole.units().chain(shares.iter().flat_map(Quota::units)) {
            if !units.contains(&unit) {
                units.push(unit);
            }
        }
        for unit in units {
            let (wanted, sum) = (whole.of(unit), shares.iter().map(|it| it.of(unit)).sum());
            if wanted == sum {
                continue;
            }
            let terms: Vec<_> = std::iter::zip(&parent.children, &shares)
                .map(|(child, share)| format!("\"{}\" {}", child.title, share.of(unit)))
                .collect();
            let mend = if wanted == Number::ZERO || sum == Number::ZERO {
                "Use the same units in the parent and its children; none is converted".to_owned()
            } else if sum < wanted {
                format!("Give the children {} more", unit.show(sum.distance(wanted)))
            } else {
                format!("Take {} from the children", unit.show(sum.distance(wanted)))
            };
            let message = format!(
                "`{}` gives this node {}, but its children's add up to {} ({}). {mend}.",
                self.language.field(Field::Quota).trim_end(),
                unit.show(wanted),
                unit.show(sum),
                terms.join(" + ")
            );
            self.report("C4.sum", line, parent, message);
        }
    }

    fn negotiation(&mut self, parent: &Node, always: bool) {
        if parent.field(Field::Negotiation).next().is_some() {
            return;
        }
        let mut items = parent.items().filter_map(|(_, item)| item);
        let reason = if items.any(|it| it.setter == Setter::Children) {
            let setter = self.language.setter(Setter::Children);
            format!("The table has an item marked `{setter}`, but the node has no negotiation note")
        } else if always {
            "Every node with children must log its negotiation, and this one does not".to_owned()
        } else {
            return;
        };
        let message = format!(
            "{reason}. Add `{}…` under its table, saying what the children asked for and what was agreed.",
            self.language.field(Field::Negotiation)
        );
        self.report("C5.note", parent.heading.number, parent, message);
    }

    fn leaf(&mut self, node: &Node) {
        let totals = node.totals().map(|(line, _)| line);
        if let Some(line) = totals.chain(node.items().map(|(line, _)| line)).min() {
            let message = format!(
                "A table scores a node's children, and this node has none. Remove its `{}…` and `{}…` lines, or give it children.",
                self.language.table(),
                self.language.item()
            );
            self.report("C6.leaf", line, node, message);
        }
    }

    fn table(&mut self, parent: &Node) {
        let opening = format!("`{}100`", self.language.table());
        let mut totals = parent.totals();
        let Some((line, declared)) = totals.next() else {
            return self.missing_table(parent, &opening);
        };
        if let Some((second, _)) = totals.next() {
            let message = format!(
                "The node already has a table at line {line}, and one table scores all its children. Keep one {opening}, with items that add up to 100."
            );
            return self.report("C6.repeated", second, parent, message);
        }
        if points(declared) != Some(Number::HUNDRED) {
            let message = format!("The table declares a total of {declared}. Write {opening}.");
            self.report("C6.total", line, parent, message);
        }
        let Some(scores) = self.scores(parent) else {
            return;
        };
        let sum: Number = scores.iter().copied().sum();
        if scores.is_empty() {
            let message = format!("The table has no items. Add {}.", self.item_shape());
            self.report("C6.total", line, parent, message);
        } else if sum != Number::HUNDRED {
            let terms: Vec<_> = scores.iter().map(Number::to_string).collect();
            let message = format!(
                "The points add up to {sum} ({}), not 100. {} them by {} in all, in the `{}…` lines.",
                terms.join(" + "),
                if sum < Number::HUNDRED {
                    "Raise"
                } else {
                    "Lower"
                },
                sum.distance(Number::HUNDRED),
                self.language.item()
            );
            self.report("C6.total", line, parent, message);
        }
    }

    fn missing_table(&mut self, parent: &Node, opening: &str) {
        let shape = self.item_shape();
        let (line, message) = if let Some((line, _)) = parent.items().next() {
            let message = format!("The table has no opening line. Put {opening} above its items.");
            (line, message)
        } else if let Some((line, _)) = parent.field(Field::Legacy).next() {
            let message = format!(
                "The one-line `{}…` gives no points to score the children by. Replace it with {opening}, then {shape}.",
                self.language.field(Field::Legacy)
            );
            (line, message)
        } else {
            let message = format!(
                "The node has children but no table to score them. Before its first child, add {opening}, then {shape}."
            );
            (parent.heading.number, message)
        };
        self.report("C6.missing", line, parent, message);
    }

    /// The points of each item, unless one is faulty and has been reported.
    fn scores(&mut self, parent: &Node) -> Option<Vec<Number>> {
        let mut scores = Vec::new();
        for (line, item) in parent.items() {
            let score = item.and_then(|it| points(&it.points));
            if score.is_none() {
                let message = match item {
                    Some(item) => format!(
                        "The item's points are \"{}\". Write one number above 0.",
                        item.points
                    ),
                    None => format!(
                        "The item needs a criterion, points and a setter, in that order. A table has {}.",
                        self.item_shape()
                    ),
                };
                self.report("C6.item", line, parent, message);
            }
            scores.push(score);
        }
        scores.into_iter().collect()
    }

    fn item_shape(&self) -> String {
        format!(
            "lines such as `{}…{bar}20{bar}{}`, each ending in that setter or `{}`, with points that add up to 100",
            self.language.item(),
            self.language.setter(Setter::Parent),
            self.language.setter(Setter::Children),
            bar = self.language.bar()
        )
    }
}

/// A node's quota and its line, if it has exactly one and that can be read.
fn quota_of(node: &Node) -> Option<(usize, Quota)> {
    let mut quotas = node.field(Field::Quota);
    match (quotas.next(), quotas.next()) {
        (Some((line, text)), None) => Some((line, Quota::read(text)?)),
        _ => None,
    }
}

fn points(text: &str) -> Option<Number> {
    let text = narrow(text).to_lowercase();
    let (number, unit) = Number::read(text.trim())?;
    let plain = matches!(
        unit.trim(),
        "" | "%" | "分" | "point" | "points" | "pt" | "pts"
    );
    (plain && number > Number::ZERO).then_some(number)
}

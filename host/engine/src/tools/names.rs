//! Gives each tool and prompt a name of its own, which it keeps when other adapters arrive.

use std::collections::{BTreeMap, HashMap};
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;
use std::sync::Mutex;

use serde::{Deserialize, Serialize};

use crate::{Environment, lock};

const FILE: &str = "tool-names.json";

/// A tool or a prompt that needs a name.
pub(super) struct Wanted<'a> {
    pub group: &'a str,
    /// What its adapter calls it.
    pub name: &'a str,
    /// The operator's own prefix for that adapter.
    pub prefix: Option<&'a str>,
    pub is_built_in: bool,
}

/// By the name that callers use: the adapter that holds it, and what that calls it.
type Holders = BTreeMap<String, (String, String)>;

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
struct Record {
    tools: Holders,
    prompts: Holders,
    /// The adapters that have resources, in the order in which they came.
    providers: Vec<String>,
}

/// The names given so far. They are in the data folder, for later runs and for other processes.
/// Where that cannot be written, they last as long as this one.
#[derive(Default)]
pub(crate) struct NameRegistry(Mutex<Record>);

impl NameRegistry {
    /// The group that last had a tool of this name.
    pub(super) fn owner(&self, environment: &Environment, name: &str) -> Option<String> {
        let mut record = lock(&self.0);
        if record.tools.is_empty() {
            *record = read(&environment.data_dir.join(FILE)).unwrap_or_default();
        }
        record.tools.get(name).map(|(group, _)| group.clone())
    }

    /// Names for these tools and these prompts, and all adapters that have had resources in their
    /// order of arrival. Unless `is_kept`, no record is read or made.
    pub(super) fn assign(
        &self,
        environment: &Environment,
        is_kept: bool,
        [tools, prompts]: [&[Wanted<'_>]; 2],
        providers: &[&str],
        is_present: &dyn Fn(&str) -> bool,
    ) -> ([Vec<String>; 2], Vec<String>) {
        let change = |record: &mut Record| {
            for name in providers {
                if !record.providers.iter().any(|it| it == name) {
                    record.providers.push((*name).into());
                }
            }
            let tools = assign(
                &mut record.tools,
                tools,
                &environment.reserved_tools,
                is_present,
            );
            let prompts = assign(&mut record.prompts, prompts, &[], is_present);
            ([tools, prompts], record.providers.clone())
        };
        if !is_kept {
            return change(&mut Record::default());
        }
        let (mut record, file) = (lock(&self.0), environment.data_dir.join(FILE));
        let locked = lock_beside(&file);
        if let Some(saved) = read(&file).filter(|_| locked.is_ok() || record.tools.is_empty()) {
            *record = saved;
        }
        let before = record.clone();
        let outcome = change(&mut record);
        if *record != before
            && let Err(error) = locked.and_then(|_lock| write(&file, &record))
        {
            tracing::warn!(
                "{} cannot be saved, so tools may change names at the next start: {error}",
                file.display()
            );
        }
        outcome
    }
}

pub(super) fn prefixed(prefix: &str, name: &str) -> String {
    let prefix = prefix.replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_");
    let joint = if prefix.is_empty() || prefix.ends_with(['_', '-']) {
        ""
    } else {
        "_"
    };
    format!("{prefix}{joint}{name}")
}

impl Wanted<'_> {
    /// The names that it could have, best first.
    fn choices(&self) -> impl Iterator<Item = String> {
        let first = prefixed(self.prefix.unwrap_or_default(), self.name);
        let second = prefixed(self.group, &first);
        [first, second.clone()]
            .into_iter()
            .chain((2..).map(move |number| format!("{second}_{number}")))
    }

    fn holds(&self, holders: &Holders, name: &str) -> bool {
        holders
            .get(name)
            .is_some_and(|(group, own)| group == self.group && own == self.name)
    }
}

/// Whoever has a name keeps it. Of newcomers that want the same one, only a built-in one gets it,
/// since any other choice would be arbitrary.
fn assign(
    holders: &mut Holders,
    wanted: &[Wanted<'_>],
    reserved: &[String],
    is_present: &dyn Fn(&str) -> bool,
) -> Vec<String> {
    let held = |it: &Wanted<'_>| {
        it.choices()
            .take(wanted.len().clamp(8, 32))
            .find(|name| it.holds(holders, name) && !reserved.contains(name))
    };
    let mut names: Vec<_> = wanted.iter().map(held).collect();
    let mut rivals = HashMap::<String, Vec<&Wanted<'_>>>::new();
    for (it, _) in wanted.iter().zip(&names).filter(|(_, name)| name.is_none()) {
        rivals
            .entry(it.choices().next().unwrap_or_default())
            .or_default()
            .push(it);
    }
    for (it, name) in wanted
        .iter()
        .zip(&mut names)
        .filter(|(_, name)| name.is_none())
    {
        let is_rival =
            |other: &&Wanted<'_>| other.group != it.group && (other.is_built_in || !it.is_built_in);
        let is_free = |name: &String| {
            it.holds(holders, name)
                || !reserved.contains(name)
                    && holders
                        .get(name)
                        .is_none_or(|(group, _)| !is_present(group))
                    && !rivals.get(name).is_some_and(|all| all.iter().any(is_rival))
        };
        *name = it.choices().find(is_free);
        holders.extend(
            name.clone()
                .map(|name| (name, (it.group.into(), it.name.into()))),
        );
    }
    names.into_iter().map(Option::unwrap_or_default).collect()
}

fn read(file: &Path) -> Option<Record> {
    serde_json::from_slice(&fs::read(file).ok()?).ok()
}

fn lock_beside(file: &Path) -> io::Result<File> {
    fs::create_dir_all(file.parent().unwrap_or(file))?;
    let lock = File::create(file.with_extension("lock"))?;
    lock.lock().map(|()| lock)
}

fn write(file: &Path, record: &Record) -> io::Result<()> {
    let mut new = tempfile::NamedTempFile::new_in(file.parent().unwrap_or(file))?;
    new.write_all(&serde_json::to_vec(record)?)?;
    new.as_file().sync_all()?;
    Ok(new.persist(file).map(drop)?)
}

#[cfg(test)]
mod tests {
    use std::collections::{BTreeSet, HashSet};

    use proptest::prelude::*;

    use super::*;

    fn names(holders: &mut Holders, tools: &[(&str, &str)]) -> Vec<String> {
        let wanted = tools.iter().map(|&(group, name)| Wanted {
            group,
            name,
            prefix: None,
            is_built_in: group == "own",
        });
        let is_present = |group: &str| tools.iter().any(|it| it.0 == group);
        assign(
            holders,
            &Vec::from_iter(wanted),
            &["host".into()],
            &is_present,
        )
    }

    #[test]
    fn a_newcomer_takes_the_prefix_and_keeps_it() {
        let holders = &mut Holders::new();
        assert_eq!(
            names(holders, &[("z", "read"), ("z", "host")]),
            ["read", "z_host"]
        );
        assert_eq!(
            names(holders, &[("a", "read"), ("z", "read")]),
            ["a_read", "read"]
        );
        assert_eq!(names(holders, &[("a", "read")]), ["a_read"]);
        assert_eq!(
            names(holders, &[("a", "read"), ("b", "read")]),
            ["a_read", "read"]
        );
        let together = [("own", "x"), ("c", "x"), ("c", "y"), ("d", "y")];
        assert_eq!(names(holders, &together), ["x", "c_x", "c_y", "d_y"]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn names_are_distinct_and_none_changes_while_its_adapter_stays(
            steps in prop::collection::vec(prop::collection::btree_set(("own|a|b|a_b", "x|b_x|a_x|a_b_x|host"), 0..8), 1..6),
        ) {
            let (mut holders, mut before) = (Holders::new(), HashMap::new());
            for step in &steps {
                let tools: Vec<_> = BTreeSet::iter(step).map(|(group, name)| (group.as_str(), name.as_str())).collect();
                let now: HashMap<_, _> = tools.iter().copied().zip(names(&mut holders, &tools)).collect();
                prop_assert_eq!(now.values().collect::<HashSet<_>>().len(), tools.len());
                prop_assert!(now.values().all(|name| name != "host"));
                for (tool, name) in &now {
                    prop_assert_eq!(before.get(tool).unwrap_or(name), name);
                }
                before = now;
            }
        }
    }
}

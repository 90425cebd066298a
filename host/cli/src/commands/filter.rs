//! The flags that choose pages, for `wiki query`, `wiki search` and `ask`.

use anyhow::{Context as _, bail, ensure};
use pontoon_plugin_api::Object;
use pontoon_wiki_api::PageFilter;
use serde_json::Value;

/// The longer first, since each starts with a shorter one.
const OPERATORS: [(&str, &str); 7] = [
    ("!=", "not"),
    (">=", "gte"),
    ("<=", "lte"),
    ("=", "eq"),
    (">", "gt"),
    ("<", "lt"),
    ("~", "contains"),
];

#[derive(clap::Args)]
#[group(id = "filter")]
#[command(next_help_heading = "Filters")]
pub struct Args {
    /// Such as status=unread, 'year>=2022', status!=done, title~tide, status=new|open, due= (absent), or JSON; repeatable
    #[arg(long = "where", value_name = "CONDITION")]
    conditions: Vec<String>,
    /// Only pages in this folder
    #[arg(long)]
    folder: Option<String>,
    /// Only pages with this tag; repeatable
    #[arg(
        long = "tag",
        alias = "tags",
        value_name = "TAG",
        value_delimiter = ','
    )]
    tags: Vec<String>,
    /// Only pages saved on or after this day
    #[arg(long, value_name = "DATE")]
    modified_since: Option<String>,
    /// Only pages saved before this day
    #[arg(long, value_name = "DATE")]
    modified_before: Option<String>,
    /// Only pages with a task that is not done
    #[arg(long)]
    open_tasks: bool,
}

impl Args {
    pub fn filter(self) -> anyhow::Result<PageFilter> {
        let mut conditions = Object::new();
        for written in &self.conditions {
            for (key, wanted) in condition(written)? {
                match (conditions.get_mut(&key), wanted) {
                    (None, wanted) => drop(conditions.insert(key, wanted)),
                    (Some(Value::Object(known)), Value::Object(more))
                        if more.keys().all(|it| !known.contains_key(it)) =>
                    {
                        known.extend(more)
                    }
                    (Some(Value::Object(known)), Value::Object(more))
                        if both_exclude(known, &more) =>
                    {
                        known["not"] = [&known["not"], &more["not"]]
                            .map(|it| it.as_array().cloned().unwrap_or_default())
                            .concat()
                            .into();
                    }
                    _ => bail!(
                        "--where says the same of `{key}` twice; for a choice of values, write {key}=one|other"
                    ),
                }
            }
        }
        Ok(PageFilter {
            conditions: (!conditions.is_empty()).then_some(conditions),
            folder: self.folder,
            tags: (!self.tags.is_empty()).then_some(self.tags),
            modified_since: self.modified_since,
            modified_before: self.modified_before,
            open_tasks: self.open_tasks.then_some(true),
        })
    }
}

fn both_exclude(one: &Object, other: &Object) -> bool {
    other.len() == 1
        && [one, other]
            .iter()
            .all(|it| it.get("not").is_some_and(Value::is_array))
}

fn condition(written: &str) -> anyhow::Result<Object> {
    if written.trim_start().starts_with('{') {
        return serde_json::from_str(written).context("--where is not valid JSON");
    }
    let (key, rest) = written.split_at(
        written
            .find(['!', '=', '<', '>', '~'])
            .unwrap_or(written.len()),
    );
    let found = OPERATORS
        .iter()
        .find_map(|(sign, name)| Some((*name, rest.strip_prefix(sign)?.trim())));
    let (operator, operand) = found.with_context(|| {
        format!("--where {written} has no operator; write it as status=unread or 'year>=2022'")
    })?;
    ensure!(!key.trim().is_empty(), "--where {written} names no field");
    let operand = match operand.trim_start_matches('=') {
        "" => Value::Null,
        choices if ["eq", "not"].contains(&operator) && !choices.contains("[[") => {
            choices.split('|').collect()
        }
        operand => operand.into(),
    };
    let wanted = Object::from_iter([(operator.into(), operand)]);
    Ok(Object::from_iter([(key.trim().into(), wanted.into())]))
}

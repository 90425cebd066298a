//! The flags of `pontoon wiki edit`.

use anyhow::Context as _;
use pontoon_plugin_api::Object;
use pontoon_wiki_api as api;
use serde_json::Value;

use super::graph::load_content;

#[derive(clap::Args)]
pub struct Args {
    /// Its name or its path. A path that has no page gets one
    page: String,
    /// Work under this heading
    #[arg(long, value_name = "HEADING", allow_hyphen_values = true)]
    section: Option<String>,
    /// Lines to add at the end, or - for standard input
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    append: Option<String>,
    /// Replace a passage that occurs once
    #[arg(long, num_args = 2, value_names = ["OLD", "NEW"], allow_hyphen_values = true, action = clap::ArgAction::Set)]
    replace: Vec<String>,
    /// The section's new text, or the whole body: text, - for standard input, or @FILE
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    content: Option<String>,
    /// Set a field. A value that is JSON, such as 2022 or ["a"], keeps its type; repeatable
    #[arg(long, value_name = "FIELD=VALUE")]
    set: Vec<String>,
    /// Remove a field; repeatable
    #[arg(long, value_name = "FIELD")]
    unset: Vec<String>,
    /// Refuse unless the page still has this `hash`, from `read --json`
    #[arg(long, value_name = "HASH")]
    if_hash: Option<String>,
    /// Show a diff, and change nothing
    #[arg(long)]
    pub dry_run: bool,
}

impl Args {
    pub fn edit(mut self) -> anyhow::Result<api::EditPage> {
        load_content(&mut self.content)?;
        // A line may well start with `@`.
        if self.append.as_deref() == Some("-") {
            load_content(&mut self.append)?;
        }
        let field = |written: &String| {
            let (key, text) = written.split_once('=').with_context(|| {
                format!("--set {written} has no value; write it as status=done")
            })?;
            // `1.10` and `1e3` would not be written as they were typed, so they stay text.
            let json = serde_json::from_str(text).ok();
            let json = json.filter(|it: &Value| !it.is_number() || it.to_string().as_str() == text);
            Ok((key.trim().to_owned(), json.unwrap_or(text.into())))
        };
        let replace = <[String; 2]>::try_from(self.replace).ok();
        Ok(api::EditPage {
            page: self.page,
            section: self.section,
            append: self.append,
            replace: replace.map(|[old, new]| api::Replace { old, new }),
            content: self.content,
            set: Some(
                self.set
                    .iter()
                    .map(field)
                    .collect::<anyhow::Result<Object>>()?,
            ),
            unset: Some(self.unset),
            if_hash: self.if_hash,
        })
    }
}

//! The one way to change the wiki: preview, judge, and commit exactly what was judged.

use pontoon_plugin_api::prelude::*;
use serde::Deserialize;
use serde_json::{Value, json};

use super::Run;
use super::files::replaced;
use crate::rules::{Rules, Write, judge_any};
use crate::text::one_line;
use crate::wiki::Preview;

const WRITE_FILE: &str = "wiki_write_file";

#[derive(Deserialize)]
struct WholeFile {
    path: String,
    content: String,
}

#[derive(Deserialize)]
struct Passage {
    path: String,
    old_string: String,
    new_string: String,
}

impl Run {
    /// A write of the curator's own code, which needs no judging.
    pub async fn write(&mut self, tool: &str, arguments: Value) -> Result<Value> {
        let preview = self.wiki.preview(tool, &arguments).await?;
        self.commit(tool, arguments, &preview).await
    }

    /// Changes a file's text, or makes it from none. It fails if the file changes meanwhile.
    pub async fn rewrite(
        &mut self,
        path: &str,
        change: impl FnOnce(Option<&str>) -> String,
    ) -> Result<()> {
        let file = self.wiki.file_if_any(path).await?;
        let text = change(file.as_ref().map(|file| file.text.as_str()));
        let version = file.map(|file| file.version).unwrap_or_default();
        self.write(
            WRITE_FILE,
            json!({"path": path, "text": text, "version": version}),
        )
        .await
        .map(drop)
    }

    /// Sets a field after the model's write. A page whose fields cannot be edited keeps that write.
    pub async fn set_field(&mut self, path: &str, key: &str, value: Value) -> Result<()> {
        match self
            .write("update_node", json!({"slug": path, key: value}))
            .await
        {
            Err(error) if error.kind == ErrorKind::InvalidRequest => {
                self.warn(format!("`{key}` could not be set on {path}: {error}"));
                Ok(())
            }
            written => written.map(drop),
        }
    }

    pub(super) async fn write_for_model(
        &mut self,
        call: ToolCall,
        rules: &mut dyn Rules,
    ) -> Result<String> {
        let (tool, arguments, is_polished) = self.translate(&call, rules).await?;
        let preview = self.wiki.preview(tool, &arguments).await?;
        let write = Write {
            call: call.clone(),
            preview,
        };
        let is_about_a_page = write.preview.before.is_some() || write.preview.after.is_some();
        if !is_about_a_page && !write.is("rebuild_index") {
            return Err(Error::not_found(format!(
                "`{}` is not a page of the wiki",
                super::tools::detail(&call)
            )));
        }
        judge_any(self, &write)
            .and_then(|()| rules.judge(self, &write))
            .map_err(|why| Error::denied(format!("refused, and nothing was changed: {why}")))?;
        if write.preview.files.is_empty() {
            return Ok("Nothing changed: the wiki is that way already.".into());
        }
        rules.before(self, &write).await?;
        self.commit(tool, arguments, &write.preview).await?;
        if let Err(error) = rules.after(self, &write).await {
            self.warn(format!(
                "the bookkeeping after {} failed: {error}",
                call.name
            ));
        }
        Ok(account(&write, is_polished))
    }

    /// The wiki's tool and its arguments, and whether the rules altered the model's text.
    async fn translate<'a>(
        &self,
        call: &'a ToolCall,
        rules: &dyn Rules,
    ) -> Result<(&'a str, Value, bool)> {
        let mut arguments = call.arguments.clone();
        let (path, text, version) = match call.name.as_str() {
            "write_file" => call
                .parse()
                .map(|WholeFile { path, content }| (path, content, None))?,
            "edit_file" => {
                let Passage {
                    path,
                    old_string,
                    new_string,
                } = call.parse()?;
                let file = self.wiki.file(&path).await?;
                (
                    path,
                    replaced(&file.text, &old_string, &new_string)?,
                    Some(file.version),
                )
            }
            tool => {
                if tool == "add_node" {
                    // A second page under a numbered slug is a duplicate by another name.
                    arguments.insert("on_slug_conflict".into(), "error".into());
                } else if tool == "add_edge" {
                    let given = rules.edge_arguments().iter().filter_map(|(key, _)| {
                        let text = one_line(arguments.shift_remove(*key)?.as_str()?);
                        (!text.is_empty()).then(|| format!("{key}: {text}"))
                    });
                    let note = given.collect::<Vec<_>>().join("; ");
                    arguments.insert("note".into(), note.into());
                }
                return Ok((tool, arguments.into(), false));
            }
        };
        let mut polished = rules.polish(self, text.clone());
        let is_polished = polished != text;
        if version.is_none() && !polished.ends_with('\n') {
            polished.push('\n');
        }
        Ok((
            WRITE_FILE,
            json!({"path": path, "text": polished, "version": version}),
            is_polished,
        ))
    }

    async fn commit(
        &mut self,
        tool: &str,
        mut arguments: Value,
        preview: &Preview,
    ) -> Result<Value> {
        arguments["expect"] = preview.fingerprint.as_str().into();
        let result: Value = self.wiki.call(tool, arguments).await?;
        self.report
            .note_changes(&preview.files, result["changeId"].as_str());
        self.readings.note_write(preview);
        Ok(result)
    }
}

/// What the model is told of a write that was made.
fn account(write: &Write, is_polished: bool) -> String {
    let preview = &write.preview;
    let mut lines = vec![match (&preview.before, &preview.after) {
        (None, Some(page)) => format!("Made {}. Its slug is `{}`.", page.path, page.slug),
        (Some(_), Some(page)) => format!("Changed {}.", page.path),
        (Some(page), None) => format!("Deleted {}.", page.path),
        (None, None) => "Done.".into(),
    }];
    let dangling = write.new_dangling_links();
    lines.extend((!dangling.is_empty()).then(|| {
        format!(
            "These links reach no page; make the pages, or correct the links: {}",
            dangling.join(", ")
        )
    }));
    lines.extend(is_polished.then(|| {
        "The text was put into the standard form, so read the file before you edit it.".into()
    }));
    lines.extend(preview.warnings.iter().cloned());
    lines.join("\n")
}

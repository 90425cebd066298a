//! The one way to change the wiki: preview, judge, and commit exactly what was judged.

use pontoon_plugin_api::prelude::*;
use pontoon_wiki_api::{self as api, CallOptions, Preview, Written};
use serde::Serialize;

use super::Run;
use super::files::{EditFile, WriteFile, replaced};
use crate::rules::{Rules, Write, judge_any};
use crate::text::one_line;

impl Run {
    /// A write of the curator's own code, which needs no judging.
    pub async fn write(
        &mut self,
        edit: impl TypedTool<Output = Written> + Serialize,
    ) -> Result<Written> {
        let edit = ToolCall::of(&edit);
        let preview = self.wiki.preview(&edit).await?;
        self.commit(edit, &preview).await
    }

    /// Changes a file's text, or makes it from none. It fails if the file changes meanwhile.
    pub async fn rewrite(
        &mut self,
        path: &str,
        change: impl FnOnce(Option<&str>) -> String,
    ) -> Result<()> {
        let file = self.wiki.file_if_any(path).await?;
        let text = change(file.as_ref().map(|file| file.text.as_str()));
        let version = Some(file.map(|file| file.version).unwrap_or_default());
        let path = path.into();
        self.write(api::WriteFile {
            path,
            text,
            version,
        })
        .await
        .map(drop)
    }

    /// Records that a page was verified today.
    pub async fn mark_checked(&mut self, path: &str) -> Result<()> {
        let update = api::UpdateNode {
            slug: path.into(),
            checked: Some(self.wiki.today.to_string()),
            ..Default::default()
        };
        self.set_field("checked", update).await
    }

    /// Sets a field after the model's write. A page whose fields cannot be edited keeps that write.
    pub async fn set_field(&mut self, key: &str, update: api::UpdateNode) -> Result<()> {
        let path = update.slug.clone();
        match self.write(update).await {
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
        let (edit, is_polished) = self.translate(call.clone(), rules).await?;
        let preview = self.wiki.preview(&edit).await?;
        let write = Write {
            call: call.clone(),
            preview,
            updated_field: self.wiki.layout.style.updated.clone(),
        };
        let is_about_a_page = write.preview.before.is_some() || write.preview.after.is_some();
        if !is_about_a_page && !write.is::<api::RebuildIndex>() {
            return Err(Error::not_found(format!(
                "`{}` is not a page of the wiki",
                api::tool_loop::call_summary(&call)
            )));
        }
        judge_any(self, &write)
            .and_then(|()| rules.judge(self, &write))
            .map_err(|why| Error::denied(format!("refused, and nothing was changed: {why}")))?;
        if write.preview.files.is_empty() {
            return Ok("Nothing changed: the wiki is that way already.".into());
        }
        rules.before(self, &write).await?;
        self.commit(edit, &write.preview).await?;
        if let Err(error) = rules.after(self, &write).await {
            self.warn(format!(
                "the bookkeeping after {} failed: {error}",
                call.name
            ));
        }
        self.loose_ends.note(&write);
        Ok(account(&write, is_polished))
    }

    /// The call to the wiki for a model's call, and whether the rules altered the model's text.
    async fn translate(&self, call: ToolCall, rules: &dyn Rules) -> Result<(ToolCall, bool)> {
        let (path, text, version) = match call.name.as_str() {
            WriteFile::NAME => call
                .parse()
                .map(|it: WriteFile| (it.path, it.content, None))?,
            EditFile::NAME => {
                let edit: EditFile = call.parse()?;
                let file = self.wiki.named_file(&edit.path).await?;
                let text = replaced(&file.text, &edit.old_string, &edit.new_string)?;
                (file.path, text, Some(file.version))
            }
            api::AddNode::NAME => {
                let mut node: api::AddNode = call.parse()?;
                // A second page under a numbered slug is a duplicate by another name.
                node.on_slug_conflict = Some(api::OnConflict::Error);
                return Ok((ToolCall::of(&node), false));
            }
            api::AddEdge::NAME => {
                let mut edge: api::AddEdge = call.parse()?;
                let given = rules.edge_arguments().iter().filter_map(|(key, _)| {
                    let text = one_line(call.arguments.get(*key)?.as_str()?);
                    (!text.is_empty()).then(|| format!("{key}: {text}"))
                });
                edge.note = Some(given.collect::<Vec<_>>().join("; "));
                return Ok((ToolCall::of(&edge), false));
            }
            _ => return Ok((call, false)),
        };
        let mut polished = rules.polish(self, text.clone());
        let is_polished = polished != text;
        if version.is_none() && !polished.ends_with('\n') {
            polished.push('\n');
        }
        let file = api::WriteFile {
            path,
            text: polished,
            version,
        };
        Ok((ToolCall::of(&file), is_polished))
    }

    async fn commit(&mut self, edit: ToolCall, preview: &Preview) -> Result<Written> {
        let options = CallOptions {
            expect: Some(preview.fingerprint.clone()),
            ..CallOptions::default()
        };
        let written: Written = self.wiki.data(edit, options).await?;
        self.report
            .note_changes(&preview.files, written.change_id.as_deref());
        self.readings.note_write(preview);
        Ok(written)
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
    lines.extend(is_polished.then(|| {
        "The text was put into the standard form, so read the file before you edit it.".into()
    }));
    lines.extend(preview.warnings.iter().cloned());
    lines.join("\n")
}

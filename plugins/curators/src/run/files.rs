//! The model's tools for files.

use pontoon_plugin_api::prelude::*;
use pontoon_wiki_api as api;
use schemars::JsonSchema;
use serde::Deserialize;

use super::Run;
use super::readings::PageSeen;
use crate::text::head;

/// A file's lines, each after its number and a bar.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct ReadLines {
    path: String,
    offset: Option<usize>,
    limit: Option<usize>,
}

/// A folder's entries.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct ListFolder {
    #[serde(default)]
    path: String,
}

/// Write a whole Markdown page, frontmatter included.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct WriteFile {
    pub path: String,
    pub content: String,
}

/// Replace one passage of a page.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct EditFile {
    pub path: String,
    pub old_string: String,
    pub new_string: String,
}

api::tools! {
    "read_file", ReadOnly: ReadLines => String;
    "list_directory", ReadOnly: ListFolder => String;
    "write_file", Writes: WriteFile => String;
    "edit_file", Writes: EditFile => String;
}

impl Run {
    pub(super) async fn read_file(&mut self, asked: ReadLines, bytes: usize) -> Result<String> {
        // The curators' journals name pages that may have become private since.
        if asked
            .path
            .split('/')
            .any(|part| part.trim() == ".llm-wiki-ops")
        {
            return Err(Error::not_found(format!("there is no file {}", asked.path)));
        }
        let file = self.wiki.named_file(&asked.path).await?;
        let (first, total) = (asked.offset.unwrap_or(1).max(1), file.text.lines().count());
        if first > total.max(1) {
            return Err(Error::invalid(format!(
                "{} has only {total} lines",
                file.path
            )));
        }
        let (mut text, mut last, mut is_cut) = (String::new(), first - 1, false);
        for line in file
            .text
            .lines()
            .skip(last)
            .take(asked.limit.unwrap_or(500).max(1))
        {
            if !text.is_empty() && text.len() + line.len() > bytes {
                break;
            }
            (last, is_cut) = (last + 1, is_cut || line.len() > bytes);
            text += &format!("{last}|{}\n", head(line, bytes));
        }
        if is_cut {
            text += "[That line is too long to show whole.]\n";
        }
        if last < total {
            text += &format!("[{total} lines in all. Go on from offset {}.]", last + 1);
        }
        if let Some(page) = file.page {
            self.readings.show(PageSeen {
                path: file.path,
                body: page.body,
                is_dream: page.kind == "dream",
                after: first - 1,
                up_to: if is_cut {
                    Some(0)
                } else {
                    (last < total).then_some(last)
                },
            });
        }
        Ok(if text.is_empty() {
            "The file is empty.".into()
        } else {
            text
        })
    }

    pub(super) async fn list_directory(&self, ListFolder { path }: ListFolder) -> Result<String> {
        let api::Directory { entries } = self.wiki.call(api::ListDirectory { path }).await?;
        let line = |entry: &api::DirectoryEntry| {
            if entry.folder {
                format!("{}/\n", entry.name)
            } else {
                format!("{} ({} bytes)\n", entry.name, entry.bytes)
            }
        };
        Ok(if entries.is_empty() {
            "The folder is empty.".into()
        } else {
            entries.iter().map(line).collect()
        })
    }
}

/// `text` with its one `old` replaced. Failing an exact match, lines are compared without the
/// white space around them, which models get wrong.
pub(super) fn replaced(text: &str, old: &str, new: &str) -> Result<String> {
    if old.trim().is_empty() {
        return Err(Error::invalid("`old_string` is empty")
            .hint("quote the passage to change, or the one to add after"));
    }
    let exact = text
        .char_indices()
        .filter(|(at, _)| text[*at..].starts_with(old));
    let mut places: Vec<_> = exact.map(|(at, _)| at..at + old.len()).take(2).collect();
    if places.is_empty() {
        let wanted: Vec<_> = old.trim().lines().map(str::trim).collect();
        let mut end = 0;
        let lines: Vec<_> = text
            .split_inclusive('\n')
            .map(|line| {
                end += line.len();
                (end - line.len(), line.trim_end_matches('\n'))
            })
            .collect();
        let matches = lines.windows(wanted.len()).filter(|run| {
            run.iter()
                .map(|(_, line)| line.trim())
                .eq(wanted.iter().copied())
        });
        places = matches
            .filter_map(|run| Some(run.first()?.0..run.last().map(|(at, line)| at + line.len())?))
            .collect();
    }
    match &places[..] {
        [place] => Ok(format!(
            "{}{new}{}",
            &text[..place.start],
            &text[place.end..]
        )),
        [] => Err(Error::invalid("`old_string` is not in the file")
            .hint("read the file, and copy the passage without the line numbers")),
        _ => Err(Error::invalid("`old_string` is in the file more than once")
            .hint("quote more of what is around it")),
    }
}

#[cfg(test)]
mod tests {
    use super::replaced;

    #[test]
    fn a_passage_is_replaced_only_where_it_is_unique() {
        let text = "# 雾\n\n  - one  \n  - two\naaa\n";
        assert_eq!(
            replaced(text, "two", "2").unwrap(),
            "# 雾\n\n  - one  \n  - 2\naaa\n"
        );
        assert_eq!(
            replaced(text, "- one\n- two\n", "- both").unwrap(),
            "# 雾\n\n- both\naaa\n"
        );
        for (old, why) in [
            ("- ", "more than once"),
            ("aa", "more than once"),
            ("three", "not in the file"),
            (" \n", "empty"),
        ] {
            assert!(
                replaced(text, old, "").unwrap_err().message.contains(why),
                "{old}"
            );
        }
    }
}

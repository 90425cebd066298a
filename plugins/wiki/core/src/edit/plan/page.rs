//! Small edits to one page, and a new page at a path.

use std::collections::HashSet;

use percent_encoding::percent_decode_str;
use serde_json::Value as Json;

use super::relink::follow_title;
use super::working_copy::WorkingCopy;
use super::{fields, index, new_page, passage};
use crate::edit::error::{Code, EditError, Result, refuse};
use crate::edit::names::{is_reserved, kind_of};
use crate::edit::{Done, EditPage};
use crate::paths::{folder, is_markdown, stem};
use crate::sections::is_anchor_of;
use crate::{Link, Page, Wiki};

impl Wiki {
    /// The page that an [`EditPage`] names. Unlike [`Wiki::node`], it may be the index or the log.
    pub fn page_to_edit(&self, name: &str) -> Result<Page<'_>> {
        let hub = || {
            self.find(name).filter(|page| {
                !page.is_node()
                    && stem(page.path()).eq_ignore_ascii_case(stem(name.trim()))
                    && !name.contains('/')
            })
        };
        match self.node(name) {
            Err(error) if error.code == Code::NodeNotFound => hub().ok_or(error),
            found => found,
        }
    }
}

pub(super) fn edit(copy: &mut WorkingCopy<'_>, edit: &EditPage) -> Result<Done> {
    check(edit)?;
    let page = match copy.wiki.page_to_edit(&edit.page) {
        Err(error) if error.code == Code::NodeNotFound => return create(copy, edit, error),
        found => found?,
    };
    let (path, shown) = (page.path(), page.home_path());
    if edit
        .if_hash
        .as_ref()
        .is_some_and(|it| *it != page.content_hash())
    {
        let message = format!(
            "{shown} has changed since it had that hash, so nothing was done; read it again"
        );
        return refuse(Code::ExternalModification, message);
    }
    let (text, document) = (copy.open(path)?.text.clone(), copy.parse(path)?);
    change_text(copy, path, edit, edit.section.as_deref())?;
    let was_sound = fields::fault(&document.frontmatter).is_none();
    if let Some(problem) = fields::fault(&copy.parse(path)?.frontmatter).filter(|_| was_sound) {
        let message = format!(
            "that would damage the frontmatter of {shown} ({}); use `set` for fields",
            problem.message
        );
        return refuse(Code::UnsafeEdit, message);
    }
    let example = (!edit.set.is_empty()).then(|| copy.wiki.example(&page.node_type()));
    change_fields(copy, path, edit, example.flatten())?;
    if copy.open(path)?.text != text {
        copy.touch(path)?;
        warn_of_losses(copy, page)?;
        follow_title(copy, page)?;
    }
    Ok(Done::Edited {
        path: shown,
        created: false,
    })
}

/// Says what an edit has taken from a page that its caller may not have meant to.
fn warn_of_losses(copy: &mut WorkingCopy<'_>, page: Page<'_>) -> Result<()> {
    let (now, shown) = (copy.parse(page.path())?, page.home_path());
    if page.is_draft() && !now.meta.draft {
        copy.warn(format!(
            "{shown} is no longer a draft, so every reader can see it"
        ));
    } else if page.is_private() && !now.meta.private {
        copy.warn(format!(
            "{shown} is no longer private, so models may read it"
        ));
    }
    let kept = HashSet::<_>::from_iter(now.headings.iter().map(|it| &it.text));
    let gone = Vec::from_iter(page.headings().iter().filter(|it| !kept.contains(&it.text)));
    if gone.is_empty() {
        return Ok(());
    }
    for other in page.referrers(|_| true) {
        let is_broken = |link: &&Link| {
            let fragment = other
                .reaches(link, page)
                .then(|| link.fragment(other.text()))
                .flatten();
            fragment.is_some_and(|name| {
                gone.iter()
                    .any(|it| is_anchor_of(&percent_decode_str(name).decode_utf8_lossy(), &it.text))
            })
        };
        if let Some(link) = other.links().iter().find(is_broken) {
            copy.warn(format!(
                "{}:{}: it links to a heading that is now gone",
                other.home_path(),
                link.line
            ));
        }
    }
    Ok(())
}

fn check(edit: &EditPage) -> Result<()> {
    let has_text = edit.append.is_some() || edit.replace.is_some() || edit.content.is_some();
    let message = match edit.unset.iter().find(|key| edit.set.contains_key(*key)) {
        Some(key) => format!("`{key}` is in both `set` and `unset`"),
        None if !has_text && edit.section.is_some() => {
            "`section` needs `append`, `replace` or `content`".into()
        }
        None if !has_text && edit.set.is_empty() && edit.unset.is_empty() => {
            "give `append`, `replace`, `content`, `set` or `unset`".into()
        }
        None if edit.content.is_some() && edit.replace.is_some() => {
            "give `content` or `replace`, not both".into()
        }
        None if edit.append.as_ref().is_some_and(|it| it.trim().is_empty()) => {
            "`append` is empty".into()
        }
        None => return Ok(()),
    };
    refuse(Code::InvalidArgument, message)
}

fn change_text(
    copy: &mut WorkingCopy<'_>,
    path: &str,
    edit: &EditPage,
    section: Option<&str>,
) -> Result<()> {
    if let Some(content) = &edit.content {
        passage::set_content(copy, path, section, content)?;
    }
    if let Some(replace) = &edit.replace {
        passage::replace(copy, path, section, replace)?;
    }
    match &edit.append {
        Some(lines) => passage::append(copy, path, section, lines),
        None => Ok(()),
    }
}

fn change_fields(
    copy: &mut WorkingCopy<'_>,
    path: &str,
    edit: &EditPage,
    example: Option<Page<'_>>,
) -> Result<()> {
    let removed = edit.unset.iter().map(|key| (key, &Json::Null));
    (edit.set.iter().chain(removed))
        .try_for_each(|(key, value)| copy.set_field(path, key, value, example))
}

/// `absent` says that there is no such page, which is the answer unless a new one is clearly meant.
fn create(copy: &mut WorkingCopy<'_>, edit: &EditPage, absent: EditError) -> Result<Done> {
    let (wiki, name) = (copy.wiki, edit.page.trim());
    let with_hint = |hint: String| {
        Err(EditError {
            message: format!("{}; {hint}", absent.message),
            ..absent.clone()
        })
    };
    let expects_page = edit.replace.is_some() || edit.if_hash.is_some() || !edit.unset.is_empty();
    if expects_page || name.contains(['#', '[']) || wiki.why_unread(name).is_some() {
        return Err(absent);
    } else if !is_markdown(name) && !name.contains('/') {
        let kind = edit.set.get("type").and_then(Json::as_str);
        let place = kind
            .and_then(|it| wiki.style().folder_for(it).ok())
            .unwrap_or_default();
        let path = crate::paths::in_folder(&place, name);
        return with_hint(format!("to make one, give its path, such as {path}.md"));
    }
    let path = copy.new_path(&format!(
        "{name}{}",
        if is_markdown(name) { "" } else { ".md" }
    ))?;
    let has_folder = wiki.folder.root.join(folder(&path)).is_dir();
    if !has_folder && edit.content.is_none() && (edit.append.is_none() || !is_markdown(name)) {
        return with_hint(format!(
            "to make it and its folder, give {path} with `content` or `append`"
        ));
    }
    if let Some(other) = wiki.nodes_named(stem(&path)).first().map(Page::home_path) {
        if edit.content.is_none() {
            return with_hint(format!(
                "edit {other}, or give `content` to make a second page of that name"
            ));
        }
        copy.warn(format!(
            "{other} has the same name; links that reached it may now reach the new page"
        ));
    }
    // The caller may give the whole file, frontmatter and all.
    let heading = edit
        .section
        .as_deref()
        .and_then(|it| it.rsplit(" > ").next());
    let heading = heading.map(|it| format!("## {}", it.trim_start_matches(['#', ' '])));
    let content = edit
        .content
        .as_deref()
        .unwrap_or_default()
        .trim_start_matches(['\u{feff}', '\r', '\n']);
    let heading = heading.filter(|it| content.lines().next() != Some(it));
    let text = format!(
        "{}{content}",
        heading.map_or(String::new(), |it| it + "\n\n")
    );
    if !text.trim().is_empty() {
        copy.create(&path)?
            .splice(0..0, &format!("{}\n", text.trim_end()));
    } else {
        copy.create(&path)?;
    }
    let document = copy.parse(&path)?;
    if let Some(problem) = fields::fault(&document.frontmatter) {
        return refuse(
            Code::InvalidFrontmatter,
            format!(
                "the new page's frontmatter is not valid: {}",
                problem.message
            ),
        );
    }
    if let Some(lines) = &edit.append {
        passage::append(copy, &path, None, lines)?;
    }
    let declared = edit
        .set
        .get("type")
        .and_then(Json::as_str)
        .or(document.meta.kind.as_deref());
    let kind = kind_of(&path, declared.or(wiki.style().type_in(folder(&path))));
    let (example, required) = (wiki.example(&kind), wiki.style().required(&kind));
    change_fields(copy, &path, edit, example)?;
    if !is_reserved(stem(&path)) {
        let known = [
            ("type".into(), wiki.style().type_name(&kind).into()),
            ("title".into(), document.meta.title.into()),
        ];
        let known = known
            .into_iter()
            .filter(|it: &(String, Json)| it.1 != "unknown");
        for (key, value) in known.chain(new_page::dates(copy, example)) {
            let has = copy.parse(&path)?.frontmatter.get(&key).is_some();
            if required.contains(&key) && !has && copy.fields(&path).is_ok() {
                copy.set_field(&path, &key, &value, example)?;
            }
        }
        new_page::warn_of_missing_fields(copy, &path)?;
    }
    index::list_new(copy, &path)?;
    Ok(Done::Edited {
        path: copy.shown(&path),
        created: true,
    })
}

//! The rules that bind more than one curator.

use super::{Verdict, Write, require};
use crate::run::{Run, WriteFile};
use crate::text::date;

/// A page with less than this may be rewritten freely.
const SHORT_BODY: usize = 400;
const LEAST_KEPT_PERCENT: usize = 60;
/// Pages that rules treat specially, so that none may be made into one or out of one.
const FIXED_TYPES: [&str; 3] = ["source", "overview", "plan"];

/// What no curator may do.
pub(crate) fn judge_any(run: &Run, write: &Write) -> Verdict {
    let (before, after) = (write.before(), write.after());
    for page in before.into_iter().chain(after) {
        let name = page.path.rsplit('/').next().unwrap_or_default();
        require!(
            !["index", "log"].contains(&page.slug.as_str()),
            "{} is kept by code, which lists each new page; leave it alone",
            page.path
        );
        require!(
            !run.wiki
                .layout
                .convention_files
                .iter()
                .any(|file| file.eq_ignore_ascii_case(name)),
            "{} holds instructions for agents, and only people change it",
            page.path
        );
    }
    if let Some(page) = write.altered() {
        require!(
            run.readings.has(page),
            "read {} before you change it, with get_node in an earlier turn",
            page.path
        );
        let replaces = write.is::<WriteFile>() || write.call.arguments.contains_key("content");
        require!(
            !replaces || run.readings.has_whole(page),
            "you do not have all of {} before you as it is now, so replacing it could lose text; read it with read_file, or change a part with edit_file",
            page.path
        );
    }
    let Some(page) = after else { return Ok(()) };
    if let Some(problem) = page
        .problems
        .first()
        .filter(|_| before.is_none_or(|it| it.problems.is_empty()))
    {
        return Err(format!(
            "the page would be damaged ({problem}); quote any YAML value that has a colon, and close what you open"
        ));
    }
    require!(
        page.draft == before.is_some_and(|it| it.draft),
        "only people decide whether a page is a draft; leave such marks as they are"
    );
    let had = |key: &str| before.is_none_or(|it| it.field(key).is_some());
    for key in ["title", "type"] {
        require!(
            page.field(key).is_some() || !had(key),
            "the page needs `{key}` in its frontmatter, between two --- lines at the top"
        );
    }
    if let Some(before) = before {
        require!(
            write.edited().is_none() || before.sources.iter().all(|it| page.sources.contains(it)),
            "a page keeps its earlier `sources`: {}",
            before.sources.join(", ")
        );
    }
    let is_own = before.is_none_or(|page| run.readings.original(page).is_none());
    // A model that writes a file anew forgets the fields that it had no use for.
    if let Some(key) = write
        .lost_fields()
        .next()
        .filter(|_| write.is::<WriteFile>() && !is_own)
    {
        return Err(format!(
            "this would change or drop the field `{key}`; keep the frontmatter as read_file shows it, or change a part with edit_file"
        ));
    }
    if let Some(name) = write.sets("superseded_by") {
        let mut links = page
            .links
            .iter()
            .filter(|link| link.field.as_deref() == Some("superseded_by"));
        require!(
            links.any(|link| link.path.as_ref().is_some_and(|path| *path != page.path)),
            "`superseded_by` must name another page, and `{name}` does not"
        );
    }
    for (key, value) in ["as_of", "checked"]
        .iter()
        .filter_map(|key| Some((key, write.sets(key)?)))
    {
        require!(
            date(&value).is_some_and(|day| day <= run.wiki.today),
            "`{key}` must be a date as YYYY-MM-DD, no later than today, {}",
            run.wiki.today
        );
    }
    if let Some(link) = write
        .new_links()
        .find(|link| link.kind.as_deref() == Some("dream"))
    {
        require!(
            page.kind() == "dream",
            "`{}` is a dream: an unverified lead, which other pages may not cite or link to",
            link.written
        );
    }
    Ok(())
}

/// What only `dream` may do.
pub(crate) fn judge_type(write: &Write) -> Verdict {
    let (before, after) = (write.before(), write.after());
    let Some(page) = after else { return Ok(()) };
    require!(
        !write.changes("compression"),
        "only the dream curator sets `compression`; leave it as it is"
    );
    require!(
        (page.kind() == "dream") == before.is_some_and(|it| it.kind() == "dream"),
        "only the dream curator makes dream pages, and none becomes knowledge by a change of type; write a page of your own, with evidence"
    );
    Ok(())
}

/// For the curators that keep knowledge: all but `dream`, which forgets, and `plan`, which drafts.
pub(crate) fn judge_knowledge(run: &Run, write: &Write) -> Verdict {
    judge_type(write)?;
    if let Some(other) = &write.preview.namesake {
        return Err(format!(
            "{other} already goes by this name; add to that page, or choose a name that tells the two apart"
        ));
    }
    let Some((before, after)) = write.edited() else {
        return Ok(());
    };
    require!(
        before.kind() == after.kind()
            || ![before, after]
                .iter()
                .any(|page| page.is_source || FIXED_TYPES.contains(&page.kind())),
        "no page changes its type to or from {}",
        FIXED_TYPES.join(", ")
    );
    let (had, has) = (
        run.readings
            .original(before)
            .map_or(0, |page| page.body.len()),
        after.body.len(),
    );
    require!(
        had < SHORT_BODY || has * 100 >= had * LEAST_KEPT_PERCENT,
        "this would cut {} from {had} bytes to {has}; `content` replaces the whole body, so keep what still holds, or change a part with edit_file",
        before.path
    );
    Ok(())
}

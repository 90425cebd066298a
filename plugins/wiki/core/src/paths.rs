//! Paths as a wiki spells them: text, with `/` between the parts.

pub(crate) fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

pub(crate) fn stem(path: &str) -> &str {
    without_extension(file_name(path))
}

/// Without the dot; empty if there is none.
pub(crate) fn extension(path: &str) -> &str {
    file_name(path).rsplit_once('.').map_or("", |(_, end)| end)
}

pub(crate) fn folder(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(folder, _)| folder)
}

/// `path` without its Markdown extension, if it has one.
pub(crate) fn without_extension(path: &str) -> &str {
    match path.rsplit_once('.') {
        Some((rest, end))
            if end.eq_ignore_ascii_case("md") || end.eq_ignore_ascii_case("markdown") =>
        {
            rest
        }
        _ => path,
    }
}

pub(crate) fn is_markdown(path: &str) -> bool {
    without_extension(path) != path
}

/// Whether `path` lies in `folder`, at any depth.
pub(crate) fn is_under(path: &str, folder: &str) -> bool {
    path.strip_prefix(folder)
        .is_some_and(|rest| rest.starts_with('/'))
}

/// `a` and `a/b`, for `a/b/c`.
pub(crate) fn folders_above(path: &str) -> impl Iterator<Item = &str> {
    path.match_indices('/').map(|(end, _)| &path[..end])
}

/// `c`, `b/c` and `a/b/c`, for `a/b/c`.
pub(crate) fn tails(path: &str) -> impl Iterator<Item = &str> {
    let starts = path.rmatch_indices('/').map(|(at, _)| at + 1);
    starts.chain([0]).map(|start| &path[start..])
}

pub(crate) fn in_folder(folder: &str, name: &str) -> String {
    if folder.is_empty() {
        name.into()
    } else {
        format!("{folder}/{name}")
    }
}

/// Joins and simplifies. A path that leaves the root keeps its leading `..`, unless it comes back
/// by the root's name.
pub(crate) fn join(folder: &str, path: &str, root_name: Option<&str>) -> String {
    let mut parts = Vec::new();
    for part in folder.split('/').chain(path.split('/')) {
        let returns = parts == [".."] && Some(part) == root_name;
        if returns || (part == ".." && parts.last().is_some_and(|last| *last != "..")) {
            parts.pop();
        } else if !matches!(part, "" | ".") {
            parts.push(part);
        }
    }
    parts.join("/")
}

/// A folder without those at its end that are named for years and months: `Daily` for `Daily/2026/04`.
pub(crate) fn undated(mut place: &str) -> &str {
    while !place.is_empty()
        && file_name(place)
            .chars()
            .all(|c| c.is_ascii_digit() || c == '-')
    {
        place = folder(place);
    }
    place
}

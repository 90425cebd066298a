//! Names the pages that refer to a page in the syntax of a site generator or of an editor's plugin.
//! What such a reference means depends on that program's settings, so it is never rewritten.

use itertools::Itertools;
use regex::Regex;

use super::working_copy::WorkingCopy;
use crate::paths::{file_name, folder, is_markdown, stem};
use crate::scan;
use crate::walk::entries_of;

/// By where the file is. `NAME` stands for its name.
const BY_PATH: [&str; 3] = [
    // Hugo
    r#"\{\{[<%]\s*(?:rel)?ref\s[^}\n]*["/ ]NAME(?:\.md)?["/# ]"#,
    // Jekyll
    r"\{%-?\s*(?:link|post_url|include_relative)\s(?:[^}\n]*[/ ])?NAME(?:\.md)?[ %-]",
    // The address of the built page
    r"\]\((?:[^):\s]*/)?NAME/[)#]",
];
const BY_NAME: [&str; 4] = [
    r"\[\[[^\]\n]*dendron://[^\]\n]*/NAME[\]#]",
    // Logseq's queries
    r#"\((?:page|page-tags|namespace)\s+"?NAME"?\)"#,
    // Blocks and inline code that Obsidian's plugins run
    r"(?:```(?:dataview|tasks|query|ad-)[^`]*|`\$?= [^`\n]*)\[\[NAME[\]|#]",
    // Excalidraw
    r#""link":\s*"\[\[NAME[\]|#]"#,
];

/// For an attachment: a field such as `cover`, a shortcode's argument, or `srcset`.
const TO_A_FILE: [&str; 1] =
    [r#"(?m:^[\w -]+: +["']?(?:[^\s\[(]*/)?NAME["']?\s*$)|(?:srcset=|\{[{%])[^>}\n]*["/ ]NAME"#];
/// A pattern for more names than this could be too large to compile.
const NAMES_AT_ONCE: usize = 100;

/// `gone` are the paths of the files that move or are deleted. Call it once the links that can be
/// rewritten are.
pub(super) fn warn(copy: &mut WorkingCopy<'_>, gone: &[&str]) {
    let (pages, files): (Vec<&str>, Vec<&str>) = gone.iter().partition(|it| is_markdown(it));
    let to = |path| copy.merged.map_or(copy.destination(path), |it| it.1.path());
    let renamed = pages
        .iter()
        .filter(|it| to(it) == **it || stem(to(it)) != stem(it));
    let patterns = [
        patterns(&BY_PATH, pages.iter().map(|it| stem(it))),
        patterns(&BY_NAME, renamed.map(|it| stem(it))),
        patterns(&TO_A_FILE, files.iter().map(|it| file_name(it))),
    ];
    for other in copy.wiki.pages() {
        let (path, to) = (other.path(), copy.destination(other.path()));
        let text = copy.text(path).unwrap_or(other.text());
        // Its pictures' paths start from its folder.
        let own = text.find("srcset=").filter(|_| folder(to) != folder(path));
        let ends = patterns
            .iter()
            .flatten()
            .filter_map(|it| Some(it.find(text)?.end() - 1));
        if let Some(at) = own.or_else(|| ends.filter(|_| gone != [path]).min()) {
            let line = text[..text.floor_char_boundary(at)].matches('\n').count() + 1;
            let shown = copy.shown(to);
            copy.warn(format!(
                "{shown}:{line}: a reference in another program's syntax was left as it is; mend it by hand"
            ));
        }
    }
}

/// Names the pages, bases, canvases and Obsidian settings that still refer to a folder which moves.
pub(super) fn warn_of_folder(copy: &mut WorkingCopy<'_>, old: &str) {
    let name = regex::escape(old);
    let quoted = format!(r#"["']/?{name}(?:/[^"'\n]*)?\\?["']"#);
    let linked = format!(r"\]\([./]*{}/?\)", name.replace(' ', "(?: |%20)"));
    let in_page = format!(
        r"(?i:\bfrom\b|folder|\bpath\b|dv\.pages)[^\n]*?{quoted}|(?i:path|folder) includes {name}|{linked}"
    );
    let (Ok(in_page), Ok(quoted), wiki) = (Regex::new(&in_page), Regex::new(&quoted), copy.wiki)
    else {
        return;
    };
    let pages = wiki
        .pages()
        .filter(|it| in_page.is_match(copy.text(it.path()).unwrap_or(it.text())));
    let settings = entries_of(wiki.folder.root.join(".obsidian"))
        .filter_map(|it| it.file_name().into_string().ok());
    let settings = settings
        .filter(|it| it.ends_with(".json") && !it.starts_with("workspace"))
        .map(|it| format!(".obsidian/{it}"));
    let boards = wiki
        .attachments()
        .iter()
        .filter(|it| it.ends_with(".base") || it.ends_with(".canvas"));
    let is_stale = |path: &String| match copy.text(path) {
        Some(text) => quoted.is_match(text),
        None => scan::read_small(&wiki.folder.root, path).is_some_and(|it| quoted.is_match(&it)),
    };
    let others = boards.cloned().chain(settings.sorted()).filter(is_stale);
    for path in Vec::from_iter(pages.map(|it| it.path().to_owned()).chain(others)) {
        let shown = copy.shown(copy.destination(&path));
        copy.warn(format!(
            "{shown}: it still names the folder {old}; mend it by hand"
        ));
    }
}

fn patterns<'a>(forms: &[&str], names: impl Iterator<Item = &'a str>) -> Vec<Regex> {
    let names = Vec::from_iter(
        names
            .map(|it| regex::escape(it).replace(' ', "(?: |%20|-)"))
            .unique(),
    );
    let pattern = |names: &[String]| {
        let any = format!("(?:{})", names.join("|"));
        Regex::new(&format!("(?i){}", forms.join("|").replace("NAME", &any))).ok()
    };
    names.chunks(NAMES_AT_ONCE).filter_map(pattern).collect()
}

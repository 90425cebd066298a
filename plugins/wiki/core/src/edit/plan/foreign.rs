//! Names the pages that refer to a page in the syntax of a site generator or of an editor's plugin.
//! What such a reference means depends on that program's settings, so it is never rewritten.

use regex::Regex;

use super::working_copy::WorkingCopy;
use crate::Page;
use crate::paths::{folder, stem};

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

/// Call it once the links that can be rewritten are.
pub(super) fn warn(copy: &mut WorkingCopy<'_>, page: Page<'_>) {
    let (name, to) = (stem(page.path()), copy.destination(page.path()));
    let is_only_moved = to != page.path() && stem(to) == name;
    let has_left_folder = folder(to) != folder(page.path());
    let by_name = BY_NAME.iter().filter(|_| !is_only_moved);
    let forms = Vec::from_iter(BY_PATH.iter().chain(by_name).copied()).join("|");
    let name = regex::escape(name).replace(' ', "(?: |%20|-)");
    let Ok(pattern) = Regex::new(&format!("(?i){}", forms.replace("NAME", &name))) else {
        return;
    };
    for other in copy.wiki.pages() {
        let text = copy.text(other.path()).unwrap_or(other.text());
        let is_itself = other.index() == page.index();
        let found = match is_itself {
            // Its pictures' paths start from its folder.
            true => text.find("srcset=").filter(|_| has_left_folder),
            false => pattern.find(text).map(|it| it.end() - 1),
        };
        if let Some(at) = found {
            let line = text[..at].matches('\n').count() + 1;
            let shown = copy.shown(copy.destination(other.path()));
            copy.warn(format!(
                "{shown}:{line}: a reference in another program's syntax was left as it is; mend it by hand"
            ));
        }
    }
}

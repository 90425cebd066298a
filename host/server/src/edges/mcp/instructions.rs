//! What a client's model is told at the start. Some clients keep only the first 2,000 characters.

use pontoon_engine::{Engine, ToolPolicy};
use pontoon_plugin_api::Context;

use super::llmwiki::BridgeTool;
use super::tools::has_own_readers;

/// The sources' names take no more than this, to leave room for what the wikis hold.
const NAMES_CHARS: usize = 250;

pub(super) async fn for_caller(engine: &Engine, cx: &Context) -> String {
    let sources = engine
        .sources()
        .into_iter()
        .filter(|it| engine.may_use(&cx.rights, it));
    let (mut names, mut unnamed) = (String::new(), 0);
    for source in sources {
        match names.len() + source.id.len() < NAMES_CHARS {
            true => {
                names += &format!(
                    "{}`{}`",
                    if names.is_empty() { "" } else { ", " },
                    source.id
                )
            }
            false => unnamed += 1,
        }
    }
    if unnamed > 0 {
        names += &format!(" and {unnamed} more");
    }
    let toolbox = engine.toolbox(cx).await;
    let reading = match has_own_readers(engine, cx, &toolbox) {
        true => "",
        false => " `llmwiki_read` returns a cited page whole.",
    };
    let first_tool = BridgeTool::Run.name();
    let opening = match names.as_str() {
        "" => "There is no wiki to search here. Choose a tool by its own description.".into(),
        _ if !ToolPolicy::of_caller(&cx.rights).allows(&[first_tool]) => {
            format!("The sources here are {names}.")
        }
        _ => format!(
            "For a question that these sources may answer, start with `{first_tool}`: {names}. It searches them \
             all and cites its pages.{reading}"
        ),
    };
    format!("{opening}\n\n{}", toolbox.instructions)
        .trim_end()
        .into()
}

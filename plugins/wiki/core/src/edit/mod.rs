//! Edits that change only the bytes they must, and never lose one.

mod error;
mod names;
mod plan;
mod request;
mod store;

pub use error::{Code, EditError};
pub(crate) use names::{TYPES, bare_type, is_same_type, usual_folder};
pub use names::{slug_for_title, slug_of};
pub use plan::{Change, Plan};
pub use request::{
    AddEdge, AddNode, Dangling, Done, Edit, EditPage, Moved, OnConflict, Origin, Replace,
    UpdateNode,
};
pub use store::{Edited, Editor, HistoryEntry, Label, Writer, is_agent_state};
pub(crate) use store::{STATE, keep_out_of_git};

/// The date in UTC, as `YYYY-MM-DD`.
pub fn today() -> String {
    jiff::Timestamp::now().strftime("%Y-%m-%d").to_string()
}

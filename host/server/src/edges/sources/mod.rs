//! Each source on this host under `/sources/NAME/`, in the protocol of `llmwiki-serve`.
//! See `docs/source-protocol.md`.

mod a2a;
mod about;
mod address;
mod arguments;
mod graph;
pub(crate) mod guidance;
mod hit;
mod http;
mod page;
mod refusal;
mod rpc;
mod search;
mod sections;
mod served;
mod stream;
mod tools;

pub(crate) use self::address::{is_shown, local_at, url_of, usual};
pub(crate) use self::http::routes;

/// The runs of letters and digits in a text.
fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|it: char| !it.is_alphanumeric())
        .filter(|it| !it.is_empty())
}

//! Each source on this host under `/sources/NAME/`, in the protocol of `llmwiki-serve`.
//! See `docs/source-protocol.md`.

mod arguments;
mod hit;
mod http;
mod refusal;
mod search;
mod served;

pub(crate) use self::http::routes;

//! Each source on this host under `/sources/NAME/`, in the protocol of `llmwiki-serve`.
//! See `docs/reference/source-protocol.md`.

mod a2a;
mod about;
mod error;
mod graph;
mod hit;
mod http;
mod mcp;
mod page;
mod request;
mod rpc;
mod search;
mod sections;
mod tools;

pub(crate) use self::http::routes;

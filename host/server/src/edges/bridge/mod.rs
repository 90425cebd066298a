//! The protocol of `llmwiki-agent-bridge`, which `llmwiki-chat` speaks. See `docs/reference/bridge.md`.

mod discovery;
pub(crate) mod logs;
mod send;
mod settings;

pub use self::discovery::health_json;
use crate::http::openapi::{Routes, to};
use crate::shared::llmwiki::request::RunRequest;

pub(crate) fn routes() -> Routes {
    let ask = to("Ask a question")
        .takes::<RunRequest>()
        .gives::<send::Task>();
    let save = to("Change settings").takes::<settings::Config>();
    let register = to("Replace the registered sources").takes::<settings::Sources>();
    Routes::new("Bridge")
        .get(
            "/health",
            discovery::health,
            to("See how the host is set up").query("probe", "boolean"),
        )
        .post("/message:send", send::send, ask)
        .get(
            "/sources",
            discovery::sources,
            to("List the sources").query("probe", "boolean"),
        )
        .get(
            "/settings.json",
            settings::show,
            to("Read the settings, without secrets"),
        )
        .put("/settings/config.json", settings::save_config, save)
        .get(
            "/settings/sources.json",
            settings::show_sources,
            to("List the registered sources"),
        )
        .put("/settings/sources.json", settings::save_sources, register)
}

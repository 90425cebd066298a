//! The bridge protocol of `pontoon serve`.

mod citations;
mod guards;
mod mistakes;
mod openapi;
mod options;
mod runs;
mod settings;
mod sources;
mod stand_in;
mod tools;

use support::{Home, Reply, Value};

const CONFIG: &str = "/settings/config.json";
const SOURCES: &str = "/settings/sources.json";
const SEND: &str = "/message:send";

/// A home with a one-page wiki in `harbour`.
fn harbour() -> Home {
    let home = Home::new();
    home.write(
        "harbour/fog.md",
        "# Fog\n\nIn fog the ferry stays moored.\n",
    );
    home
}

#[track_caller]
fn assert_refused(reply: &Reply, status: u16, code: &str) -> Value {
    let body = reply.expect(status);
    assert_eq!(body["error"]["code"], code);
    body
}

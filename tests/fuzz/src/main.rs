//! One program for every target, so that it is linked once. `FUZZ_TARGET` chooses.

#![no_main]

use std::sync::LazyLock;

static TARGET: LazyLock<String> =
    LazyLock::new(|| std::env::var("FUZZ_TARGET").unwrap_or_default());

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let text = || String::from_utf8_lossy(bytes);
    match TARGET.as_str() {
        "citations" => pontoon_engine::ask::fuzz::answer(&text()),
        "frames" => pontoon_fuzz::frames::lines(&text()),
        "frontmatter" => pontoon_fuzz::wiki::field_edit(&text()),
        "links" => pontoon_fuzz::wiki::page(&text()),
        "pdf" => pontoon_fuzz::pdf::file(bytes),
        "plans" => pontoon_curators::fuzz_plan(&text()),
        "streams" => pontoon_cli_agents::fuzz_stream(&text()),
        other => panic!("there is no target `{other}`"),
    }
});

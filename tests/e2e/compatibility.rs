//! Plugins from the first release, in today's host. They live in `tests/compat`.

use support::*;

use crate::examples::{assert_conforms, copy_folder};

#[tokio::test]
async fn a_library_built_on_the_first_abi_answers_in_the_host_and_in_a_child() {
    for isolate in [false, true] {
        let home = Home::new();
        let file = home.plugin(&library("frozen_v1"));
        home.settings(&format!("[plugins.frozen_v1]\nisolate = {isolate}"));
        let result = home.run(&["ask", "Any fog?", "--json"]).await.ok().json();
        assert_eq!(each(&result["citations"], "id"), ["frozen:echo"]);
        let passage = &result["citations"][0]["passages"][0];
        assert_eq!(passage["text"], "The frozen library heard: Any fog?");
        assert_conforms(&home, &file, json!({}), &["search"]).await;
    }
}

#[tokio::test]
async fn a_plugin_that_only_replays_protocol_1_still_serves_as_every_kind() {
    let home = Home::new();
    let files = ["plugin.toml", "replay.py", "transcript.txt"];
    let folder = copy_folder(&home, "tests/compat/v1", &files);
    let checks = [
        "search",
        "neighbors",
        "streaming",
        "run, streaming",
        "call tide",
    ];
    assert_conforms(&home, &folder, json!({}), &checks).await;

    let result = home.run(&["ask", "tide", "--json"]).await.ok().json();
    assert_eq!(each(&result["citations"], "id"), ["harbour:tides"]);
    assert_eq!(result["answer"], "At noon [1](#citation-1).");
    assert_has(
        &home.run(&["call", "tide"]).await.ok().stdout,
        "High tide is at noon.",
    );

    let refused = home.run(&["ask", "busy"]).await.exits(1);
    assert_has(&refused.stderr, "HTTP 429");
    assert_has(&refused.stderr, "ask less often");
}

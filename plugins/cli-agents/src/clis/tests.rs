//! The readers, on output recorded from the real programs in `streams/`.

use pontoon_plugin_api::prelude::*;
use proptest::prelude::{ProptestConfig, Strategy, any, prop, prop_oneof, proptest};
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use super::ALL;
use super::fuzz::{fuzz_stream, read_all};
use crate::transcript::{Transcript, failure};

const STREAMS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/src/clis/streams");

/// Written from Antigravity's documentation, not recorded.
const AGY: &str = r#"{"event":"init","conversation_id":"c1","init":{"cwd":"/workspace","tools":[],"permission_mode":"plan"}}
{"event":"step_update","step_update":{"step_index":0,"state":"DONE","step_type":"user_input"}}
{"event":"step_update","step_update":{"step_index":1,"state":"ACTIVE","step_type":"agent_response","text_delta":"Reading it."}}
{"event":"step_update","step_update":{"step_index":2,"state":"ACTIVE","step_type":"tool","tool_name":"run","tool_info":{"parameters":{"command":"cat notes.txt"}}}}
{"event":"step_update","step_update":{"step_index":2,"state":"DONE","step_type":"tool","tool_name":"run","tool_info":{"output":"hello"}}}
{"event":"step_update","step_update":{"step_index":3,"state":"ACTIVE","step_type":"agent_response","text_delta":"It says "}}
{"event":"step_update","step_update":{"step_index":3,"state":"DONE","step_type":"agent_response","text_delta":"hello."}}
{"event":"result","result":{"conversation_id":"c1","status":"SUCCESS","response":"It says hello.","usage":{"input_tokens":20,"output_tokens":10}}}
"#;

fn recorded(name: &str) -> String {
    match name {
        "agy-tool" => AGY.into(),
        _ => std::fs::read_to_string(format!("{STREAMS}/{name}.jsonl")).unwrap(),
    }
}

fn read(cli: &str, resumed: &str, output: &str) -> (Transcript, Result<()>) {
    let cli = ALL.iter().find(|it| it.name == cli).unwrap();
    read_all(cli, resumed, output)
}

fn replay(cli: &str, case: &str) -> (Transcript, Result<()>) {
    read(cli, "", &recorded(&format!("{cli}-{case}")))
}

/// The events, as a user would watch them.
fn shown(transcript: &Transcript) -> String {
    let show = |event: &Event| match event {
        Event::Text { text, .. } => text.clone(),
        Event::Tool { detail, .. } if detail.contains("cat notes.txt") => "[cat]".into(),
        _ => String::new(),
    };
    transcript.events.iter().map(show).collect()
}

#[test]
fn text_is_shown_once_whether_whole_or_in_pieces() {
    for (cli, case) in [
        ("claude", "plain"),
        ("claude", "partial"),
        ("codex", "plain"),
        ("gemini", "plain"),
        ("opencode", "plain"),
    ] {
        let (transcript, ended) = replay(cli, case);
        ended.unwrap();
        assert_eq!(transcript.answer, "Hello from the mock.", "{cli}");
        assert_eq!(shown(&transcript), transcript.answer, "{cli}");
        assert_eq!(transcript.warnings, [""; 0], "{cli}");
    }
}

#[test]
fn the_answer_is_what_follows_the_last_tool() {
    for cli in ALL.map(|cli| cli.name) {
        let output = recorded(&format!("{cli}-tool"));
        let untidy = format!("Update available!\n\u{feff}{{\"type\":\"new\"}}\n{output}")
            .replace('\n', "\r\n");
        for output in [output, untidy] {
            let (transcript, ended) = read(cli, "", &output);
            ended.unwrap();
            assert_eq!(transcript.answer, "It says hello.", "{cli}");
            assert_eq!(
                shown(&transcript),
                "Reading it.[cat]\n\nIt says hello.",
                "{cli}"
            );
            assert_eq!(
                (
                    transcript.usage.input_tokens,
                    transcript.usage.output_tokens
                ),
                (20, 10),
                "{cli}"
            );
        }
    }
}

#[test]
fn a_resume_must_keep_its_session() {
    for cli in ["claude", "codex", "gemini", "opencode"] {
        let (session, output) = (
            replay(cli, "tool").0.session,
            recorded(&format!("{cli}-resume")),
        );
        let (transcript, ended) = read(cli, &session, &output);
        ended.unwrap();
        assert_eq!(transcript.answer, "You asked about notes.txt.", "{cli}");
        assert_eq!(
            read(cli, "another", &output).1.unwrap_err().kind,
            ErrorKind::NotFound,
            "{cli}"
        );
    }
    let lost = replay("claude", "resume-unknown").1.unwrap_err();
    assert!(
        lost.message.contains("No conversation found") && lost.status.is_none(),
        "{lost}"
    );
}

#[test]
fn a_refused_key_is_an_error_and_never_text() {
    for cli in ["claude", "codex", "gemini", "opencode"] {
        let (transcript, ended) = replay(cli, "failure");
        let error = ended.unwrap_err();
        assert_eq!(
            (error.kind, error.status),
            (ErrorKind::Unauthorized, Some(401)),
            "{cli}"
        );
        assert!(!transcript.has_text, "{cli}");
    }
}

#[test]
fn a_refused_tool_is_a_warning() {
    for (cli, tools) in [
        ("claude", ["Write", "Bash"].as_slice()),
        ("opencode", &["write", "bash"]),
    ] {
        let (transcript, ended) = replay(cli, "denied");
        ended.unwrap();
        let expected: Vec<_> = tools
            .iter()
            .map(|tool| format!("the agent was not allowed to use {tool}"))
            .collect();
        assert_eq!(transcript.warnings, expected);
    }
    assert_eq!(
        replay("codex", "denied").0.warnings,
        ["the agent could not change /workspace/w.txt"]
    );
}

#[test]
fn reconnecting_and_other_tools_do_not_end_a_run() {
    for (cli, case) in [
        ("codex", "reconnect"),
        ("codex", "mcp"),
        ("gemini", "plan-exit"),
    ] {
        let (transcript, ended) = replay(cli, case);
        ended.unwrap();
        assert_eq!(transcript.answer, "Done.", "{case}");
    }
}

#[test]
fn output_that_stops_early_is_never_a_success() {
    for cli in ALL.map(|cli| cli.name) {
        let output = recorded(&format!("{cli}-tool"));
        let lines: Vec<_> = output.split_inclusive('\n').collect();
        for kept in 0..lines.len() {
            assert!(
                read(cli, "", &lines[..kept].concat()).1.is_err(),
                "{cli} after {kept} lines"
            );
        }
    }
}

#[test]
fn plain_text_is_an_answer_with_a_warning() {
    let (transcript, ended) = read("claude", "", "It is\nfine.\n");
    ended.unwrap();
    assert_eq!(
        (transcript.answer.as_str(), transcript.warnings.len()),
        ("It is\nfine.", 1)
    );
}

#[test]
fn agy_succeeds_only_when_it_says_so() {
    let result = |body| json!({"event": "result", "result": body}).to_string();
    let (transcript, ended) = read(
        "agy",
        "",
        &result(json!({"status": "ERROR", "error": "HTTP 429", "denied_actions": ["run"]})),
    );
    assert_eq!(ended.unwrap_err().kind, ErrorKind::RateLimited);
    assert_eq!(
        transcript.warnings,
        ["the agent was not allowed to use run"]
    );
    assert!(
        read(
            "agy",
            "",
            &result(json!({"status": "CANCELLED", "response": "Half"}))
        )
        .1
        .is_err()
    );
}

#[test]
fn a_status_is_found_only_as_a_whole_word() {
    for (message, status) in [
        ("unexpected status 401 Unauthorized", Some(401)),
        (r#"{"code":429}"#, Some(429)),
        ("The request failed with 503.", Some(503)),
        ("no session 11111111-401-4111", None),
        ("version 1.500 is too old", None),
        ("cannot reach http://127.0.0.1:500/v1", None),
        ("thread panicked at src/main.rs:401:9", None),
    ] {
        assert_eq!(failure(message, None).status, status, "{message}");
    }
}

/// Every recorded event, with the program that it came from.
fn events() -> Vec<(String, Value)> {
    let files = std::fs::read_dir(STREAMS)
        .unwrap()
        .map(|it| it.unwrap().path());
    let mut names: Vec<_> = files
        .map(|it| it.file_stem().unwrap().display().to_string())
        .collect();
    names.push("agy-tool".into());
    names.sort();
    let of = |name: &String| {
        let cli = name.split('-').next().unwrap();
        recorded(name)
            .lines()
            .map(|line| (cli.to_owned(), serde_json::from_str(line).unwrap()))
            .collect::<Vec<_>>()
    };
    names.iter().flat_map(of).collect()
}

/// Replaces the parts of `value` for which `choices` holds something.
fn damage(value: &mut Value, choices: &mut impl Iterator<Item = Option<Value>>) {
    match (choices.next().flatten(), value) {
        (Some(other), value) => *value = other,
        (None, Value::Array(items)) => items.iter_mut().for_each(|it| damage(it, choices)),
        (None, Value::Object(fields)) => fields.values_mut().for_each(|it| damage(it, choices)),
        (None, _) => {}
    }
}

fn odd_value() -> impl Strategy<Value = Value> {
    let extremes = vec![
        json!(null),
        json!(true),
        json!(u64::MAX),
        json!(-1),
        json!(1e308),
        json!([[]]),
        json!({}),
    ];
    prop_oneof![3 => prop::sample::select(extremes), 1 => "\\PC{0,200}".prop_map(Value::from)]
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(4), failure_persistence: None, ..Default::default() })]

    #[test]
    fn no_line_panics_a_reader(
        events in prop::sample::subsequence(events(), 40),
        choices in prop::collection::vec(prop::option::weighted(0.15, odd_value()), 1..60),
        noise in any::<String>(),
    ) {
        let mut choices = choices.into_iter().cycle();
        for (_, mut event) in events {
            damage(&mut event, &mut choices);
            let line = event.to_string();
            let cut = &line[..line.floor_char_boundary(line.len() / 2)];
            // Twice, so that counts add up.
            fuzz_stream(&format!("{line}\n{line}\n{noise}\n{cut}"));
        }
    }
}

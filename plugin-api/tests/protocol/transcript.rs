//! Replays the first protocol's transcript against each of today's ends. Either may say more than
//! was recorded, but nothing less and nothing different.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures_util::FutureExt;
use pontoon_plugin_api::pipe::{FRAME_LIMIT, Link};
use pontoon_plugin_api::prelude::*;
use pontoon_plugin_api::{Host, HostHandle, Notice};
use serde_json::{Value, json};
use tokio::sync::mpsc;

use crate::{Sdk, repo, sample, within};

/// Each frame, and whether the host sent it: `> ` marks those, and `< ` the plugin's.
pub fn frames(text: &str) -> Vec<(bool, Value)> {
    let frame = |line: &str| {
        let json = line.strip_prefix("> {").or(line.strip_prefix("< {"))?;
        Some((
            line.starts_with('>'),
            serde_json::from_str(&format!("{{{json}")).unwrap(),
        ))
    };
    text.lines().filter_map(frame).collect()
}

pub fn recorded() -> Vec<(bool, Value)> {
    frames(&std::fs::read_to_string(repo("tests/compat/v1/transcript.txt")).unwrap())
}

fn covers(today: &Value, then: &Value) -> bool {
    match (today, then) {
        (Value::Object(today), Value::Object(then)) => then.iter().all(|(key, then)| {
            today.get(key).is_some_and(|today| match key.as_str() {
                "timeout_ms" => today.is_u64() == then.is_u64(),
                "protocols" if then == &json!([1]) => today.as_array().unwrap().contains(&json!(1)),
                _ => covers(today, then),
            })
        }),
        (Value::Array(today), Value::Array(then)) => {
            today.len() == then.len() && today.iter().zip(then).all(|(a, b)| covers(a, b))
        }
        _ => today == then,
    }
}

#[track_caller]
fn assert_covers(today: &Value, then: &Value) {
    assert!(
        covers(today, then),
        "protocol 1 is broken\ntoday: {today}\nthen:  {then}"
    );
}

struct Router;

#[async_trait]
impl Host for Router {
    async fn complete(&self, cx: &Context, _: Completion) -> Result<Reply> {
        cx.emit(Event::text("Leave at eleven.")).await;
        Ok(Reply::new("Leave at eleven."))
    }

    async fn runtime_info(&self, _: &Context) -> Result<RuntimeInfo> {
        Ok(RuntimeInfo::new().model("tern").capabilities(["tools"]))
    }

    async fn list_tools(&self, _: &Context) -> Result<Vec<Tool>> {
        Ok(vec![Tool::new("wind", "Gives the wind").read_only(true)])
    }

    async fn call_tool(&self, _: &Context, _: ToolCall) -> Result<ToolOutput> {
        Ok(ToolOutput::new("Calm."))
    }
}

/// Makes the recorded calls, and returns what the host understood of each response.
async fn converse(link: Link) -> Vec<Value> {
    let plugin = link.handshake(FRAME_LIMIT).await.unwrap();
    let notices = Arc::new(Mutex::new(Vec::new()));
    let (mut setup, heard) = (Setup::default(), notices.clone());
    setup.name = "home".into();
    setup.base_dir = "/etc/pontoon".into();
    setup.data_dir = "/var/lib/pontoon/home".into();
    setup.cache_dir = "/var/cache/pontoon/harbour".into();
    setup.reply_limit = 1 << 20;
    setup.host = HostHandle::new(move |notice| heard.lock().unwrap().push(notice));
    let adapter = plugin.open("harbour", Object::new(), setup).await.unwrap();
    let (source, runtime) = (adapter.source.unwrap(), adapter.runtime.unwrap());
    let (agent, tools) = (adapter.agent.unwrap(), adapter.tools.unwrap());
    let offer = json!({"source": source.info(), "runtime": runtime.info(), "agent": agent.info(), "tools": {}});
    let mut understood = vec![json!(plugin.manifest()), offer];

    let call = Call::new().trace_id("t1").caller("owner").actor("cli");
    let cx = &Context::new(call.rights(Rights::new().drafts(true)))
        .with_timeout(Duration::from_secs(300))
        .with_host(Arc::new(Router));
    let (sink, mut events) = mpsc::channel(16);
    let streaming = &cx.clone().with_sink(Arc::new(sink));
    macro_rules! calls {
        ($($call:expr,)*) => {$(
            understood.push($call.await.map_or_else(|error| json!(error), |result| json!(result)));
        )*};
    }
    let question = Message::new(Role::User, "When is high tide?");
    let query = Query::new("tide")
        .limit(3)
        .mode(SearchMode::Lexical)
        .passage_chars(600);
    let task = Task::new("Plan a crossing")
        .workspace("/srv/boat")
        .access(Access::Write);
    calls! {
        source.search(cx, query),
        source.search(cx, Query::new("busy").limit(3)),
        source.describe(cx),
        source.read(cx, Read::new("tides")),
        source.graph(cx, GraphQuery::new(20)),
        source.neighbors(cx, NeighborQuery::new(["page:tides"]).depth(1).direction(Direction::Out)),
        source.refs(cx),
        source.probe(cx),
        runtime.complete(streaming, Completion::new(vec![question.clone()]).max_tokens(32)),
        runtime.probe(cx),
        agent.run(streaming, task.history(vec![question])),
        agent.probe(cx),
        tools.list(cx),
        tools.call(cx, ToolCall::new("tide").arguments(json!({"day": "today"}))),
        tools.call(cx, ToolCall::new("no_such_tool")),
        tools.resources(cx, ResourceQuery::new()),
        tools.read_resource(cx, Resource::new("tide://today")),
        tools.end_run(cx),
    }
    // Sent and dropped, which cancels it.
    assert!(
        tools
            .call(cx, ToolCall::new("wait"))
            .now_or_never()
            .is_none()
    );

    assert_eq!(*notices.lock().unwrap(), [Notice::ToolsChanged]);
    let events: Vec<_> = std::iter::from_fn(|| events.try_recv().ok()).collect();
    let expected = [
        Event::text("At noon "),
        Event::text("[1](#citation-1)."),
        Event::counted("planning", 1, 2),
        Event::tool("wind", "today"),
        Event::text("Leave at eleven."),
    ];
    assert_eq!(events, expected);
    understood
}

#[tokio::test]
async fn todays_host_understands_the_first_plugins() {
    let (outlet, mut sent) = mpsc::unbounded_channel();
    let link = Link::new(move |frame| drop(outlet.send(frame)), |_| {});
    let replay = async {
        let mut responses = Vec::new();
        for (from_host, frame) in recorded() {
            if from_host {
                let today = serde_json::from_str(&sent.recv().await.unwrap()).unwrap();
                assert_covers(&today, &frame);
            } else {
                link.peer().receive(&frame.to_string());
                responses.extend(
                    frame
                        .get("result")
                        .or(frame.pointer("/error/data"))
                        .cloned(),
                );
            }
        }
        responses
    };
    let (understood, mut responses) =
        within(async { tokio::join!(converse(link.clone()), replay) }).await;
    assert_eq!(responses.pop().unwrap()["kind"], "cancelled");
    assert_eq!(understood.len(), responses.len());
    for (today, then) in understood.iter().zip(&responses) {
        assert_covers(today, then);
    }
}

#[tokio::test]
async fn todays_sdk_understands_the_first_host() {
    let mut sdk = Sdk::serve(sample::plugin);
    let transcript = recorded();
    assert!(transcript.len() > 50);
    for (from_host, frame) in transcript {
        if from_host {
            sdk.send(frame);
        } else {
            assert_covers(&sdk.next().await, &frame);
        }
    }
}

#[test]
fn only_additions_are_forgiven() {
    let then = json!({"hits": [{"id": "a"}]});
    assert!(covers(&json!({"hits": [{"id": "a", "new": 1}]}), &then));
    for today in [
        json!({"hits": [{"key": "a"}]}),
        json!({"hits": [{"id": 1}]}),
        json!({"hits": []}),
    ] {
        assert!(!covers(&today, &then), "{today}");
    }
}

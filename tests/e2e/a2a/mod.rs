//! A2A: the cards, tasks and streams of the bridge and of each agent.

mod a2a_clients;
mod conventions;
mod lifetime;
mod refusals;
mod tasks;

use reqwest::Method;
use support::*;

use crate::ferry::{self, QUESTION};

const TOKEN: &str = "dummy-token";
const AGENT: &str = "/a2a/deckhand";

/// Says that it has begun, then repeats its prompt. Told to hold, it first waits for the file `go`.
const DECKHAND: &str = r#"prompt=$(cat); echo begun
    while [ "$prompt" = hold ] && [ ! -e "$HOME/go" ] && [ -d "$HOME" ]; do sleep 0.05; done
    echo "$prompt""#;

fn home() -> Home {
    let home = Home::new();
    home.settings(&format!("[server]\ntoken = '{TOKEN}'\nagents = true"));
    home.settings(&format!("[agents]\nallowed_roots = [{:?}]", home.path("")));
    home.adapter(
        "deckhand",
        "command",
        json!({"binary": "/bin/sh", "args": ["-c", DECKHAND], "sandbox": false}),
    );
    home
}

async fn serve(home: &Home) -> Server {
    let mut server = home.serve(&["--wiki", ferry::wiki()]).await;
    server.token = Some(TOKEN.into());
    server
}

fn say(text: &str) -> Value {
    json!({"message": {"messageId": "m", "role": "ROLE_USER", "parts": [{"text": text}]}})
}

fn request(server: &Server, method: Method, path: &str) -> reqwest::RequestBuilder {
    server.request(method, path).header("A2A-Version", "1.0")
}

async fn get(server: &Server, path: &str) -> Reply {
    Reply::to(request(server, Method::GET, path)).await
}

async fn post(server: &Server, path: &str, body: Value) -> Reply {
    Reply::to(request(server, Method::POST, path).json(&body)).await
}

async fn rpc(server: &Server, path: &str, method: &str, params: Value) -> Reply {
    server
        .post(
            path,
            json!({"jsonrpc": "2.0", "id": 7, "method": method, "params": params}),
        )
        .await
}

/// Starts a task of the agent that holds, and returns its id once it has written something.
async fn hold(server: &Server) -> String {
    let mut body = say("hold");
    body["configuration"] = json!({"returnImmediately": true});
    let sent = post(server, &format!("{AGENT}/message:send"), body)
        .await
        .ok();
    let id = sent["task"]["id"].as_str().unwrap();
    eventually("the first output", async || {
        answer(&get(server, &format!("{AGENT}/tasks/{id}")).await.ok()) == "begun\n"
    })
    .await;
    id.to_owned()
}

/// Returns once the stream is open.
async fn subscribe(server: &Server, id: &str) -> reqwest::Response {
    let path = format!("{AGENT}/tasks/{id}:subscribe");
    request(server, Method::POST, &path).send().await.unwrap()
}

pub fn frames(stream: &str) -> Vec<Value> {
    let data = stream
        .lines()
        .filter_map(|line| line.strip_prefix("data: "));
    data.map(|it| serde_json::from_str(it).unwrap()).collect()
}

pub fn answer(task: &Value) -> &str {
    let mut artifacts = task["artifacts"].as_array().into_iter().flatten();
    let answer = artifacts.find(|it| it["artifactId"] == "answer");
    answer.map_or("", |it| it["parts"][0]["text"].as_str().unwrap())
}

/// The answer and the state that a stream leaves its client with.
pub fn replay(updates: &[Value]) -> (String, &str) {
    let mut text = answer(&updates[0]["task"]).to_owned();
    for update in updates.iter().map(|it| &it["artifactUpdate"]) {
        if update["artifact"]["artifactId"] == "answer" {
            if update["append"] != true {
                text.clear();
            }
            text += update["artifact"]["parts"][0]["text"].as_str().unwrap();
        }
    }
    let last = &updates[updates.len() - 1];
    let status = &last.get("statusUpdate").unwrap_or(&last["task"])["status"];
    (text, status["state"].as_str().unwrap_or_default())
}

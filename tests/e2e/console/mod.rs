//! The console in a real browser, and the routes under it.

mod reading;
mod running;

use std::path::PathBuf;

use support::*;

use crate::{documents, ferry};

const ANSWER: &str = "The ferry stops when the skipper \"cannot see the white post on the far bank\" [1].\n\n\
    - A crossing that has begun is finished at **half speed**, with the bell rung every ten seconds [1].\n\
    - Service resumes once the post has stayed in sight for fifteen minutes [1].";

fn chromium() -> Option<PathBuf> {
    program("chromium", "console", "install Chromium (Debian: chromium)")
}

async fn drive(home: &Home, script: &str, plan: Value) {
    let script = [include_str!("prelude.mjs"), script].concat();
    crate::browser::drive(home, &script, plan).await;
}

/// Markup that would call `ran`, or load something from `trap`, if it were taken for HTML.
fn hostile(trap: &str) -> String {
    format!(
        "Graffiti <script>ran('script')</script> <img src=x onerror=\"ran('img')\"> <svg onload=\"ran('svg')\">\n\
         ![a picture]({trap}/image) [a script link](javascript:ran('link')) [a web link]({trap}/link)\n\n\
         <iframe src=\"{trap}/frame\"></iframe><style>@import '{trap}/style';</style>\n"
    )
}

#[tokio::test]
async fn a_browser_gets_from_first_start_to_a_cited_answer() {
    let Some(chromium) = chromium() else { return };
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let trap = format!("http://{}", listener.local_addr().unwrap());
    let hostile = hostile(&trap);
    let graffiti =
        format!("---\ntitle: Graffiti <img src=x onerror=ran('title')>\n---\n\n{hostile}");

    let model = Model::start(json!([
        {"text": "OK"},
        {"text": ANSWER},
        {"text": format!("It says \"the moon is made of cheese\" [1]. See also [77](#citation-77).\n\n{hostile}")},
        {"text": vec!["Slowly it comes [1]. "; 3000], "chunk_delay": 0.2},
    ]))
    .await;
    let elsewhere = Home::new();
    elsewhere.write("tides/graffiti.md", &graffiti);
    let remote = elsewhere.serve(&["--wiki", "tides=tides"]).await;
    // A fifth less stack than threads get, so that a host which is near the limit fails each time.
    let home = Home::new()
        .env("LLMWIKI_AGENT_BRIDGE_TIMEOUT_MS", "600000")
        .env("RUST_MIN_STACK", "1677721");
    Output::of(home.command("cp").args(["-R", ferry::wiki(), "ferry"]))
        .await
        .ok();
    home.write("ferry/graffiti.md", &graffiti);
    let server = home.serve(&["--wiki", "ferry=ferry"]).await;

    let fog = std::fs::read_to_string(home.path("ferry").join(ferry::PAGE)).unwrap();
    let plan = json!({
        "chromium": chromium,
        "url": server.url,
        "model": model.url,
        "remote": format!("{}/sources/tides", remote.url),
        "remotePid": remote.process.id(),
        "trap": trap,
        "line": fog.lines().position(|it| it.contains(ferry::FACT)).unwrap() + 1,
    });
    drive(&home, include_str!("walk.mjs"), plan).await;

    assert!(
        listener.accept().is_err(),
        "the browser loaded what a text named"
    );
    let requests = model.requests();
    let mut questions = requests.iter().filter(|it| it["method"] == "POST");
    assert_has(
        &questions.nth(2).unwrap()["body"].to_string(),
        ferry::QUESTION,
    );
}

#[tokio::test]
async fn a_cited_document_opens_at_its_page() {
    let Some(chromium) = chromium() else { return };
    let home = documents::shelf();
    let filler = "The deck is washed with *fresh* water.\n".repeat(50);
    let (mention, rule) = (
        format!("Pets wait for the lifeboat.\n{filler}"),
        "The lifeboat drill is on Mondays.",
    );
    home.write(
        "w/manual.pdf",
        documents::pdf(&[&mention, &filler, rule, &filler]),
    );
    let server = documents::ready(&home).await;
    let plan = json!({"chromium": chromium, "url": server.url});
    drive(&home, include_str!("documents.mjs"), plan).await;
}

#[tokio::test]
async fn its_files_are_public_and_its_data_is_not() {
    let home = Home::new();
    home.settings("[server]\ntoken = 'dummy-token'");
    let mut server = home.serve(&["--wiki", ferry::wiki()]).await;
    for path in ["/", "/settings", "/console/main.js"] {
        let reply = server.get(path).await;
        assert_eq!(reply.status, 200);
        let policy = reply.header("content-security-policy").unwrap();
        assert_has(policy, "default-src 'none'");
        assert_lacks(policy, "unsafe");
    }
    for path in [
        "status",
        "runs",
        "runs/a/events",
        "sessions/a",
        "page?source=a&id=b",
        "settings",
        "usage?days=1",
        "tools",
    ] {
        server
            .get(&format!("/console/api/{path}"))
            .await
            .expect(401);
    }
    server.token = Some("dummy-token".into());
    for (body, status) in [
        (json!({"query": " "}), 400),
        (json!({"question": "fog"}), 400),
        (json!({"query": "fog", "session": "gone"}), 404),
    ] {
        server.post("/console/api/runs", body).await.expect(status);
    }

    let run = server
        .post("/console/api/runs", json!({"query": ferry::QUESTION}))
        .await
        .ok();
    let events = server
        .get(&format!(
            "/console/api/runs/{}/events",
            run["run_id"].as_str().unwrap()
        ))
        .await;
    let last = events
        .text
        .lines()
        .filter_map(|it| it.strip_prefix("data:"))
        .next_back();
    let end: Value = serde_json::from_str(last.unwrap()).unwrap();
    ferry::assert_answered(&end["run"]["data"]);
}

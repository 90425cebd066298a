//! The official clients, by each binding in each version.

use super::*;

async fn tour(home: &Home, mut client: tokio::process::Command) {
    let model = Model::start(
        json!([{"text": ["It stops ", "in fog ", "[1](#citation-1)."], "repeat": true}]),
    )
    .await;
    home.adapter("model", "openai", model.settings());
    let server = serve(home).await;
    let agent = format!("{}{AGENT}/", server.url);
    let plan = json!({"bridge": server.url, "agent": agent, "token": TOKEN, "question": QUESTION});
    let seen = Output::of(client.arg(plan.to_string())).await.ok().json();

    let tours = seen["tours"].as_array().unwrap();
    assert_eq!(tours.len(), 4);
    for tour in tours {
        let (sent, said) = (&tour["sent"], "It stops in fog [1](#citation-1).");
        assert_eq!(sent["status"]["state"], "TASK_STATE_COMPLETED", "{tour:#}");
        assert_eq!(answer(sent), said);
        assert_eq!(
            sent["artifacts"][0]["parts"][0]["data"]["citations"][0]["path"],
            ferry::PAGE
        );
        assert_eq!(
            replay(tour["streamed"].as_array().unwrap()),
            (said.into(), "TASK_STATE_COMPLETED")
        );
        assert_eq!(tour["polled"]["status"]["state"], "TASK_STATE_WORKING");
        assert_eq!(tour["cancelled"]["status"]["state"], "TASK_STATE_CANCELED");
        assert_eq!(
            replay(tour["followed"].as_array().unwrap()),
            ("begun\n".into(), "TASK_STATE_CANCELED")
        );
        assert_has(tour["missing"].as_str().unwrap(), "TaskNotFound");
    }
    assert_eq!(seen["listed"]["totalSize"], 4);
}

#[tokio::test]
async fn python_sends_streams_polls_and_cancels() {
    let home = home();
    let mut python = home.command(peer("a2a-python", "bin/python"));
    python.arg(repo("tests/peers/a2a-python/tour.py"));
    tour(&home, python).await;
}

#[tokio::test]
async fn javascript_sends_streams_polls_and_cancels() {
    let home = home();
    let mut node = home.command("node");
    // Imports in evaluated code resolve from the working folder.
    node.current_dir(peer("a2a-js", "node_modules"));
    node.args([
        "--input-type=module",
        "--eval",
        include_str!("../../peers/a2a-js/tour.mjs"),
    ]);
    tour(&home, node).await;
}

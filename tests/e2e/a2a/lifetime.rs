//! Tasks and streams while hosts stop, die and start.

use rustix::process::{Pid, Signal, kill_process};

use super::*;

fn signal(server: &Server, signal: Signal) {
    kill_process(
        Pid::from_raw(server.process.id().cast_signed()).unwrap(),
        signal,
    )
    .unwrap();
}

#[tokio::test]
async fn a_draining_host_takes_polls_and_cancels_but_no_messages() {
    let home = home();
    let mut server = serve(&home).await;
    let (cancelled, finished) = (hold(&server).await, hold(&server).await);
    let stream = subscribe(&server, &finished).await;
    signal(&server, Signal::TERM);
    eventually("the drain", async || {
        server.process.log().contains("stopping once")
    })
    .await;

    post(&server, &format!("{AGENT}/message:send"), say("more"))
        .await
        .expect(503);
    let polled = rpc(&server, AGENT, "GetTask", json!({"id": finished}))
        .await
        .ok();
    assert_eq!(polled["result"]["status"]["state"], "TASK_STATE_WORKING");
    let task = post(
        &server,
        &format!("{AGENT}/tasks/{cancelled}:cancel"),
        json!({}),
    )
    .await
    .ok();
    assert_eq!(task["status"]["state"], "TASK_STATE_CANCELED");

    home.write("go", "");
    assert_eq!(
        replay(&frames(&stream.text().await.unwrap())).1,
        "TASK_STATE_COMPLETED"
    );
    assert!(server.process.wait().await.success());

    let server = serve(&home).await;
    assert_has(
        answer(
            &get(&server, &format!("{AGENT}/tasks/{finished}"))
                .await
                .ok(),
        ),
        "hold",
    );
}

#[tokio::test]
async fn a_stream_ends_with_its_host_and_resumes_at_the_next() {
    let home = home();
    let (mut owner, mut other) = (serve(&home).await, serve(&home).await);
    let id = hold(&owner).await;
    let stream = subscribe(&other, &id).await;
    assert!(other.process.stop().await.success());
    assert_eq!(
        replay(&frames(&stream.text().await.unwrap())),
        ("begun\n".into(), "TASK_STATE_WORKING")
    );

    let next = serve(&home).await;
    let stream = subscribe(&next, &id).await;
    signal(&owner, Signal::KILL);
    owner.process.wait().await;
    assert_eq!(
        replay(&frames(&stream.text().await.unwrap())).1,
        "TASK_STATE_FAILED"
    );
    let late = subscribe(&next, &id).await.text().await.unwrap();
    assert_eq!(replay(&frames(&late)).1, "TASK_STATE_FAILED");
}

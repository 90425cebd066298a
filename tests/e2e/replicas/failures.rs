//! Hosts and databases that die, stall and come back.

use std::cell::{Cell, RefCell};
use std::net::SocketAddr;
use std::time::Duration;

use futures_util::future::join_all;
use reqwest::Method;
use rustix::process::Signal;
use support::*;

use super::SUITE;
use crate::store::*;

/// A slow machine may outlast it by itself, so what runs under it may be interrupted at any time.
fn with_short_lease(home: Home) -> Home {
    home.env("PONTOON_STORE__LEASE", "3s")
}

fn spawn_at(home: &Home, address: SocketAddr) -> Process {
    let (host, port) = (address.ip().to_string(), address.port().to_string());
    home.spawn(&["serve", "--host", &host, "--port", &port])
}

async fn host_at(home: Home, address: SocketAddr) -> Host {
    let mut server = Server::ready(spawn_at(&home, address)).await;
    server.url = format!("http://{address}");
    Host::of(home, server)
}

async fn becomes_ready(host: &Host) {
    eventually("readiness", async || {
        host.server.get("/readyz").await.status == 200
    })
    .await;
}

async fn assert_alive_but_not_ready(host: &Host) {
    let found = host.server.get("/readyz").await.expect(503);
    assert_eq!(
        [&found["status"], &found["storage"]],
        ["not_ready", "error"]
    );
    assert_eq!(host.server.get("/healthz").await.status, 200);
}

/// The example of the documentation, with these hosts in it.
fn proxy_config(port: u16, hosts: [SocketAddr; 2]) -> String {
    let page = std::fs::read_to_string(repo("docs/reference/postgresql.md")).unwrap();
    let example = page.split_once("```nginx\n").unwrap().1;
    let example = example.split_once("```").unwrap().0;
    example
        .replace("10.0.0.1:8788", &hosts[0].to_string())
        .replace("10.0.0.2:8788", &hosts[1].to_string())
        .replace("listen 80;", &format!("listen 127.0.0.1:{port};"))
}

/// Clients that send tasks and poll them, and note what they were promised.
#[derive(Default)]
struct Load {
    sent: Cell<usize>,
    /// Each job that was accepted, with its task's id.
    accepted: RefCell<Vec<(String, String)>>,
    /// Each task that was seen to have ended.
    ended: RefCell<Vec<Value>>,
    refusals: Cell<usize>,
    is_over: Cell<bool>,
}

impl Load {
    async fn client(&self, door: &Door) {
        while !self.is_over.get() {
            let job = format!("job-{}", self.sent.replace(self.sent.get() + 1));
            if self.one_job(door, job).await.is_none() {
                self.refusals.set(self.refusals.get() + 1);
            }
        }
    }

    async fn one_job(&self, door: &Door, job: String) -> Option<()> {
        let ask = async |request: reqwest::RequestBuilder| -> Option<Value> {
            tokio::time::sleep(Duration::from_millis(50)).await;
            let response = request.send().await.ok()?;
            let status = response.status();
            assert!(
                status.is_success() || status.is_server_error(),
                "{job}: {status}"
            );
            response.error_for_status().ok()?.json().await.ok()
        };
        let sent = ask(door.sending(&job, &job)).await?;
        let id = sent["task"]["id"].as_str().unwrap();
        self.accepted.borrow_mut().push((job.clone(), id.into()));
        loop {
            let task = ask(door.request(Method::GET, &format!("/tasks/{id}"))).await?;
            if has_ended(&task) {
                self.ended.borrow_mut().push(task);
                return Some(());
            }
        }
    }

    async fn is_served(&self) {
        let completed = || {
            self.ended
                .borrow()
                .iter()
                .filter(|it| state(it) == COMPLETED)
                .count()
        };
        let before = completed();
        eventually("more completed tasks", async || completed() >= before + 8).await;
    }
}

#[tokio::test]
async fn under_load_a_host_and_then_the_database_are_killed() {
    let (Some(nginx), Some(mut site)) = (Nginx::find(SUITE), Site::postgres(SUITE).await) else {
        return;
    };
    let addresses = [own_address(), own_address()];
    let (mut doomed, steady) = tokio::join!(
        host_at(with_short_lease(site.home()), addresses[0]),
        host_at(site.home(), addresses[1])
    );
    let proxy = Nginx::start(&nginx, |port| proxy_config(port, addresses)).await;
    let (front, load) = (
        Door::new(&format!("http://127.0.0.1:{}", proxy.port)),
        Load::default(),
    );

    let trouble = async {
        load.is_served().await;
        let orphan = doomed.door.begin("orphan", "job-held-orphan").await;
        doomed.kill().await;
        let leases = |condition: &str| {
            format!(
                "SELECT count(*) FROM runs WHERE owner = (SELECT owner FROM runs WHERE id = '{orphan}')
                 AND result IS NULL AND {condition}"
            )
        };
        let beyond_one_lease =
            leases("lease_until > extract(epoch FROM clock_timestamp()) * 1000 + 3001");
        assert_eq!(site.database().sql(&beyond_one_lease).await, "0");
        eventually("all its runs to end", async || {
            front.task(&orphan).await;
            site.database().sql(&leases("true")).await == "0"
        })
        .await;
        assert_eq!(steady.run(&orphan).await["status"], "interrupted");
        steady.server.get("/readyz").await.ok();
        load.is_served().await;

        let second = host_at(site.home(), addresses[0]).await;
        let survivor = steady.door.begin("survivor", "job-held-survivor").await;
        let stream = second.door.subscribe(&survivor).await;
        load.is_served().await;
        site.postgres.as_mut().unwrap().kill().await;
        for host in [&steady, &second] {
            assert_alive_but_not_ready(host).await;
        }
        Reply::to(front.sending("refused", "job-refused"))
            .await
            .expect(503);
        site.release("job-held-survivor");
        let (home, refusals) = (site.home(), load.refusals.get());
        let latecomer = home.spawn(&["serve", "--port", "0"]);
        eventually("work and refusals during the outage", async || {
            site.read("ledger").contains("-job-held-survivor")
                && latecomer.log().contains("waiting for the store")
                && load.refusals.get() > refusals
        })
        .await;

        site.postgres.as_mut().unwrap().restart(&[]).await;
        let latecomer = Host::of(home, Server::ready(latecomer).await);
        for host in [&steady, &second, &latecomer] {
            becomes_ready(host).await;
            assert_lacks(&host.server.process.log(), "dummy");
        }
        assert_eq!(
            streamed(stream).await,
            ["begun\njob-held-survivor", COMPLETED]
        );
        load.is_served().await;
        load.is_over.set(true);
        second
    };
    let (_second, _) = tokio::join!(trouble, join_all((0..4).map(|_| load.client(&front))));

    for seen in load.ended.take() {
        assert_eq!(front.task(seen["id"].as_str().unwrap()).await, seen);
    }
    for (job, id) in load.accepted.take() {
        let task = front.ended(&id).await;
        if state(&task) == COMPLETED {
            assert_eq!(answer(&task).trim(), format!("begun\n{job}"));
        } else {
            let run = steady.run(&id).await;
            assert_eq!(run["status"], "interrupted", "{run}");
            let owners = format!(
                "SELECT count(DISTINCT owner) FROM runs WHERE id = '{id}' OR session = 'orphan'"
            );
            assert_eq!(
                site.database().sql(&owners).await,
                "1",
                "a live host lost {job}"
            );
        }
    }
    let ledger = site.read("ledger");
    for job in ledger.lines().filter_map(|line| line.strip_prefix('+')) {
        assert_eq!(site.starts(job), 1, "{job}");
    }
    assert_eq!(site.starts("job-refused"), 0);
}

#[tokio::test]
async fn a_host_that_is_cut_off_stops_its_runs_and_recovers() {
    let Some(site) = Site::postgres(SUITE).await else {
        return;
    };
    let (host, impatient) = tokio::join!(
        Host::start(with_short_lease(site.home()), &[]),
        Host::start(site.home().env("PONTOON_STORE__TIMEOUT", "2s"), &[])
    );
    becomes_ready(&impatient).await;
    let (mut id, mut agent) = (String::new(), String::new());
    // On a busy machine, so short a lease may run out before the agent has started.
    eventually("an agent at work", async || {
        id = host.door.begin("talk", "job-held").await;
        agent = format!("/proc/{}/cwd", site.read("job-held.pid").trim());
        std::fs::read_link(&agent).is_ok()
    })
    .await;

    site.database().freeze();
    assert_alive_but_not_ready(&impatient).await;
    eventually("the agent to be stopped", async || {
        std::fs::read_link(&agent).is_err()
    })
    .await;

    site.database().thaw();
    becomes_ready(&impatient).await;
    host.door.ended(&id).await;
    assert_eq!(host.run(&id).await["status"], "interrupted");
}

#[tokio::test]
async fn a_host_that_wakes_late_does_not_start_what_was_given_up() {
    let Some(site) = Site::postgres(SUITE).await else {
        return;
    };
    let (sleeper, other) = site.two_hosts().await;
    let first = other.door.begin("talk", "job-held").await;
    let queued = sleeper.door.send("talk", "job-queued").await;
    sleeper.signal(Signal::STOP);
    site.age(&[&queued]).await;
    assert_eq!(other.run(&queued).await["status"], "interrupted");
    site.release("job-held");
    other.door.ended(&first).await;

    sleeper.signal(Signal::CONT);
    eventually("it to drop the run", async || {
        let metrics = sleeper.server.get("/metrics").await.text;
        metrics.contains("pontoon_active_runs 0")
    })
    .await;
    assert_eq!(sleeper.run(&queued).await["status"], "interrupted");
    assert_eq!(site.starts("job-queued"), 0);
}

#[tokio::test]
async fn a_lease_is_renewed_and_a_read_only_database_is_not_ready() {
    let Some(mut site) = Site::postgres(SUITE).await else {
        return;
    };
    let host = site.host().await;
    let id = host.door.begin("talk", "job-held").await;
    let in_half_an_hour = "(extract(epoch FROM clock_timestamp()) + 1800) * 1000";
    site.database()
        .sql(&format!("UPDATE runs SET lease_until = {in_half_an_hour}"))
        .await;
    let is_renewed = format!("SELECT lease_until > {in_half_an_hour} FROM runs");
    eventually("a renewal", async || {
        site.database().sql(&is_renewed).await == "t"
    })
    .await;

    let postgres = site.postgres.as_mut().unwrap();
    postgres
        .restart(&["default_transaction_read_only=on"])
        .await;
    assert_alive_but_not_ready(&host).await;
    postgres.restart(&[]).await;
    becomes_ready(&host).await;
    site.release("job-held");
    assert_eq!(state(&host.door.ended(&id).await), COMPLETED);
}

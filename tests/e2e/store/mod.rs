//! One suite for the store, run on SQLite, on PostgreSQL and behind PgBouncer, through hosts that share it.

mod suite;

use reqwest::Method;
use rustix::process::{Pid, Signal, kill_process};
use support::*;

pub use crate::a2a::answer;

pub const TOKEN: &str = "dummy-token";
pub const AGENT: &str = "/a2a/deckhand";

pub const COMPLETED: &str = "TASK_STATE_COMPLETED";
pub const FAILED: &str = "TASK_STATE_FAILED";

/// Enters each start and end of its job in a ledger. A `job-held` waits for a file of its own name.
const DECKHAND: &str = r#"told=$(cat); job=$(echo "$told" | grep -o 'job-[a-z0-9-]*' | tail -n 1)
    echo "$told" > "$0/$job.told"; echo $$ > "$0/$job.pid"; echo "+$job" >> "$0/ledger"; echo begun
    case $job in job-held*) until [ -e "$0/$job" ] || [ ! -d "$0" ]; do sleep 0.05; done; esac
    echo "$job"; echo "-$job" >> "$0/ledger""#;

macro_rules! on_each_database {
    ($($test:ident,)*) => {
        mod sqlite {$(
            #[tokio::test]
            async fn $test() {
                super::suite::$test(&super::Site::sqlite()).await;
            }
        )*}
        mod postgres {$(
            #[tokio::test]
            async fn $test() {
                if let Some(site) = super::Site::postgres("store::postgres").await {
                    super::suite::$test(&site).await;
                }
            }
        )*}
        mod pgbouncer {$(
            #[tokio::test]
            async fn $test() {
                if let Some(site) = super::Site::pooled("transaction").await {
                    super::suite::$test(&site).await;
                }
            }
        )*}
    };
}

on_each_database! {
    a_task_is_polled_streamed_and_cancelled_on_another_host,
    runs_of_a_session_take_turns_across_hosts,
    a_dead_hosts_runs_are_interrupted_and_its_session_goes_on,
    any_text_is_kept_and_lists_filter_and_page,
    sessions_are_listed_deleted_and_expired,
    an_export_is_imported_once_and_whole_or_not_at_all,
}

mod pgbouncer_modes {
    use super::*;

    #[tokio::test]
    async fn session_pooling_works_too() {
        if let Some(site) = Site::pooled("session").await {
            suite::runs_of_a_session_take_turns_across_hosts(&site).await;
        }
    }

    /// A host would wait for ever for what it took to be an outage.
    #[tokio::test]
    async fn a_poolers_refusal_ends_the_start() {
        let Some(site) = Site::pooled("statement").await else {
            return;
        };
        let good = site.database().url();
        for (url, complaint) in [
            (good.clone(), "`transaction` or `session`"),
            (good.replace("dummy", "other"), "authentication failed"),
            (format!("{good}-absent"), "no such database"),
        ] {
            let home = Home::new().env("PONTOON_STORE__URL", url);
            let refused = home.run(&["serve", "--port", "0"]).await.exits(2);
            assert_has(&refused.stderr, complaint);
        }
    }
}

/// A store, and the folder where the agents of all its hosts keep their ledger.
pub struct Site {
    pub postgres: Option<Postgres>,
    pub folder: Home,
}

impl Site {
    pub fn sqlite() -> Self {
        Self {
            postgres: None,
            folder: Home::new(),
        }
    }

    pub async fn postgres(suite: &str) -> Option<Self> {
        Some(Self {
            postgres: Some(Postgres::start(suite).await?),
            folder: Home::new(),
        })
    }

    pub async fn pooled(mode: &str) -> Option<Self> {
        let suite = "store::pgbouncer";
        let postgres = Postgres::start(suite).await?.pooled(suite, mode).await?;
        Some(Self {
            postgres: Some(postgres),
            folder: Home::new(),
        })
    }

    pub fn database(&self) -> &Postgres {
        self.postgres.as_ref().unwrap()
    }

    /// One more machine. No test waits for so long a lease or timeout, and no slow machine outlasts it.
    pub fn home(&self) -> Home {
        let home = Home::new();
        let place = match &self.postgres {
            Some(postgres) => format!("url = '{}'", postgres.url()),
            None => format!("path = {:?}", self.folder.path("store.db")),
        };
        home.settings(&format!("[store]\n{place}\nlease = '1h'\ntimeout = '1h'"));
        home.settings(&format!("[server]\ntoken = '{TOKEN}'\nagents = true"));
        home.settings(&format!("[agents]\nallowed_roots = [{:?}]", home.path("")));
        let args = json!(["-c", DECKHAND, self.folder.path("")]);
        home.adapter(
            "deckhand",
            "command",
            json!({"binary": "/bin/sh", "args": args, "sandbox": false}),
        );
        home
    }

    pub async fn host(&self) -> Host {
        Host::start(self.home(), &[]).await
    }

    pub async fn two_hosts(&self) -> (Host, Host) {
        tokio::join!(self.host(), self.host())
    }

    pub fn release(&self, job: &str) {
        self.folder.write(job, "");
    }

    pub fn read(&self, file: &str) -> String {
        std::fs::read_to_string(self.folder.path(file)).unwrap_or_default()
    }

    pub fn starts(&self, job: &str) -> usize {
        let (ledger, entry) = (self.read("ledger"), format!("+{job}"));
        ledger.lines().filter(|line| *line == entry).count()
    }

    /// As if these tasks' leases had run out. With SQLite, locks tell of a death at once.
    pub async fn age(&self, ids: &[&str]) {
        if let Some(postgres) = &self.postgres {
            let ids = ids.join("', '");
            postgres
                .sql(&format!(
                    "UPDATE runs SET lease_until = 0 WHERE id IN ('{ids}')"
                ))
                .await;
        }
    }
}

pub struct Host {
    pub server: Server,
    pub door: Door,
    pub home: Home,
}

impl Host {
    pub async fn start(home: Home, args: &[&str]) -> Self {
        let server = home.serve(args).await;
        Self::of(home, server)
    }

    pub fn of(home: Home, mut server: Server) -> Self {
        server.token = Some(TOKEN.into());
        let door = Door::new(&server.url);
        Self { server, door, home }
    }

    pub fn signal(&self, signal: Signal) {
        let id = self.server.process.id().cast_signed();
        kill_process(Pid::from_raw(id).unwrap(), signal).unwrap();
    }

    pub async fn kill(&mut self) {
        self.signal(Signal::KILL);
        self.server.process.wait().await;
    }

    /// A task as MCP shows it, which tells `interrupted` from `failed`.
    pub async fn run(&self, id: &str) -> Value {
        let arguments = json!({"run_id": id, "wait_seconds": 0});
        self.server.tool("get_run", arguments).await["structuredContent"].take()
    }
}

/// An A2A client of the agent, at a host or at a proxy.
pub struct Door {
    origin: String,
    client: reqwest::Client,
}

impl Door {
    pub fn new(origin: &str) -> Self {
        Self {
            origin: origin.into(),
            client: client(),
        }
    }

    pub fn request(&self, method: Method, path: &str) -> reqwest::RequestBuilder {
        let request = self
            .client
            .request(method, format!("{}{AGENT}{path}", self.origin));
        request.bearer_auth(TOKEN).header("A2A-Version", "1.0")
    }

    pub fn sending(&self, session: &str, text: &str) -> reqwest::RequestBuilder {
        let message = json!({"messageId": "m", "role": "ROLE_USER", "contextId": session, "parts": [{"text": text}]});
        let body = json!({"message": message, "configuration": {"returnImmediately": true}});
        self.request(Method::POST, "/message:send").json(&body)
    }

    /// Starts a task, and returns its id.
    pub async fn send(&self, session: &str, text: &str) -> String {
        let sent = Reply::to(self.sending(session, text)).await.ok();
        sent["task"]["id"].as_str().unwrap().into()
    }

    /// The same, once the agent has written something or the task has ended.
    pub async fn begin(&self, session: &str, job: &str) -> String {
        let id = self.send(session, job).await;
        eventually("the first output", async || {
            let task = self.task(&id).await;
            !answer(&task).is_empty() || has_ended(&task)
        })
        .await;
        id
    }

    /// Runs a task to its completion, and returns its id.
    pub async fn complete(&self, session: &str, text: &str) -> String {
        let id = self.send(session, text).await;
        assert_eq!(state(&self.ended(&id).await), COMPLETED);
        id
    }

    pub async fn get(&self, path: &str) -> Reply {
        Reply::to(self.request(Method::GET, path)).await
    }

    pub async fn task(&self, id: &str) -> Value {
        self.get(&format!("/tasks/{id}")).await.ok()
    }

    pub async fn ended(&self, id: &str) -> Value {
        eventually("a task's end", async || has_ended(&self.task(id).await)).await;
        self.task(id).await
    }

    /// Returns once the stream is open.
    pub async fn subscribe(&self, id: &str) -> reqwest::Response {
        let request = self.request(Method::POST, &format!("/tasks/{id}:subscribe"));
        request.send().await.unwrap().error_for_status().unwrap()
    }
}

pub fn state(task: &Value) -> &str {
    task["status"]["state"].as_str().unwrap()
}

pub fn has_ended(task: &Value) -> bool {
    !["TASK_STATE_SUBMITTED", "TASK_STATE_WORKING"].contains(&state(task))
}

/// The answer, and the last state, of a stream that is read to its end.
pub async fn streamed(stream: reqwest::Response) -> [String; 2] {
    let frames = crate::a2a::frames(&stream.text().await.unwrap());
    let (text, state) = crate::a2a::replay(&frames);
    [text.trim().into(), state.into()]
}

//! A user with a workspace, an MCP client and real agents.

use std::path::PathBuf;

use support::*;
use sysinfo::{ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System, UpdateKind};
use tokio::sync::{Mutex, MutexGuard};

use super::clis::Cli;

/// Each program takes a core to start, so several at once would only make all of them late.
static ONE_AT_A_TIME: Mutex<()> = Mutex::const_new(());

pub struct Desk {
    pub home: Home,
    _turn: MutexGuard<'static, ()>,
}

/// The official client, with a `pontoon mcp` of its own and one agent.
pub struct Window {
    client: Process,
    model: Model,
    workspace: PathBuf,
}

#[derive(Debug)]
pub struct Seen {
    pub is_error: bool,
    pub text: String,
    pub run: Value,
    pub progress: String,
}

impl Desk {
    pub async fn new() -> Self {
        let turn = ONE_AT_A_TIME.lock().await;
        let home = Home::new();
        home.write("work/notes.txt", "The ferry leaves at noon.\n");
        Self { home, _turn: turn }
    }

    /// A path in the workspace.
    pub fn file(&self, name: &str) -> PathBuf {
        self.home.path("work").canonicalize().unwrap().join(name)
    }

    /// `access` is what the operator grants, if anything.
    pub async fn open(&self, cli: Cli, access: Option<&str>, script: Vec<Value>) -> Window {
        let (home, model) = (&self.home, Model::start(script.into()).await);
        let granted = access
            .map(|access| format!("access = '{access}'\n"))
            .unwrap_or_default();
        home.write(
            ".config/pontoon/pontoon.toml",
            format!("routing.strategy = 'manual'\n[agents]\nreply_within = 0\ndefault = '{}'\n{granted}", cli.name()),
        );
        home.adapter(cli.name(), cli.name(), cli.set_up(home, &model));

        let server = json!({"command": pontoon(), "args": ["mcp"], "cwd": home.path("")});
        let script = include_str!("../../peers/mcp-client/call.mjs");
        let mut node = home.command("node");
        node.current_dir(peer("mcp-client", "node_modules"));
        node.args(["--input-type=module", "--eval", script, &server.to_string()]);
        Window {
            client: Process::spawn(&mut node),
            model,
            workspace: self.file(""),
        }
    }

    /// Sets up each agent with a model of its own, for `pontoon run`.
    pub async fn staff<const N: usize>(
        &self,
        access: &str,
        scripts: [(Cli, Vec<Value>); N],
    ) -> Vec<Model> {
        self.home.write(
            ".config/pontoon/pontoon.toml",
            format!("[agents]\naccess = '{access}'\n"),
        );
        let mut models = Vec::new();
        for (cli, script) in scripts {
            let model = Model::start(script.into()).await;
            self.home
                .adapter(cli.name(), cli.name(), cli.set_up(&self.home, &model));
            models.push(model);
        }
        models
    }

    /// The names of the live processes that work in the workspace or in a worktree.
    pub fn processes(&self) -> Vec<String> {
        let mut system = System::new().unwrap();
        let details = ProcessRefreshKind::nothing()
            .without_tasks()
            .with_cwd(UpdateKind::Always);
        system.refresh_processes_specifics(ProcessesToUpdate::All, true, details);
        let workspace = self.file("");
        let worktrees = workspace.with_file_name(".local/share/pontoon/worktrees");
        let live = system
            .processes()
            .values()
            .filter(|it| it.status() != ProcessStatus::Zombie);
        live.filter(|it| {
            it.cwd()
                .is_some_and(|it| it == workspace || it.starts_with(&worktrees))
        })
        .map(|it| it.name().display().to_string())
        .collect()
    }

    /// The files named `by-…` in the workspace, which is how the scripts name what they make.
    pub fn made(&self) -> Vec<String> {
        let names = self
            .file("")
            .read_dir()
            .unwrap()
            .map(|it| it.unwrap().file_name().display().to_string());
        let mut names: Vec<_> = names.filter(|name| name.starts_with("by-")).collect();
        names.sort();
        names
    }
}

impl Window {
    pub async fn call(&mut self, tool: &str, arguments: Value) -> Seen {
        self.client
            .send(json!({"name": tool, "arguments": arguments}))
            .await;
        let line = self.client.line().await.expect("the client ended");
        let seen: Value = serde_json::from_str(&line).unwrap();
        let result = &seen["result"];
        Seen {
            is_error: result["isError"] == true,
            text: each(&result["content"], "text").concat(),
            run: result["structuredContent"].clone(),
            progress: seen["progress"].to_string(),
        }
    }

    pub async fn ask(&mut self, mut arguments: Value) -> Seen {
        arguments["workspace"] = json!(self.workspace);
        self.call("ask_agent", arguments).await
    }

    /// Asks, and expects `answer`. Returns also the last thing that the model was sent.
    pub async fn answered(mut self, arguments: Value, answer: &str) -> (Seen, String) {
        let seen = self.ask(arguments).await;
        assert!(!seen.is_error, "{seen:#?}");
        assert_eq!(seen.run["answer"], answer, "{seen:#?}");
        let sent = self.model.requests().pop().unwrap()["body"].to_string();
        self.close().await;
        (seen, sent)
    }

    pub async fn close(mut self) {
        assert!(self.client.wait().await.success());
    }
}

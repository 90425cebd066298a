//! An agent on another machine, reached over A2A 1.0 or 0.3.

use std::collections::BTreeMap;
use std::time::Duration;

use pontoon_plugin_api::http::{self, Client, Headers};
use pontoon_plugin_api::prelude::*;
use schemars::JsonSchema;
use serde::Deserialize;

use super::interface::Interface;
use super::progress::Progress;
use crate::target::{Protocol, Target};

const LONGEST_PAUSE: Duration = Duration::from_secs(2);

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Settings {
    /// The agent's address, under which its card is.
    url: String,
    /// A bearer token, sent only to the origin of `url`.
    #[schemars(extend("writeOnly" = true))]
    token: Option<String>,
    /// More headers, sent only to the origin of `url`.
    #[serde(default)]
    #[schemars(extend("writeOnly" = true))]
    headers: BTreeMap<String, String>,
}

pub(crate) struct RemoteAgent(Target);

impl RemoteAgent {
    pub fn open(settings: Settings, setup: Setup) -> Result<Self> {
        let credentials = Headers::with_credentials(settings.token.as_deref(), &settings.headers)?;
        Ok(Self(Target {
            client: Client::new("the remote agent", &setup),
            protocol: Protocol::A2a,
            url: http::parse_url(&settings.url)?,
            egress: setup.egress,
            credentials: Some(credentials),
        }))
    }
}

#[async_trait]
impl Agent for RemoteAgent {
    fn info(&self) -> AgentInfo {
        AgentInfo::new("An agent on another server, reached over A2A")
            .capabilities(["general", "code_review", "architecture_review", "research"])
            .native_sessions(true)
            // A2A has no way to hold another server to a level.
            .read_only_unenforced(true)
    }

    async fn probe(&self, _: &Context) -> Result<()> {
        Interface::find(&self.0).await.map(drop)
    }

    async fn run(&self, cx: &Context, task: Task) -> Result<Outcome> {
        if !task.model.is_empty() {
            return Err(Error::unsupported("a remote agent chooses its own model").not_started());
        }
        let interface = Interface::find(&self.0).await.map_err(Error::not_started)?;
        let mut run = Run {
            interface,
            progress: Progress::default(),
        };
        let response = run.interface.send(&prompt(&task), &task).await?;
        if response.is_event_stream() {
            let mut events = response.events();
            // A stream that breaks is no reason to lose a task that has an id: it is polled instead.
            while let Some(data) = events
                .next_data()
                .await
                .or_else(|error| run.progress.task_id().map(|_| None).ok_or(error))?
            {
                run.progress.read(&data, cx).await?;
                if run.progress.has_stopped() {
                    break;
                }
            }
        } else {
            run.progress.read(&response.text().await?, cx).await?;
        }
        let mut pause = Duration::from_millis(50);
        while !run.progress.has_stopped() {
            let id = run.progress.task_id().ok_or_else(|| {
                Error::bad_reply("the remote agent gave neither an answer nor a task")
            })?;
            tokio::time::sleep(pause).await;
            pause = LONGEST_PAUSE.min(pause * 2);
            run.progress.read(&run.interface.get(id).await?, cx).await?;
        }
        run.progress.outcome(cx).await
    }
}

/// Cancels the remote task if it is dropped before that has stopped.
struct Run {
    interface: Interface,
    progress: Progress,
}

impl Drop for Run {
    fn drop(&mut self) {
        let unfinished = self
            .progress
            .task_id()
            .filter(|_| !self.progress.has_stopped());
        if let (Some(id), Ok(runtime)) = (unfinished, tokio::runtime::Handle::try_current()) {
            let (interface, id) = (self.interface.clone(), id.to_owned());
            runtime.spawn(tokio::time::timeout(Duration::from_secs(20), async move {
                interface.cancel(&id).await
            }));
        }
    }
}

/// A2A has no place for turns that another agent took, so they go into the text.
fn prompt(task: &Task) -> String {
    if task.history.is_empty() || !task.resume.is_empty() {
        return task.prompt.clone();
    }
    let turn = |message: &Message| {
        format!(
            "{}: {}\n\n",
            if message.role == Role::Assistant {
                "Assistant"
            } else {
                "User"
            },
            message.text
        )
    };
    format!(
        "The conversation so far:\n\n{}Now the user says:\n\n{}",
        task.history.iter().map(turn).collect::<String>(),
        task.prompt
    )
}

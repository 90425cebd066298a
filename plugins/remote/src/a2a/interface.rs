//! The way to an agent that its card names, and the requests in each version and binding.

use std::sync::Arc;

use pontoon_plugin_api::http::{self, Client, Headers, Response, Url};
use pontoon_plugin_api::prelude::*;
use serde_json::{Value, json};

const CARD: &str = "/.well-known/agent-card.json";

pub(super) struct Server {
    pub url: Url,
    pub client: Client,
    pub credentials: Headers,
    /// For another origin that the card may name.
    pub egress: Egress,
}

#[derive(Clone)]
pub(super) struct Interface {
    server: Arc<Server>,
    url: Url,
    is_json_rpc: bool,
    is_v1: bool,
    streams: bool,
}

impl Interface {
    pub async fn find(server: &Arc<Server>) -> Result<Self> {
        let is_card = server.url.path().ends_with(CARD);
        let place = if is_card {
            server.url.clone()
        } else {
            http::join(&server.url, &[".well-known", "agent-card.json"])
        };
        let card: Value = server
            .client
            .get(place.clone())
            .headers(&server.credentials)
            .send()
            .await?
            .json()
            .await?;

        // A 0.3 card names its main interface at the top.
        let binding = card["preferredTransport"].as_str().unwrap_or("JSONRPC");
        let old = json!({"url": card["url"], "protocolBinding": binding, "protocolVersion": "0.3"});
        let offered = card["supportedInterfaces"]
            .as_array()
            .into_iter()
            .flatten()
            .chain([&old]);
        let usable = offered.filter_map(|it| {
            let is_v1 = !it["protocolVersion"]
                .as_str()
                .unwrap_or("1")
                .starts_with('0');
            let is_json_rpc = it["protocolBinding"] == "JSONRPC";
            let url = http::parse_url(place.join(it["url"].as_str()?).ok()?.as_str()).ok()?;
            let streams = card["capabilities"]["streaming"] == true;
            (is_json_rpc || is_v1 && it["protocolBinding"] == "HTTP+JSON").then(|| Self {
                server: server.clone(),
                url,
                is_json_rpc,
                is_v1,
                streams,
            })
        });
        usable.min_by_key(|it| !it.is_v1).ok_or_else(|| {
            Error::unsupported(
                "the agent's card offers neither JSON-RPC nor A2A 1.0 over HTTP+JSON",
            )
        })
    }

    /// Starts a task. The reply is a stream of its events, or the task as it stands.
    pub async fn send(&self, text: &str, task: &Task) -> Result<Response> {
        let mut message = if self.is_v1 {
            json!({"role": "ROLE_USER", "parts": [{"text": text}]})
        } else {
            json!({"kind": "message", "role": "user", "parts": [{"kind": "text", "text": text}]})
        };
        message["messageId"] = uuid::Uuid::new_v4().to_string().into();
        if !task.resume.is_empty() {
            message["contextId"] = task.resume.as_str().into();
        }
        // Not blocking, since only a task whose id is known can be cancelled.
        let configuration = if self.is_v1 {
            json!({"returnImmediately": true})
        } else {
            json!({"blocking": false})
        };
        let params = json!({"message": message, "configuration": configuration, "metadata": {"access": task.access}});
        let (methods, route) = match self.streams {
            true => (["message/stream", "SendStreamingMessage"], "message:stream"),
            false => (["message/send", "SendMessage"], "message:send"),
        };
        // A refusal by status means that no task was made.
        let sent = self.request(methods, &[route], Some(params)).await;
        sent.map_err(|error| {
            if error.status.is_some_and(|status| status < 500) {
                error.not_started()
            } else {
                error
            }
        })
    }

    pub async fn get(&self, id: &str) -> Result<String> {
        let params = self.is_json_rpc.then(|| json!({"id": id}));
        self.request(["tasks/get", "GetTask"], &["tasks", id], params)
            .await?
            .text()
            .await
    }

    pub async fn cancel(&self, id: &str) -> Result<()> {
        self.request(
            ["tasks/cancel", "CancelTask"],
            &["tasks", &format!("{id}:cancel")],
            Some(json!({"id": id})),
        )
        .await
        .map(drop)
    }

    /// `methods` are the names in 0.3 and in 1.0.
    async fn request(
        &self,
        methods: [&str; 2],
        route: &[&str],
        params: Option<Value>,
    ) -> Result<Response> {
        let client = &self.server.client;
        let request = match params {
            Some(params) if self.is_json_rpc => {
                let method = methods[usize::from(self.is_v1)];
                client
                    .post(self.url.clone())
                    .json(&json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}))
            }
            Some(params) => client.post(http::join(&self.url, route)).json(&params),
            None => client.get(http::join(&self.url, route)),
        };
        let mut headers = Headers::new();
        headers.set("a2a-version", if self.is_v1 { "1.0" } else { "0.3" })?;
        headers.set(
            "accept",
            "application/json, application/a2a+json, text/event-stream",
        )?;
        let request = request.headers(&headers);
        let is_own = self.url.origin() == self.server.url.origin();
        if is_own {
            request.headers(&self.server.credentials)
        } else {
            request.egress(&self.server.egress)
        }
        .send()
        .await
    }
}

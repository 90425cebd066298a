//! The way to an agent that its card names, and the requests in each version and binding.

use a2a::{
    AgentInterface, CancelTaskRequest, GetTaskRequest, JsonRpcRequest, Part,
    SendMessageConfiguration, SendMessageRequest,
};
use pontoon_plugin_api::http::{self, Headers, Response, Url};
use pontoon_plugin_api::prelude::*;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::lenient::parse;
use crate::target::Target;

#[derive(Clone)]
pub(super) struct Interface {
    target: Target,
    url: Url,
    is_json_rpc: bool,
    is_v1: bool,
    streams: bool,
}

/// What is needed of a card in either version.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Card {
    supported_interfaces: Vec<Value>,
    capabilities: Value,
    /// A 0.3 card names its main interface with these two.
    url: Option<String>,
    preferred_transport: Option<String>,
}

impl Interface {
    pub async fn find(target: &Target) -> Result<Self> {
        let (place, json) = super::card(target).await?;
        let card: Card = parse(&json)?;
        let old = card.url.map(|url| AgentInterface {
            protocol_version: "0.3".into(),
            ..AgentInterface::new(url, card.preferred_transport.unwrap_or("JSONRPC".into()))
        });
        let offered = card.supported_interfaces.into_iter().filter_map(|mut it| {
            it.as_object_mut()?
                .entry("protocolVersion")
                .or_insert("1.0".into());
            serde_json::from_value::<AgentInterface>(it).ok()
        });
        let usable = offered.chain(old).filter_map(|it| {
            let is_v1 = !it.protocol_version.starts_with('0');
            let is_json_rpc = it.protocol_binding == "JSONRPC";
            let url = http::parse_url(place.join(&it.url).ok()?.as_str()).ok()?;
            (is_json_rpc || is_v1 && it.protocol_binding == "HTTP+JSON").then(|| Self {
                target: target.clone(),
                url,
                is_json_rpc,
                is_v1,
                streams: card.capabilities["streaming"] == true,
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
        let mut message = a2a::Message::new(a2a::Role::User, vec![Part::text(text)]);
        message.context_id = Some(task.resume.clone()).filter(|id| !id.is_empty());
        let mut params = json!(SendMessageRequest {
            message,
            // Only a task whose id is known can be cancelled.
            configuration: Some(SendMessageConfiguration {
                return_immediately: Some(true),
                accepted_output_modes: None,
                task_push_notification_config: None,
                history_length: None,
            }),
            metadata: Some([("access".into(), task.access.name().into())].into()),
            tenant: None,
        });
        if !self.is_v1 {
            let message = &mut params["message"];
            (message["kind"], message["role"]) = ("message".into(), "user".into());
            message["parts"][0]["kind"] = "text".into();
            params["configuration"] = json!({"blocking": false});
        }
        let (methods, route) = match self.streams {
            true => (["message/stream", "SendStreamingMessage"], "message:stream"),
            false => (["message/send", "SendMessage"], "message:send"),
        };
        // A refusal by status means that no task was made.
        let sent = self.request(methods, &[route], Some(params)).await;
        sent.map_err(|error| match error.status {
            Some(..500) => error.not_started(),
            _ => error,
        })
    }

    pub async fn get(&self, id: &str) -> Result<String> {
        let request = GetTaskRequest {
            id: id.into(),
            history_length: None,
            tenant: None,
        };
        let params = self.is_json_rpc.then(|| json!(request));
        let route = ["tasks", id];
        let response = self.request(["tasks/get", "GetTask"], &route, params);
        response.await?.text().await
    }

    pub async fn cancel(&self, id: &str) -> Result<()> {
        let params = json!(CancelTaskRequest {
            id: id.into(),
            metadata: None,
            tenant: None
        });
        let route = ["tasks", &format!("{id}:cancel")];
        let response = self.request(["tasks/cancel", "CancelTask"], &route, Some(params));
        response.await.map(drop)
    }

    /// `methods` are the names in 0.3 and in 1.0.
    async fn request(
        &self,
        methods: [&str; 2],
        route: &[&str],
        params: Option<Value>,
    ) -> Result<Response> {
        let target = &self.target;
        let request = match params {
            _ if self.is_json_rpc => {
                let method = methods[usize::from(self.is_v1)];
                let call = JsonRpcRequest::new(a2a::JsonRpcId::Number(1), method, params);
                target.post(self.url.clone(), &call)
            }
            Some(params) => target.post(http::join(&self.url, route), &params),
            None => target.get(http::join(&self.url, route)),
        };
        let mut headers = Headers::new();
        headers.set("a2a-version", if self.is_v1 { "1.0" } else { "0.3" })?;
        headers.set(
            "accept",
            "application/json, application/a2a+json, text/event-stream",
        )?;
        request.headers(&headers).send().await
    }
}

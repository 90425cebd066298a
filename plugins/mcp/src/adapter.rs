//! The server as a tools adapter.

use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;

use pontoon_plugin_api::prelude::*;
use serde_json::{Value, json};
use tokio::sync::OnceCell;

use crate::call::Exchange;
use crate::connection::Greeting;
use crate::lists::Lists;
use crate::pool::{Audience, Key, Lease, Pool, Slot};
use crate::settings::{Address, Config, State};
use crate::{convert, oauth};

pub(crate) struct McpAdapter {
    pub pool: Arc<Pool>,
    /// Whether a server on HTTP speaks the revision without a handshake.
    has_stateless: OnceCell<bool>,
}

impl McpAdapter {
    pub fn new(config: Config) -> Self {
        Self {
            pool: Pool::new(config),
            has_stateless: OnceCell::new(),
        }
    }

    pub fn config(&self) -> &Config {
        &self.pool.server.config
    }

    /// Whether the client and the server should both speak the revision without a handshake.
    /// A process that several clients share keeps to the earlier one, which more servers are whole in.
    fn prefers_stateless(&self, call: &Call) -> bool {
        let is_remote = matches!(self.config().address, Address::Url { .. });
        call.client
            .as_ref()
            .is_some_and(|it| it.is_stateless() && (it.sole || is_remote))
    }

    /// A server that several clients may share is told of all that any of them could do.
    pub fn greeting(&self, call: &Call, key: &Key) -> Greeting {
        let sole = call.client.as_ref().filter(|it| it.sole);
        let mut capabilities = match sole {
            Some(client) => client.capabilities.clone(),
            None if !self.config().setup.serving => Object::new(),
            None => {
                let mut all = json!({"elicitation": {"form": {}, "url": {}}, "sampling": {}});
                if !self.config().is_always_shared() {
                    all["roots"] = json!({"listChanged": true});
                }
                all.into_field()
            }
        };
        if self.config().settings.shared == Some(true) {
            capabilities.shift_remove("roots");
        }
        let prefers_stateless = key.is_stateless || sole.is_some_and(|it| it.is_stateless());
        Greeting {
            capabilities,
            prefers_stateless,
        }
    }

    /// The caller's key, as far as it is known without asking anything.
    pub fn key(&self, call: &Call) -> Key {
        let (config, client) = (self.config(), call.client.as_ref());
        let is_own = config.settings.state == State::Session && call.caller.starts_with("token:");
        let mut key = Key {
            token: if is_own {
                call.caller.clone()
            } else {
                String::new()
            },
            audience: Audience::Any,
            is_stateless: client.is_some_and(|it| !it.sole)
                && self.prefers_stateless(call)
                && self.has_stateless.get() != Some(&false),
        };
        // A client stays with the shared session that it has used, even if another turns out to need its own.
        let alone = client.filter(|it| it.lasting && self.needs_its_own(it));
        if let Some(client) = alone.filter(|it| !self.pool.has_served(&key, &it.id)) {
            key.audience = Audience::Client(client.id.clone());
        }
        key
    }

    fn needs_its_own(&self, client: &ClientInfo) -> bool {
        let (config, cache) = (self.config(), &self.pool.server.cache);
        let has_roots = || client.has("roots") && cache.asks_for_roots();
        !client.sole
            && !config.is_always_shared()
            && (config.settings.shared == Some(false) || has_roots())
    }

    pub async fn key_for_call(&self, cx: &Context) -> Result<Key> {
        if self.key(cx).is_stateless {
            let finding =
                async || Ok::<_, Error>(self.lease_for_lists(cx).await?.connection.is_stateless());
            self.has_stateless.get_or_try_init(finding).await?;
        }
        let mut key = self.key(cx);
        if key.is_stateless {
            key.audience = Audience::Any;
        } else if let Some(client) = cx
            .client
            .as_ref()
            .filter(|it| !it.lasting && it.has("roots") && self.needs_its_own(it))
            && let Ok(roots) = cx.ask_client(ClientMessage::roots()).await
        {
            key.audience = Audience::of(client, &roots);
        }
        Ok(key)
    }

    /// A server with its state on disk has no second process. Any other is listed in one of its
    /// own, which can be told that there are no roots.
    fn key_for_lists(&self, call: &Call) -> (Key, Greeting) {
        let key = self.key(call);
        let greeting = self.greeting(call, &key);
        let has_roots = greeting.capabilities.contains_key("roots");
        if self.config().settings.state == State::Files || !has_roots && key == Key::default() {
            return (key, greeting);
        }
        let audience = Audience::Lists(greeting.variant());
        (
            Key {
                audience,
                ..Key::default()
            },
            greeting,
        )
    }

    async fn lease_for_lists(&self, call: &Call) -> Result<Lease> {
        let (key, greeting) = self.key_for_lists(call);
        self.pool.lease(&key, || greeting).await
    }

    /// From the caller's own connection, else from the cache, else from a server started for them.
    async fn lists(&self, cx: &Context) -> Result<Arc<Lists>> {
        let (for_lists, greeting) = self.key_for_lists(cx);
        let cache = &self.pool.server.cache;
        let mut running = [self.key(cx), for_lists]
            .into_iter()
            .filter_map(|it| self.pool.running(&it));
        let lease = match running.find(|it| it.connection.inbox.has_listed.get().is_some()) {
            Some(lease) if !cx.cached_only => lease,
            _ => match cache.lists(&greeting.variant()) {
                Some(lists) => return Ok(lists),
                None if cx.cached_only => return Ok(cache.any_lists().unwrap_or_default()),
                None => self.lease_for_lists(cx).await?,
            },
        };
        lease.lists().await
    }

    async fn end_subscriptions(slots: Vec<Arc<Slot>>, uri: Option<&str>, client: &str) {
        for slot in slots {
            let unwanted = slot.subscriptions.remove(uri, client);
            let Some(connection) = slot.connection().filter(|_| !unwanted.is_empty()) else {
                continue;
            };
            connection.listen(true).await;
            for uri in unwanted.iter().filter(|_| !connection.is_stateless()) {
                let _ = connection
                    .request("resources/unsubscribe", json!({"uri": uri}).into_field())
                    .await;
            }
        }
    }
}

#[async_trait]
impl Tools for McpAdapter {
    async fn list(&self, cx: &Context) -> Result<Toolset> {
        Ok(self.lists(cx).await?.toolset())
    }

    async fn call(&self, cx: &Context, call: ToolCall) -> Result<ToolOutput> {
        if cx.dry_run
            && self.lists(cx).await?.tool(&call.name)["annotations"]["readOnlyHint"] != true
        {
            let message = format!("`{}` may change things, and has no dry run", call.name);
            return Err(Error::unsupported(message));
        }
        let mut params = call.extra;
        params.extend([
            ("name".into(), call.name.into()),
            ("arguments".into(), call.arguments.into()),
        ]);
        let result = self
            .exchange(cx, |it| Box::pin(call_tool(it, params.clone())))
            .await?;
        Ok(convert::tool_output(result))
    }

    async fn resources(&self, cx: &Context, query: ResourceQuery) -> Result<ResourceList> {
        let mut params = Object::new();
        if !query.cursor.is_empty() {
            params.insert("cursor".into(), query.cursor.as_str().into());
        }
        let lease = self.pool.running(&self.key(cx));
        if lease.is_none()
            && params.is_empty()
            && !self.pool.server.cache.are_resources_in_doubt()
            && let Some(first) = &self.lists(cx).await?.resources
        {
            return Ok(convert::resource_list(first));
        }
        let lease = match lease {
            Some(lease) => lease,
            None => {
                let lease = self.lease_for_lists(cx).await?;
                // This brings the cache up to date.
                lease.lists().await?;
                lease
            }
        };
        let page = lease.connection.request("resources/list", params).await?;
        Ok(convert::resource_list(&page))
    }

    async fn read_resource(&self, cx: &Context, resource: Resource) -> Result<Resource> {
        // The host sends the request's further fields in `extra`.
        let mut params = resource.extra;
        params.insert("uri".into(), resource.uri.as_str().into());
        let result = self.request(cx, "resources/read", params).await?;
        Ok(convert::resource_contents(resource.uri, result))
    }

    async fn subscribe(&self, cx: &Context, resource: Resource) -> Result<()> {
        let client = cx
            .client
            .as_ref()
            .map(|it| it.id.clone())
            .unwrap_or_default();
        self.exchange(cx, |it| {
            Box::pin(subscribe(it, resource.uri.clone(), client.clone()))
        })
        .await
    }

    async fn unsubscribe(&self, cx: &Context, resource: Resource) -> Result<()> {
        if let Some(client) = &cx.client {
            Self::end_subscriptions(self.pool.all(), Some(&resource.uri), &client.id).await;
        }
        Ok(())
    }

    async fn get_prompt(&self, cx: &Context, call: PromptCall) -> Result<PromptOutput> {
        let mut params = call.extra;
        params.extend([
            ("name".into(), call.name.into()),
            ("arguments".into(), call.arguments.into()),
        ]);
        Ok(convert::prompt_output(
            self.request(cx, "prompts/get", params).await?,
        ))
    }

    async fn suggest(&self, cx: &Context, query: SuggestionQuery) -> Result<Suggestions> {
        if !self.lists(cx).await?.has_completions {
            return Ok(Suggestions::default());
        }
        let reference = match query.prompt.as_str() {
            "" => json!({"type": "ref/resource", "uri": query.template}),
            name => json!({"type": "ref/prompt", "name": name}),
        };
        let mut params =
            json!({"ref": reference, "argument": {"name": query.argument, "value": query.value}});
        if !query.filled.is_empty() {
            params["context"] = json!({"arguments": query.filled});
        }
        Ok(convert::suggestions(
            self.request(cx, "completion/complete", params.into_field())
                .await?,
        ))
    }

    async fn end_client(&self, cx: &Context) -> Result<()> {
        if let Some(client) = &cx.client {
            Self::end_subscriptions(self.pool.release(&client.id), None, &client.id).await;
        }
        Ok(())
    }

    async fn login(&self, cx: &Context) -> Result<String> {
        let Address::Url { url, headers } = &self.config().address else {
            return Err(
                Error::unsupported("this MCP server is a command, which has no login")
                    .hint("give it its keys in `env`"),
            );
        };
        if headers.as_map().contains_key("authorization") {
            return Err(Error::invalid(
                "its `headers` set `Authorization`, so a login would not be used",
            )
            .hint("remove that header"));
        }
        // This also sets up TLS for the process.
        self.pool.server.http.pool_for(url).await?;
        oauth::login(cx, self.config(), url).await?;
        self.pool.server.cache.clear();
        let count = self.lists(cx).await?.toolset().tools.len();
        Ok(format!("Logged in. Tools offered: {count}."))
    }

    /// A host that stays up starts no server to see that it could.
    async fn probe(&self, cx: &Context) -> Result<()> {
        if !self.config().setup.serving || self.pool.has_failed.load(SeqCst) {
            self.lease_for_lists(cx)
                .await?
                .connection
                .lists(true)
                .await?;
        }
        Ok(())
    }

    async fn shut_down(&self) {
        self.pool.shut_down().await;
    }
}

/// A tool that runs only as a task is waited for, so that any client can call it.
async fn call_tool(exchange: &Exchange<'_>, mut params: Object) -> Result<Object> {
    let (lists, name) = (
        exchange.connection().last_lists(),
        params["name"].as_str().unwrap_or_default(),
    );
    if lists.is_some_and(|it| it.tool(name)["execution"]["taskSupport"] == "required") {
        params.insert("task".into(), json!({}));
    }
    let result = exchange.request("tools/call".into(), params).await?;
    match result.get("task").map(|it| &it["taskId"]) {
        Some(id @ Value::String(_)) => {
            exchange
                .request("tasks/result".into(), json!({"taskId": id}).into_field())
                .await
        }
        _ => Ok(result),
    }
}

async fn subscribe(exchange: &Exchange<'_>, uri: String, client: String) -> Result<()> {
    let (connection, subscriptions) = (exchange.connection(), &exchange.lease.slot.subscriptions);
    let resources = connection.info.capabilities.resources.as_ref();
    if subscriptions.has(&uri, &client) || resources.is_none_or(|it| it.subscribe != Some(true)) {
        return Ok(());
    }
    // Noted first, since the server may send an update at once.
    subscriptions.add(&uri, &client);
    if connection.is_stateless() {
        connection.listen(true).await;
    } else if let Err(error) = exchange
        .request(
            "resources/subscribe".into(),
            json!({"uri": uri}).into_field(),
        )
        .await
    {
        subscriptions.remove(Some(&uri), &client);
        return Err(error);
    }
    Ok(())
}

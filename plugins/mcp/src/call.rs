//! One client's request, from its turn on a connection to its result.

use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::future::try_join_all;
use futures_util::stream::FuturesUnordered;
use pontoon_plugin_api::prelude::*;
use serde_json::{Value, json};
use tokio::time::{sleep, sleep_until, timeout};

use crate::adapter::McpAdapter;
use crate::connection::Connection;
use crate::inbox::{Attendance, Mail, Mailbox};
use crate::pool::{Audience, Key, Lease};
use crate::roots;
use crate::settings::State;
use crate::turns::Turn;

const ASKING: [&str; 3] = ["elicitation", "sampling", "roots"];
/// A server applies new roots a moment after it has them, and says nothing when it is done.
const ROOTS_SETTLE: Duration = Duration::from_millis(400);
/// How long a server has to ask for roots again, once it is told that they have changed.
const ROOTS_REASK: Duration = Duration::from_secs(1);
/// How long one client's user may keep another client waiting. Many clients give up after a minute.
const LONGEST_HOLD: Duration = Duration::from_secs(45);
const HEARTBEAT: Duration = Duration::from_millis(250);
/// The most times that a server may ask for input before it gives a result.
const MOST_ROUNDS: usize = 32;
/// The pause before a request is repeated for a server that asked for nothing.
const POLL_PAUSE: Duration = Duration::from_millis(100);

/// A request on its connection.
pub(crate) struct Exchange<'a> {
    adapter: &'a McpAdapter,
    cx: &'a Context,
    key: &'a Key,
    pub lease: &'a Lease,
    mailbox: &'a Mailbox,
}

impl McpAdapter {
    /// Sends a request on the caller's connection, and returns its result.
    pub async fn request(&self, cx: &Context, method: &str, params: Object) -> Result<Object> {
        self.exchange(cx, |it| {
            Box::pin(it.request(method.to_owned(), params.clone()))
        })
        .await
    }

    /// Does some work on the caller's connection, while passing on what the server says and asks.
    pub async fn exchange<T>(
        &self,
        cx: &Context,
        work: impl for<'e> Fn(&'e Exchange<'e>) -> futures_util::future::BoxFuture<'e, Result<T>>,
    ) -> Result<T> {
        let mut may_reconnect = true;
        loop {
            let key = self.key_for_call(cx).await?;
            let lease = self.pool.lease(&key, || self.greeting(cx, &key)).await?;
            let connection = &lease.connection;
            let _turn = match connection.is_stateless() {
                true => None,
                false => Some(wait_for_turn(cx, connection).await?),
            };
            // The client before this one may have given the server its roots.
            let is_lasting = cx.client.as_ref().is_some_and(|it| it.lasting);
            if !self.pool.holds(&key, &lease)
                || is_lasting && !key.is_stateless && self.key(cx) != key
            {
                continue;
            }
            lease.slot.users.lock().insert(user_of(cx).into());
            let mut attendance = connection.inbox.attend(cx);
            let mailbox = attendance.mailbox.clone();
            let exchange = Exchange {
                adapter: self,
                cx,
                key: &key,
                lease: &lease,
                mailbox: &mailbox,
            };
            let working = async {
                exchange.prepare().await.map_err(Error::not_started)?;
                work(&exchange).await
            };
            // Passed by value, this large future would be copied at each level.
            let working = std::pin::pin!(working);
            let outcome = exchange.attend(&mut attendance, working).await;
            lease.touch();
            match outcome {
                Err(error) if error.not_started && connection.is_closed() && may_reconnect => {
                    may_reconnect = false
                }
                outcome => return outcome,
            }
        }
    }
}

fn user_of(call: &Call) -> &str {
    let client = call.client.as_ref().filter(|it| it.lasting);
    client.map_or("", |it| &it.id)
}

/// The wait is not the server's silence, and its end is not the server's failure.
async fn wait_for_turn(cx: &Context, connection: &Connection) -> Result<Turn> {
    let mut turn = std::pin::pin!(connection.turns.take(turn_of(cx), LONGEST_HOLD));
    loop {
        if let Ok(turn) = timeout(HEARTBEAT, &mut turn).await {
            return Ok(turn);
        }
        if cx.remaining() < 2 * HEARTBEAT {
            let message = "another client's call holds this shared server, so nothing was run";
            return Err(Error::new(ErrorKind::RateLimited, message)
                .hint("try again later")
                .not_started());
        }
        cx.emit(Event::Heartbeat).await;
    }
}

/// Clients that can be asked nothing share one turn, in which every request is refused.
fn turn_of(call: &Call) -> &str {
    let client = call.client.as_ref();
    client
        .filter(|it| ASKING.iter().any(|name| it.has(name)))
        .map_or("", |it| &it.id)
}

impl Exchange<'_> {
    pub fn connection(&self) -> &Connection {
        &self.lease.connection
    }

    async fn attend<T>(
        &self,
        attendance: &mut Attendance,
        mut work: impl Future<Output = T> + Unpin,
    ) -> T {
        let mut answering = FuturesUnordered::new();
        let outcome = loop {
            tokio::select! {
                outcome = &mut work => break outcome,
                Some(()) = answering.next() => {}
                Some(mail) = attendance.mail.recv() => match mail {
                    Mail::Request(request, mut reply) => answering.push(async move {
                        tokio::select! {
                            answer = self.answer(request) => drop(reply.send(answer)),
                            () = reply.closed() => {}
                        }
                    }),
                    news => self.pass_on(news).await,
                },
            }
        };
        for _ in 0..attendance.mail.len() {
            if let Ok(news) = attendance.mail.try_recv() {
                self.pass_on(news).await;
            }
        }
        outcome
    }

    async fn pass_on(&self, mail: Mail) {
        let is_own = |token| {
            self.mailbox
                .sent
                .lock()
                .as_ref()
                .is_some_and(|(_, own)| own == token)
        };
        match mail {
            Mail::Progress(ref token, event) if is_own(token) => self.cx.emit(event).await,
            Mail::Notification(message) => drop(self.cx.tell_client(message).await),
            _ => {}
        }
    }

    async fn answer(&self, request: ClientMessage) -> Result<Object> {
        if request.method != "roots/list" {
            return tokio::select! {
                answer = self.cx.ask_client(request) => answer,
                () = self.connection().turns.overdue() => Err(Error::unavailable("the client did not answer, and others are waiting for this server")),
            };
        }
        let (pool, connection) = (&self.adapter.pool, self.connection());
        if !connection.greeting.capabilities.contains_key("roots") && !connection.is_stateless() {
            return Err(Error::unsupported(
                "this server is shared, so it is given no roots",
            ));
        }
        let mut answer = self.cx.ask_client(request).await?;
        // From now on the server works in this client's folders, so no other may use it.
        if let Some(client) = self.cx.client.as_ref().filter(|it| !it.sole)
            && self.key.audience == Audience::Any
            && !connection.is_stateless()
        {
            let (user, mut users) = (user_of(self.cx), self.lease.slot.users.lock());
            if users.iter().any(|it| it != user) {
                users.remove(user);
                return Err(Error::unavailable(
                    "other clients share this server; the next call gets one of its own, with its roots",
                ));
            }
            drop(users);
            let audience = Audience::of(client, &answer);
            pool.reassign(
                self.key,
                Key {
                    audience,
                    ..self.key.clone()
                },
                self.lease,
            );
        }
        roots::confine(&pool.server.config, self.cx, &mut answer);
        Ok(answer)
    }

    /// Brings the server up to date with this client, as a direct connection would have by now.
    async fn prepare(&self) -> Result<()> {
        let (connection, client) = (self.connection(), self.cx.client.as_ref());
        let mut told = connection.told.lock().await;
        let roots_version = client.map_or(0, |it| it.roots_version);
        if !told.is_ready {
            if let Err(error) = connection.lists(true).await {
                if connection.is_closed() {
                    return Err(error);
                }
                tracing::warn!(
                    "`{}` cannot list its tools: {error}",
                    self.adapter.config().name()
                );
            }
            for uri in self
                .lease
                .slot
                .subscriptions
                .uris()
                .iter()
                .filter(|_| !connection.is_stateless())
            {
                let _ = connection
                    .request("resources/subscribe", json!({"uri": uri}).into_field())
                    .await;
            }
            (told.is_ready, told.roots_version) = (true, roots_version);
            self.lease.slot.was_called.store(true, SeqCst);
            if self.adapter.config().settings.state == State::Files
                && connection.info.capabilities.resources.is_some()
            {
                self.adapter.pool.server.cache.doubt_resources();
            }
        }
        if connection.is_stateless() {
            connection.listen(false).await;
            return Ok(());
        }
        // The host holds each client to its own level, so the server gets the lowest.
        let level = client.and_then(|it| {
            ClientInfo::LOG_LEVELS
                .iter()
                .position(|name| *name == it.log_level)
        });
        if let Some(level) = level.filter(|it| told.log_level.is_none_or(|told| *it < told))
            && connection.info.capabilities.logging.is_some()
        {
            let params = json!({"level": ClientInfo::LOG_LEVELS[level]});
            let _ = connection
                .request("logging/setLevel", params.into_field())
                .await;
            told.log_level = Some(level);
        }
        let has_own_roots = client
            .is_some_and(|it| it.has("roots") && (it.sole || self.key.audience != Audience::Any));
        let has_changed = has_own_roots
            && std::mem::replace(&mut told.roots_version, roots_version) != roots_version;
        self.settle_roots(has_changed).await;
        Ok(())
    }

    async fn settle_roots(&self, has_changed: bool) {
        let connection = self.connection();
        let (mut is_stale, mut asked) = (has_changed, 0);
        connection.inbox.roots.send_if_modified(|it| {
            is_stale |= std::mem::take(&mut it.is_stale);
            asked = it.asked;
            false
        });
        let mut state = connection.inbox.roots.subscribe();
        if is_stale {
            connection.notify("notifications/roots/list_changed").await;
            if asked > 0 {
                drop(timeout(ROOTS_REASK, state.wait_for(|it| it.asked > asked)).await);
            }
        }
        let answered_at = state
            .wait_for(|it| it.open == 0)
            .await
            .ok()
            .and_then(|it| it.answered_at);
        if let Some(at) = answered_at.filter(|at| at.elapsed() < ROOTS_SETTLE) {
            sleep_until(at + ROOTS_SETTLE).await;
        }
    }

    /// Sends a request, and gives the server whatever input it requires for a result.
    pub async fn request(&self, method: String, mut params: Object) -> Result<Object> {
        let connection = self.connection();
        if !connection.is_stateless() {
            return connection
                .request_for(Some(self.mailbox), &method, params)
                .await;
        }
        self.describe_client(&mut params);
        // Such a client repeats its request by itself, on any host. Roots must be confined first.
        let can_pass =
            self.cx.depth == 0 && self.cx.client.as_ref().is_some_and(|it| it.is_stateless());
        if let Some(Value::Object(answers)) = params.get_mut("inputResponses") {
            let answers = answers.values_mut().filter_map(Value::as_object_mut);
            answers.for_each(|it| roots::confine(self.adapter.config(), self.cx, it));
        }
        for _ in 0..MOST_ROUNDS {
            let mut result = connection
                .request_for(Some(self.mailbox), &method, params.clone())
                .await?;
            if can_pass
                || result
                    .get("resultType")
                    .is_none_or(|it| it != "input_required")
            {
                return Ok(result);
            }
            let requests: Object = result
                .shift_remove("inputRequests")
                .unwrap_or_default()
                .into_field();
            if requests.is_empty() {
                sleep(POLL_PAUSE).await;
            }
            let answers = try_join_all(requests.into_iter().map(async |(name, request)| {
                let request = serde_json::from_value(request).map_err(Error::bad_reply)?;
                Ok::<_, Error>((name, Value::from(self.answer(request).await?)))
            }));
            params.insert(
                "inputResponses".into(),
                Object::from_iter(answers.await?).into(),
            );
            params.shift_remove("requestState");
            params.extend(result.shift_remove_entry("requestState"));
        }
        Err(Error::failed(format!(
            "the MCP server still wants input after {MOST_ROUNDS} rounds"
        )))
    }

    /// Without a handshake, each request says what its own client can do.
    fn describe_client(&self, params: &mut Object) {
        let client = self.cx.client.as_ref();
        let mut meta: Object = params
            .shift_remove("_meta")
            .unwrap_or_default()
            .into_field();
        let capabilities = client.map(|it| it.capabilities.clone()).unwrap_or_default();
        meta.insert(
            "io.modelcontextprotocol/clientCapabilities".into(),
            capabilities.into(),
        );
        // A client of an earlier revision hears everything until it sets a level.
        let level = client.and_then(|it| match it.log_level.as_str() {
            "" => (!it.is_stateless()).then_some("debug"),
            level => Some(level),
        });
        meta.extend(level.map(|it| ("io.modelcontextprotocol/logLevel".into(), it.into())));
        params.insert("_meta".into(), meta.into());
    }
}

impl Audience {
    /// Who may share a server that has been given these roots by this client.
    pub fn of(client: &ClientInfo, roots: &Object) -> Self {
        match client.lasting {
            true => Self::Client(client.id.clone()),
            false => Self::Roots(json!(roots.get("roots")).to_string()),
        }
    }
}

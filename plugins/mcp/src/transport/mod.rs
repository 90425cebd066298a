//! The two ways to reach a server, and what rmcp is given on top of either.

pub mod http;
pub mod stdio;

use std::sync::Arc;

use pontoon_plugin_api::prelude::*;
use rmcp::model::{
    ClientConfig, ClientJsonRpcMessage, ClientResult, CustomResult, Extensions, GetExtensions,
    JsonRpcMessage, RequestId, ServerJsonRpcMessage, ServerNotification, ServerRequest,
};
use rmcp::service::{InboundStreamOrigin, NotificationContext, RequestContext};
use rmcp::transport::Transport;
use rmcp::{ErrorData, RoleClient, Service};
use serde::Serialize;

use crate::convert;
use crate::inbox::{Inbox, OpenRootsRequest};

/// Takes notifications before rmcp does. It would give each a task of its own, so that progress
/// could overtake earlier progress, or come after the result. A request for roots is noted
/// here too, or a call could start before it is seen.
pub(crate) struct InOrder<T>(pub T, pub Arc<Inbox>);

impl<T: Transport<RoleClient>> Transport<RoleClient> for InOrder<T> {
    type Error = T::Error;

    fn send(
        &mut self,
        item: ClientJsonRpcMessage,
    ) -> impl Future<Output = Result<(), T::Error>> + Send + 'static {
        self.0.send(item)
    }

    async fn receive(&mut self) -> Option<ServerJsonRpcMessage> {
        loop {
            match self.0.receive().await? {
                JsonRpcMessage::Notification(it)
                    if !matches!(
                        it.notification,
                        ServerNotification::CancelledNotification(_)
                    ) =>
                {
                    let origin = origin(it.notification.extensions());
                    self.1.notify(untyped(&it.notification), origin);
                }
                JsonRpcMessage::Request(mut it) if it.request.method() == "roots/list" => {
                    let open = Arc::new(OpenRootsRequest::new(self.1.clone()));
                    it.request.extensions_mut().insert(open);
                    return Some(JsonRpcMessage::Request(it));
                }
                other => return Some(other),
            }
        }
    }

    async fn close(&mut self) -> Result<(), T::Error> {
        self.0.close().await
    }
}

/// Answers the server's requests.
pub(crate) struct Responder {
    pub inbox: Arc<Inbox>,
    pub info: ClientConfig,
}

impl Service<RoleClient> for Responder {
    async fn handle_request(
        &self,
        request: ServerRequest,
        context: RequestContext<RoleClient>,
    ) -> Result<ClientResult, ErrorData> {
        if request.method() == "ping" {
            return Ok(ClientResult::empty(()));
        }
        let open = context.extensions.get::<Arc<OpenRootsRequest>>();
        let asking = self.inbox.ask(
            untyped(&request),
            origin(&context.extensions),
            open.map(Arc::as_ref),
        );
        let cancelled = || {
            Err(Error::new(
                ErrorKind::Cancelled,
                "the request was cancelled",
            ))
        };
        let answer = context
            .ct
            .run_until_cancelled(asking)
            .await
            .unwrap_or_else(cancelled);
        Ok(ClientResult::CustomResult(CustomResult(
            answer.map_err(convert::refusal)?.into(),
        )))
    }

    async fn handle_notification(
        &self,
        _: ServerNotification,
        _: NotificationContext<RoleClient>,
    ) -> Result<(), ErrorData> {
        Ok(())
    }

    fn get_info(&self) -> ClientConfig {
        self.info.clone()
    }
}

/// Over HTTP, the request on whose stream a message came.
fn origin(extensions: &Extensions) -> Option<&RequestId> {
    match extensions.get()? {
        InboundStreamOrigin::OutboundRequest(id) => Some(id),
        _ => None,
    }
}

/// By way of text, since a 32-bit 0.7 would otherwise become 0.699999988.
pub(crate) fn untyped<T: serde::de::DeserializeOwned + Default>(typed: &impl Serialize) -> T {
    let text = serde_json::to_vec(typed).unwrap_or_default();
    serde_json::from_slice(&text).unwrap_or_default()
}

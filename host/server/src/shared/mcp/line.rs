//! The way back to a client while one of its requests is served.

use std::sync::Arc;

use pontoon_engine::new_id;
use pontoon_plugin_api::prelude::*;
use rmcp::model::{
    CancelledNotificationParam, CustomNotification, CustomRequest, RequestId, ServerNotification,
    ServerRequest,
};
use rmcp::service::PeerRequestOptions;
use rmcp::{Peer, RoleServer, ServiceError};
use serde_json::{Value, json};
use tokio::sync::{mpsc, oneshot};

use super::McpClient;

#[derive(Clone)]
pub(super) enum Line {
    /// A pipe, which rmcp serves.
    Peer(Peer<RoleServer>),
    /// The event stream of one HTTP request. Answers come by other requests of the same session.
    Stream(mpsc::Sender<Value>, Arc<McpClient>),
    /// The client reads only JSON.
    Closed,
}

impl Line {
    /// False if the client has gone.
    pub async fn notify(&self, message: ClientMessage) -> bool {
        let params = Some(message.params)
            .filter(|it| !it.is_empty())
            .map(Value::from);
        match self {
            Self::Peer(peer) => {
                let notification = CustomNotification::new(message.method, params);
                peer.send_notification(ServerNotification::CustomNotification(notification))
                    .await
                    .is_ok()
            }
            Self::Stream(stream, _) => {
                let notification = json!({"jsonrpc": "2.0", "method": message.method, "params": params.unwrap_or(json!({}))});
                stream.send(notification).await.is_ok()
            }
            Self::Closed => true,
        }
    }

    /// Dropping the future withdraws the request.
    pub async fn ask(&self, request: ClientMessage) -> Result<Object> {
        let gone = || Error::unavailable("the client left without answering");
        match self {
            Self::Peer(peer) => {
                let request = ServerRequest::CustomRequest(CustomRequest::new(
                    request.method,
                    Some(request.params.into()),
                ));
                let sent = peer.send_cancellable_request(request, PeerRequestOptions::no_options());
                let sent = sent.await.map_err(|_| gone())?;
                let mut open = OpenRequest(self, Some(sent.id.clone()));
                let response = sent.await_response().await;
                open.1 = None;
                match response {
                    Ok(result) => Ok(json!(result).into_field()),
                    Err(ServiceError::McpError(error)) => {
                        Err(Error::failed(error.message).rpc(error.code.0, error.data))
                    }
                    Err(_) => Err(gone()),
                }
            }
            Self::Stream(stream, client) => {
                let (id, (reply, replied)) = (new_id(), oneshot::channel());
                client.state().questions.insert(id.clone(), reply);
                let mut open = OpenRequest(self, Some(RequestId::String(id.as_str().into())));
                let message = json!({"jsonrpc": "2.0", "id": id, "method": request.method, "params": request.params});
                stream.send(message).await.map_err(|_| gone())?;
                let answer = replied.await.map_err(|_| gone())?;
                open.1 = None;
                answer
            }
            Self::Closed => Err(Error::unsupported(
                "the client accepts no event stream, so it cannot be asked",
            )),
        }
    }
}

struct OpenRequest<'a>(&'a Line, Option<RequestId>);

impl Drop for OpenRequest<'_> {
    fn drop(&mut self) {
        match (self.0, self.1.take(), tokio::runtime::Handle::try_current()) {
            (Line::Peer(peer), id @ Some(_), Ok(runtime)) => {
                let peer = peer.clone();
                runtime.spawn(async move {
                    peer.notify_cancelled(CancelledNotificationParam::new(id, None))
                        .await
                });
            }
            (Line::Stream(stream, client), Some(id), _) => {
                client.state().questions.remove(&id.to_string());
                let _ = stream.try_send(json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": id}}));
            }
            _ => {}
        }
    }
}

//! An HTTP server that does what a test tells it to.

use std::sync::{Arc, Mutex};

use axum::body::Bytes;
use axum::http::{HeaderMap, Method, Uri};
use axum::response::IntoResponse;
use serde_json::Value;
use tokio::net::TcpListener;
use tokio::task::AbortHandle;

/// A server on loopback that records each request and answers it with a closure.
pub struct Upstream {
    /// Its origin, with no slash at the end.
    pub url: String,
    requests: Arc<Mutex<Vec<Request>>>,
    task: AbortHandle,
}

/// What an [`Upstream`] received.
#[derive(Debug, Clone)]
pub struct Request {
    pub method: Method,
    pub path: String,
    pub query: String,
    pub headers: HeaderMap,
    /// `Null` unless the body was JSON.
    pub body: Value,
}

impl Upstream {
    pub async fn start<F>(answer: impl Fn(Request) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output: IntoResponse> + Send + 'static,
    {
        let requests = Arc::<Mutex<Vec<Request>>>::default();
        let (seen, answer) = (requests.clone(), Arc::new(answer));
        let handler = move |method: Method, uri: Uri, headers: HeaderMap, body: Bytes| {
            let request = Request {
                method,
                path: uri.path().into(),
                query: uri.query().unwrap_or_default().into(),
                headers,
                body: serde_json::from_slice(&body).unwrap_or_default(),
            };
            seen.lock().unwrap().push(request.clone());
            let answer = answer(request);
            async move { answer.await.into_response() }
        };
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let serving = axum::serve(listener, axum::Router::new().fallback(handler));
        Self {
            url,
            requests,
            task: tokio::spawn(serving.into_future()).abort_handle(),
        }
    }

    /// One that stands for a model, and has no list of models or any other page.
    pub async fn model<F>(answer: impl Fn(Request) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output: IntoResponse> + Send + 'static,
    {
        Self::start(move |request| {
            let answer = (request.method == Method::POST).then(|| answer(request));
            async move {
                match answer {
                    Some(answer) => answer.await.into_response(),
                    None => axum::http::StatusCode::NOT_FOUND.into_response(),
                }
            }
        })
        .await
    }

    /// The requests so far that were a `POST`.
    pub fn posts(&self) -> Vec<Request> {
        let mut requests = self.requests();
        requests.retain(|it| it.method == Method::POST);
        requests
    }

    /// One that accepts requests and never answers.
    pub async fn hanging() -> Self {
        Self::start(|_| std::future::pending::<()>()).await
    }

    /// The requests so far, in order.
    pub fn requests(&self) -> Vec<Request> {
        self.requests.lock().unwrap().clone()
    }
}

impl Drop for Upstream {
    fn drop(&mut self) {
        self.task.abort();
    }
}

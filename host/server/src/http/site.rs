//! What answers the requests on a port.
//!
//! Its middleware is a chain of plain functions. axum clones and boxes every layer of a router for
//! each request, which cost more than passing on a chat completion does.

use axum::Router;
use axum::extract::Request;
use axum::response::Response;
use hyper::service::Service;
use hyper_util::service::TowerToHyperService;
use pontoon_plugin_api::async_trait;

#[async_trait]
pub(crate) trait Site: Send + Sync {
    async fn answer(&self, request: Request) -> Response;
}

/// The rest of a chain of middleware.
pub(crate) trait Next: FnOnce(Request) -> Self::Answer {
    type Answer: Future<Output = Response>;
}

impl<F: FnOnce(Request) -> A, A: Future<Output = Response>> Next for F {
    type Answer = A;
}

/// The end of a chain.
pub(crate) struct Handlers(TowerToHyperService<Router>);

impl Handlers {
    pub fn new(router: Router) -> Self {
        // Done once here, or axum would do it for each request.
        Self(TowerToHyperService::new(router.with_state(())))
    }

    pub async fn route(&self, request: Request) -> Response {
        let Ok(response) = self.0.call(request).await;
        response
    }
}

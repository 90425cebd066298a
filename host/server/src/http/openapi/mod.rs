//! A router that describes each route as it is added, so that `/openapi.json` cannot drift from it.

mod operation;

use axum::handler::Handler;
use axum::http::header::CONTENT_TYPE;
use axum::routing::{self, MethodRouter};
use axum::{Router, body::Bytes};
use serde_json::{Value, json};

pub(crate) use self::operation::{Operation, to};
use crate::http::App;

const PATH: &str = "/openapi.json";
/// The bodies that operations name.
const SCHEMAS: &str = include_str!("schemas.json");

pub(crate) struct Routes {
    tag: &'static str,
    router: Router<App>,
    paths: Value,
}

impl Routes {
    /// Routes that the document groups under `tag`.
    pub fn new(tag: &'static str) -> Self {
        Self {
            tag,
            router: Router::new(),
            paths: json!({}),
        }
    }

    pub fn get<T: 'static>(
        self,
        path: &str,
        handler: impl Handler<T, App>,
        operation: Operation,
    ) -> Self {
        self.describe("get", path, operation)
            .unlisted(path, routing::get(handler))
    }

    pub fn post<T: 'static>(
        self,
        path: &str,
        handler: impl Handler<T, App>,
        operation: Operation,
    ) -> Self {
        self.describe("post", path, operation)
            .unlisted(path, routing::post(handler))
    }

    pub fn put<T: 'static>(
        self,
        path: &str,
        handler: impl Handler<T, App>,
        operation: Operation,
    ) -> Self {
        self.describe("put", path, operation)
            .unlisted(path, routing::put(handler))
    }

    /// A route that the document leaves out: another spelling, or one that only refuses.
    pub fn unlisted(mut self, path: &str, route: MethodRouter<App>) -> Self {
        self.router = self.router.route(path, route);
        self
    }

    /// An operation that no pattern can single out, such as `/tasks/{id}:cancel`.
    pub fn describe(mut self, method: &str, path: &str, operation: Operation) -> Self {
        let path = path.replace("{*", "{");
        self.paths[&path][method] = operation.at(method, &path, self.tag);
        self
    }

    pub fn merge(mut self, other: Self) -> Self {
        self.router = self.router.merge(other.router);
        for (path, methods) in other.paths.as_object().into_iter().flatten() {
            for (method, operation) in methods.as_object().into_iter().flatten() {
                self.paths[path][method] = operation.clone();
            }
        }
        self
    }

    /// The router alone.
    pub fn router(self) -> Router<App> {
        self.router
    }

    /// The router, which also serves the document.
    pub fn finish(self) -> Router<App> {
        let Self { router, paths, .. } = self.describe("get", PATH, to("Read this document"));
        let document = json!({
            "openapi": "3.1.0",
            "info": {
                "title": "Pontoon",
                "version": env!("CARGO_PKG_VERSION"),
                "license": {"name": "MIT", "identifier": "MIT"},
            },
            // Relative to the document, so that it holds behind a proxy.
            "servers": [{"url": "."}],
            "security": [{"token": []}, {}],
            "paths": paths,
            "components": {
                "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
                "schemas": serde_json::from_str::<Value>(SCHEMAS).unwrap_or_default(),
            },
        });
        let reply = (
            [(CONTENT_TYPE, "application/json")],
            Bytes::from(document.to_string()),
        );
        router.route(PATH, routing::get(async move || reply.clone()))
    }
}

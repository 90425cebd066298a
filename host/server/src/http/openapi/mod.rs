//! A router that describes each route as it is added, so that `/openapi.json` cannot drift from it.

mod operation;

use axum::handler::Handler;
use axum::http::header::CONTENT_TYPE;
use axum::routing::{self, MethodRouter};
use axum::{Router, body::Bytes};
use schemars::SchemaGenerator;
use schemars::generate::SchemaSettings;
use serde_json::{Value, json};

pub(crate) use self::operation::{Operation, to};
use crate::http::App;

const PATH: &str = "/openapi.json";

pub(crate) struct Routes {
    tag: &'static str,
    router: Router<App>,
    /// Each with its method, path and tag.
    operations: Vec<(&'static str, String, &'static str, Operation)>,
}

/// A field that may be left out of a request may still be in every response, so each has its own.
struct Generators {
    requests: SchemaGenerator,
    responses: SchemaGenerator,
}

impl Routes {
    /// Routes that the document groups under `tag`.
    pub fn new(tag: &'static str) -> Self {
        Self {
            tag,
            router: Router::new(),
            operations: Vec::new(),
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
    pub fn describe(mut self, method: &'static str, path: &str, operation: Operation) -> Self {
        let path = path.replace("{*", "{");
        self.operations.push((method, path, self.tag, operation));
        self
    }

    pub fn merge(mut self, other: Self) -> Self {
        self.router = self.router.merge(other.router);
        self.operations.extend(other.operations);
        self
    }

    /// The router alone.
    pub fn router(self) -> Router<App> {
        self.router
    }

    /// The router, which also serves the document.
    pub fn finish(self) -> Router<App> {
        let routes = self.describe("get", PATH, to("Read this document"));
        let settings = SchemaSettings::draft2020_12()
            .with(|it| it.definitions_path = "/components/schemas".into());
        let mut generators = Generators {
            requests: settings.clone().for_deserialize().into_generator(),
            responses: settings.for_serialize().into_generator(),
        };
        let mut paths = Value::Null;
        for (method, path, tag, operation) in routes.operations {
            paths[&path][method] = operation.at(method, &path, tag, &mut generators);
        }
        let mut schemas = generators.requests.take_definitions(true);
        schemas.extend(generators.responses.take_definitions(true));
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
                "schemas": schemas,
            },
        });
        let reply = (
            [(CONTENT_TYPE, "application/json")],
            Bytes::from(document.to_string()),
        );
        routes
            .router
            .route(PATH, routing::get(async move || reply.clone()))
    }
}

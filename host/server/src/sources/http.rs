//! The routes under `/sources/NAME/`.

use axum::body::Bytes;
use axum::routing::post;
use axum::{Json, Router};

use super::arguments::Arguments;
use super::refusal::Answer;
use super::search;
use super::served::Served;
use crate::App;

pub(crate) fn routes() -> Router<App> {
    Router::new().route("/sources/{name}/search", post(results))
}

async fn results(served: Served, body: Bytes) -> Answer<Json<search::Results>> {
    search::search(served, &Arguments::of_body(&body)?)
        .await
        .map(Json)
}

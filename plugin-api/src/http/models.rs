//! For a runtime that looks its model up in the server's list.

use std::time::Duration;

use crate::{Error, ErrorKind, Result};

const LOOKUP_TIMEOUT: Duration = Duration::from_secs(3);

/// Gives up on a lookup that a request can do without. A gateway may leave such a route unanswered.
pub async fn briefly<T>(lookup: impl Future<Output = Result<T>>) -> Result<T> {
    let ended = tokio::time::timeout(LOOKUP_TIMEOUT, lookup).await;
    ended.unwrap_or_else(|_| {
        Err(Error::new(
            ErrorKind::TimedOut,
            "the model server did not tell in time",
        ))
    })
}

/// The error of a probe whose model is not among those that the server lists. It has the nearest names.
pub fn unlisted_model<'a>(model: &str, listed: impl IntoIterator<Item = &'a str>) -> Error {
    let likeness = |name: &str| strsim::sorensen_dice(&model.to_lowercase(), &name.to_lowercase());
    let mut near: Vec<_> = listed.into_iter().map(|it| (likeness(it), it)).collect();
    near.sort_by(|a, b| b.0.total_cmp(&a.0));
    let near: Vec<_> = near
        .iter()
        .take(3)
        .map(|(_, it)| format!("`{it}`"))
        .collect();
    Error::not_found(format!(
        "the model server does not list the model `{model}`"
    ))
    .hint(format!(
        "correct `model`; the nearest are {}",
        near.join(", ")
    ))
    .param("model")
}

/// Gives a 404 the words of [`unlisted_model`], if the model was not listed.
pub fn blame_unlisted(mut error: Error, unlisted: Option<Error>) -> Error {
    if let Some(unlisted) = unlisted.filter(|_| error.status == Some(404)) {
        (error.message, error.hint) = (unlisted.message, unlisted.hint);
    }
    error
}

/// For a runtime with no `model`, whose server's list failed with `error`.
pub fn unchosen_model(error: Error) -> Error {
    match error.status {
        Some(404 | 405) => {
            error.hint("check `base_url`, or set `model`, so that no list of models is needed")
        }
        _ => error,
    }
}

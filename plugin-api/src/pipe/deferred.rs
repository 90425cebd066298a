//! An adapter whose kinds are known from an earlier run, and which is opened at its first call.

use std::sync::Arc;

use futures_util::future::BoxFuture;
use tokio::sync::OnceCell;

use super::wire::Offer;
use crate::prelude::*;

type Opener = Box<dyn Fn() -> BoxFuture<'static, Result<Adapter>> + Send + Sync>;

/// `method.rs` makes it an adapter of every kind.
pub(super) struct Deferred {
    pub offer: Offer,
    open: Opener,
    opened: OnceCell<Adapter>,
}

impl Deferred {
    pub async fn opened(&self) -> Result<&Adapter> {
        let opened = self.opened.get_or_try_init(&self.open).await;
        opened.map_err(Error::not_started)
    }
}

/// An adapter with the kinds of `offer`, which calls `open` when it is first used.
pub fn deferred_adapter(
    offer: Offer,
    open: impl Fn() -> BoxFuture<'static, Result<Adapter>> + Send + Sync + 'static,
) -> Adapter {
    let deferred = Arc::new(Deferred {
        offer,
        open: Box::new(open),
        opened: OnceCell::new(),
    });
    deferred.offer.adapter(&deferred)
}

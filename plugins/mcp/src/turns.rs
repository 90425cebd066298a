//! Lets one client at a time use a connection.
//!
//! Before the revision of 2026, a server's request does not say which call it is for. It can be
//! given to the right client only if no other has a call in progress.

use std::time::Duration;

use futures_util::FutureExt;
use tokio::sync::{Mutex, watch};

#[derive(Default)]
pub(crate) struct Turns {
    /// Keeps the order of arrival, so that one busy client cannot starve another.
    queue: Mutex<()>,
    /// The client whose turn it is, and how many calls it has in progress.
    current: watch::Sender<(String, usize)>,
    /// Whether the first in line has waited that long.
    is_overdue: watch::Sender<bool>,
}

struct Overdue<'a>(&'a watch::Sender<bool>);

impl Drop for Overdue<'_> {
    fn drop(&mut self) {
        self.0.send_replace(false);
    }
}

pub(crate) struct Turn(watch::Sender<(String, usize)>);

impl Turns {
    /// Waits until no other client has a call in progress. After `patience`, that one's turn is overdue.
    pub async fn take(&self, client: &str, patience: Duration) -> Turn {
        let _first_in_line = self.queue.lock().await;
        let mut current = self.current.subscribe();
        let mut free = std::pin::pin!(
            current
                .wait_for(|(holder, calls)| *calls == 0 || holder == client)
                .map(drop)
        );
        if tokio::time::timeout(patience, &mut free).await.is_err() {
            self.is_overdue.send_replace(true);
            let _overdue = Overdue(&self.is_overdue);
            free.await;
        }
        self.current
            .send_modify(|it| *it = (client.into(), it.1 + 1));
        Turn(self.current.clone())
    }

    /// Ends when another client has waited too long for the one whose turn it is.
    pub async fn overdue(&self) {
        drop(self.is_overdue.subscribe().wait_for(|it| *it).await);
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        self.0.send_modify(|(_, calls)| *calls -= 1);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_clients_calls_overlap_until_another_client_waits() {
        let turns = Turns::default();
        let held = (
            turns.take("a", Duration::ZERO).await,
            turns.take("a", Duration::ZERO).await,
        );
        let (mut other, mut again) = (
            Box::pin(turns.take("b", Duration::ZERO)),
            Box::pin(turns.take("a", Duration::ZERO)),
        );
        assert!((&mut other).now_or_never().is_none());
        assert!((&mut again).now_or_never().is_none());
        drop(held);
        let others_turn = other.await;
        assert!((&mut again).now_or_never().is_none());
        drop(others_turn);
        again.await;
    }

    #[tokio::test]
    async fn a_turn_is_overdue_only_while_another_client_waits() {
        let turns = Turns::default();
        let is_overdue = async || {
            tokio::time::timeout(Duration::from_millis(50), turns.overdue())
                .await
                .is_ok()
        };
        let _held = turns.take("a", Duration::ZERO).await;
        assert!(!is_overdue().await);
        tokio::select! {
            _ = turns.take("b", Duration::ZERO) => panic!("the turn was taken"),
            () = turns.overdue() => {}
        }
        assert!(!is_overdue().await);
    }
}

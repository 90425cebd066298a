//! Lets one client at a time use a connection.
//!
//! Before the revision of 2026, a server's request does not say which call it is for. It can be
//! given to the right client only if no other has a call in progress.

use tokio::sync::{Mutex, watch};

#[derive(Default)]
pub(crate) struct Turns {
    /// Keeps the order of arrival, so that one busy client cannot starve another.
    queue: Mutex<()>,
    /// The client whose turn it is, and how many calls it has in progress.
    current: watch::Sender<(String, usize)>,
}

pub(crate) struct Turn(watch::Sender<(String, usize)>);

impl Turns {
    /// Waits until no other client has a call in progress.
    pub async fn take(&self, client: &str) -> Turn {
        let _first_in_line = self.queue.lock().await;
        let mut current = self.current.subscribe();
        drop(
            current
                .wait_for(|(holder, calls)| *calls == 0 || holder == client)
                .await,
        );
        self.current
            .send_modify(|it| *it = (client.into(), it.1 + 1));
        Turn(self.current.clone())
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        self.0.send_modify(|(_, calls)| *calls -= 1);
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;

    #[tokio::test]
    async fn a_clients_calls_overlap_until_another_client_waits() {
        let turns = Turns::default();
        let held = (turns.take("a").await, turns.take("a").await);
        let (mut other, mut again) = (Box::pin(turns.take("b")), Box::pin(turns.take("a")));
        assert!((&mut other).now_or_never().is_none());
        assert!((&mut again).now_or_never().is_none());
        drop(held);
        let others_turn = other.await;
        assert!((&mut again).now_or_never().is_none());
        drop(others_turn);
        again.await;
    }
}

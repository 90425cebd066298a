//! Which clients want to hear of which resources. It outlasts a server's restart.

use std::collections::{BTreeMap, BTreeSet};

use parking_lot::Mutex;
use pontoon_plugin_api::ClientMessage;

#[derive(Default)]
pub(crate) struct Subscriptions(Mutex<BTreeMap<String, BTreeSet<String>>>);

impl Subscriptions {
    pub fn add(&self, uri: &str, client: &str) {
        self.0
            .lock()
            .entry(uri.into())
            .or_default()
            .insert(client.into());
    }

    /// Ends one of a client's subscriptions, or all. Returns the URIs that nobody wants any more.
    pub fn remove(&self, uri: Option<&str>, client: &str) -> Vec<String> {
        let mut all = self.0.lock();
        let emptied = all.extract_if(.., |key, clients| {
            uri.is_none_or(|it| it == key) && clients.remove(client) && clients.is_empty()
        });
        emptied.map(|(uri, _)| uri).collect()
    }

    pub fn uris(&self) -> Vec<String> {
        self.0.lock().keys().cloned().collect()
    }

    pub fn has(&self, uri: &str, client: &str) -> bool {
        self.0.lock().get(uri).is_some_and(|it| it.contains(client))
    }

    pub fn is_empty(&self) -> bool {
        self.0.lock().is_empty()
    }

    pub fn clients_of(&self, update: &ClientMessage) -> BTreeSet<String> {
        let all = self.0.lock();
        let matching = all.iter().filter(|(key, _)| update.is_about(key));
        matching
            .flat_map(|(_, clients)| clients.iter().cloned())
            .collect()
    }
}

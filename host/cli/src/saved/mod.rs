//! The settings that clients save. They are kept in `settings.json`, or in a shared store.

mod document;
mod live;
mod pairing;
mod place;
mod shared;

use pontoon_engine::store::SavedSettings;
use pontoon_server::bridge::RuntimeConnection;

pub use self::document::{Change, Document};
pub use self::live::{Current, LiveSettings};
pub use self::pairing::Pairing;
pub use self::place::Place;
pub use self::shared::{export_saved, import_saved};
use crate::bridge;
use crate::config::{Layer, Loader, tree, vendors};

#[derive(Clone)]
pub struct Saved {
    place: Place,
    /// What the store held when it was last read, if it keeps the document instead of the file.
    shared: Option<SavedSettings>,
    document: Document,
    /// Saved during this process, so in force even over variables and flags.
    recent: Vec<Change>,
}

impl Saved {
    pub fn read(place: Place) -> anyhow::Result<Self> {
        Ok(Self {
            document: place.read()?,
            place,
            shared: None,
            recent: Vec::new(),
        })
    }

    /// Adds them to a loader that has every other layer, and then the defaults that depend on all.
    pub fn apply(&self, loader: &mut Loader) -> anyhow::Result<RuntimeConnection> {
        let origin = match self.shared {
            Some(_) => shared::ORIGIN.into(),
            None => self.place.path().display().to_string(),
        };
        loader.add(Layer::Saved, self.document.settings.clone(), &origin);
        for Change { key, value } in &self.recent {
            match value {
                Some(value) => loader.set(Layer::Live, key, value.clone(), "saved just now"),
                None => loader.remove(&tree::path(key), &[Layer::Fallback, Layer::Compat]),
            }
        }
        for (adapter, pairing) in &self.document.pairings {
            pairing.enforce(adapter, loader)?;
        }
        let model = bridge::connection(loader).model;
        remove_incomplete_runtime(loader);
        bridge::apply_defaults(loader)?;
        vendors::apply(loader);
        let mut connection = bridge::connection(loader);
        // A model may be saved before its address is.
        if connection.model.is_empty() {
            connection.model = model;
        }
        Ok(connection)
    }
}

/// The bridge's routes may save a model before its address, which is not yet an adapter.
fn remove_incomplete_runtime(loader: &mut Loader) {
    let key = ["adapters", bridge::ADAPTER];
    let has_type = loader
        .origin(&["adapters", bridge::ADAPTER, "type"])
        .is_some();
    let set_up = loader.find(&key, &[Layer::File, Layer::Env, Layer::Flags]);
    if !has_type && set_up.is_none() {
        loader.remove(&key, Layer::ALL);
    }
}

//! What the settings page has saved, as one document whose form the store does not know.

use pontoon_plugin_api::Result;

use super::Store;
use super::statement::sql;

/// Not `Debug`, since the document holds secrets.
#[derive(Clone, Default)]
pub struct SavedSettings {
    /// 0, with an empty document, until the first save.
    pub version: i64,
    pub document: String,
}

impl Store {
    pub async fn saved_settings(&self) -> Result<SavedSettings> {
        let select = sql("SELECT version, document FROM saved_settings");
        let Some(row) = self.database.row(select).await? else {
            return Ok(SavedSettings::default());
        };
        Ok(SavedSettings {
            version: row.number("version")?,
            document: row.text("document")?,
        })
    }

    /// Saves the next version. False, with nothing saved, if another host has made it first.
    pub async fn save_settings(&self, next: &SavedSettings) -> Result<bool> {
        let save = sql(
            "INSERT INTO saved_settings (id, version, document) VALUES (1, $1, $2)
             ON CONFLICT (id) DO UPDATE SET version = $1, document = $2
             WHERE saved_settings.version = $1 - 1 RETURNING version",
        );
        let save = save.bind(next.version).bind(&next.document);
        Ok(self.database.row(save).await?.is_some())
    }
}

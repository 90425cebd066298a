//! When each agent's usage limit ends, in files, since every `pontoon run` is a new process.

use std::fs;
use std::path::PathBuf;
use std::time::Duration;

use pontoon_plugin_api::{Error, ErrorKind};

use crate::Engine;
use crate::store::{millis, now};
use crate::workspace::digest;

/// No plan's limit lasts longer than a month.
const LONGEST: Duration = Duration::from_secs(32 * 24 * 3600);

impl Engine {
    /// How much longer it lasts.
    pub(crate) fn usage_limit(&self, agent: &str) -> Option<Duration> {
        let until: i64 = fs::read_to_string(self.limit_file(agent))
            .ok()?
            .parse()
            .ok()?;
        let left = Duration::from_millis(until.checked_sub(now())?.try_into().ok()?);
        (left <= LONGEST).then_some(left)
    }

    /// Takes the end of an agent's task. A success shows that its limit is over.
    pub(crate) fn note_usage_limit(&self, agent: &str, error: Option<&Error>) {
        let file = self.limit_file(agent);
        let wait = match error {
            None => return drop(fs::remove_file(file)),
            Some(error) if error.kind == ErrorKind::RateLimited => {
                error.retry_after_ms.map(Duration::from_millis)
            }
            Some(_) => return,
        };
        let wait = wait
            .unwrap_or(self.settings().routing.max_cooldown.0)
            .min(LONGEST);
        let until = (now() + millis(wait)).to_string();
        let folder = file.parent().map_or(Ok(()), fs::create_dir_all);
        if let Err(error) = folder.and_then(|()| fs::write(&file, until)) {
            tracing::warn!(
                "the usage limit of `{agent}` cannot be noted in {}: {error}",
                file.display()
            );
        }
    }

    fn limit_file(&self, agent: &str) -> PathBuf {
        let folder = self.environment().cache_dir.join("usage-limits");
        folder.join(digest(&[agent.as_bytes()]))
    }
}

/// As in `its usage limit lasts for 2h 5m more`.
pub(crate) fn limit_in_words(left: Duration) -> String {
    let minutes = Duration::from_secs(left.as_secs().div_ceil(60).max(1) * 60);
    format!(
        "its usage limit lasts for {} more",
        humantime::format_duration(minutes)
    )
}

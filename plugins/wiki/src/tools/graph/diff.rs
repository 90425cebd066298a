//! Changes as a person reads them.

use pontoon_wiki_core::decode;
use pontoon_wiki_core::edit::Change;

/// In the unified format. A moved file is compared with its old self.
pub(super) fn diff(changes: &[Change]) -> String {
    let text = |bytes: &Option<Vec<u8>>| {
        bytes
            .clone()
            .and_then(decode)
            .map(|decoded| decoded.text)
            .unwrap_or_default()
    };
    let name = |side: &str, path: &str, bytes: &Option<Vec<u8>>| {
        if bytes.is_some() {
            format!("{side}/{path}")
        } else {
            "/dev/null".into()
        }
    };
    let is_moved_away = |change: &Change| {
        changes
            .iter()
            .any(|other| other.moved_from.as_ref() == Some(&change.path))
    };
    let one = |new: &Change| {
        let old = changes
            .iter()
            .find(|old| Some(&old.path) == new.moved_from.as_ref())
            .unwrap_or(new);
        let (before, after) = (text(&old.before), text(&new.after));
        let lines = similar::TextDiff::configure()
            .timeout(std::time::Duration::from_secs(1))
            .diff_lines(&before, &after);
        format!(
            "--- {}\n+++ {}\n{}",
            name("a", &old.path, &old.before),
            name("b", &new.path, &new.after),
            lines.unified_diff()
        )
    };
    changes
        .iter()
        .filter(|change| !is_moved_away(change))
        .map(one)
        .collect()
}

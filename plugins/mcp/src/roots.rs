//! Which of a client's roots a program on this machine is told of.
//!
//! A server such as a file system's takes roots in place of the folders in its arguments. A client
//! over HTTP could otherwise name any folder of the host.

use std::path::{Path, PathBuf};

use pontoon_plugin_api::prelude::*;
use pontoon_plugin_api::resolve_path;
use serde_json::Value;
use url::Url;

use crate::settings::{Address, Config};

const OPERATOR: &str = "owner";

/// Takes the roots that this caller may not give out of a `roots/list` result.
pub(crate) fn confine(config: &Config, call: &Call, result: &mut Object) {
    let (Address::Command { cwd, .. }, Some(Value::Array(roots))) =
        (&config.address, result.get_mut("roots"))
    else {
        return;
    };
    if call.caller == OPERATOR {
        return;
    }
    let values = config
        .settings
        .args
        .iter()
        .filter_map(|it| it.rsplit('=').next());
    let named = values.filter_map(|it| real_path(&resolve_path(cwd, it)));
    let folders: Vec<_> = named.filter(|it| it.is_dir()).collect();
    roots.retain(
        |root| match (folders.is_empty(), root["uri"].as_str().and_then(path_of)) {
            (_, None) => false,
            (true, Some(path)) => call.rights.write || !path.exists(),
            (false, Some(path)) => {
                real_path(&path).is_some_and(|path| folders.iter().any(|it| path.starts_with(it)))
            }
        },
    );
}

/// Only a plain `file:` URI, since servers differ in how they read any other.
fn path_of(uri: &str) -> Option<PathBuf> {
    let is_plain =
        uri.starts_with("file:///") && !uri.contains(['?', '#', '\\']) && !uri.contains("/..");
    Url::parse(uri)
        .ok()
        .filter(|_| is_plain)?
        .to_file_path()
        .ok()
}

fn real_path(path: &Path) -> Option<PathBuf> {
    path.canonicalize().ok()
}

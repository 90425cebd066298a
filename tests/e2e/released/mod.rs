//! What the released build stored, in today's. The files are in `tests/compat/7b938b8`.

mod scaffolds;
mod store;
mod wiki;

use std::fs;
use std::path::PathBuf;

use support::*;

fn fixture(name: &str) -> PathBuf {
    repo("tests/compat/7b938b8").join(name)
}

/// What the release itself said of its files.
fn expected(key: &str) -> Value {
    let text = fs::read_to_string(fixture("expected.json")).unwrap();
    serde_json::from_str::<Value>(&text).unwrap()[key].take()
}

/// A home with an archive's files in it. Their sessions are long past, and must not expire.
async fn unpacked(archive: &str) -> Home {
    let home = Home::new().env("PONTOON_SESSIONS__KEEP", "100y");
    let mut tar = home.command("tar");
    tar.args(["--no-same-owner", "-xpzf"]).arg(fixture(archive));
    Output::of(&mut tar).await.ok();
    home
}

/// Asserts that `now` has all that `then` had. Objects may have gained fields.
#[track_caller]
fn assert_keeps(now: &Value, then: &Value, place: &str) {
    match (now, then) {
        (Value::Object(_), Value::Object(fields)) => {
            for (key, value) in fields {
                assert_keeps(&now[key], value, &format!("{place}.{key}"));
            }
        }
        (Value::Array(now), Value::Array(then)) if now.len() == then.len() => {
            for (at, (now, then)) in now.iter().zip(then).enumerate() {
                assert_keeps(now, then, &format!("{place}[{at}]"));
            }
        }
        _ => assert_eq!(now, then, "at {place}"),
    }
}

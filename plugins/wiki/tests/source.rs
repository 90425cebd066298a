//! The plugin as the host calls it.

#![allow(clippy::unwrap_used)]

use std::fs;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use pontoon_plugin_api::prelude::*;
use serde_json::{Value, json};
use tempfile::TempDir;

fn ferry() -> TempDir {
    let base = tempfile::tempdir().unwrap();
    fs::create_dir(base.path().join("ferry")).unwrap();
    for (name, text) in [
        ("index.md", "# Ferry Handbook\n\nStart at [[fog]]."),
        (
            "fog.md",
            "---\nsources: [HARBOUR-12]\nstatus: active\n---\n\n# Fog\n\nStay moored. See [[fares]] and [[plan]].",
        ),
        ("fares.md", "# Fares\n\nTwo coins."),
        (
            "plan.md",
            "---\ndraft: true\nsources: [SECRET-1]\n---\nA moored bridge.",
        ),
    ] {
        fs::write(base.path().join("ferry").join(name), text).unwrap();
    }
    base
}

async fn open(base: &Path, settings: Value, serving: bool) -> Result<Arc<dyn Source>> {
    let mut setup = Setup::default();
    (setup.base_dir, setup.cache_dir, setup.serving) = (base.into(), base.join("cache"), serving);
    Ok(pontoon_wiki::plugin()
        .open("wiki", settings.into_field(), setup)
        .await?
        .source
        .unwrap())
}

fn anyone() -> Context {
    Context::new(Call::new())
}

fn ids(graph: &Graph) -> Vec<&str> {
    graph.nodes.iter().map(|node| &*node.id).collect()
}

#[tokio::test]
async fn a_search_cites_lines_and_brings_its_context() {
    let base = ferry();
    let source = open(base.path(), json!({"path": "ferry"}), false)
        .await
        .unwrap();
    let found = source
        .search(&anyone(), Query::new("Why are we moored?").context(true))
        .await
        .unwrap();
    let [hit] = &found.hits[..] else {
        panic!("{found:?}")
    };
    assert_eq!(
        (
            &*hit.path,
            hit.passages[0].start_line,
            hit.passages[0].end_line
        ),
        ("fog.md", Some(6), Some(8))
    );
    assert_eq!(
        (&*found.title, &*found.orientation[0].id),
        ("Ferry Handbook", "index")
    );
    assert_eq!(
        ids(&found.graph),
        ["page:fog", "page:fares", "source:HARBOUR-12"]
    );
    assert_eq!(found.limitations, ["1 draft page is withheld."]);

    let page = source.read(&anyone(), Read::new("fog.md")).await.unwrap();
    assert_eq!(
        (page.first_line, &page.extra["status"]),
        (Some(6), &json!("active"))
    );
    let about = source.describe(&anyone()).await.unwrap();
    assert_eq!(
        (
            about.page_count,
            about.served_count,
            &about.extra["index_page"]
        ),
        (4, 3, &json!("index.md"))
    );
    let query = NeighborQuery::new(["Fog", "plan"])
        .depth(1u32)
        .direction(Direction::In);
    let near = source.neighbors(&anyone(), query).await.unwrap();
    assert_eq!(
        (ids(&near.graph), &*near.unmatched[0]),
        (vec!["page:fog", "page:index"], "plan")
    );
}

#[tokio::test]
async fn drafts_need_the_right_or_the_setting() {
    let base = ferry();
    let source = open(base.path(), json!({"path": "ferry"}), false)
        .await
        .unwrap();
    assert_eq!(
        source
            .read(&anyone(), Read::new("plan"))
            .await
            .unwrap_err()
            .kind,
        ErrorKind::Denied
    );
    assert_eq!(
        source
            .read(&anyone(), Read::new("nothing"))
            .await
            .unwrap_err()
            .kind,
        ErrorKind::NotFound
    );
    assert_eq!(source.refs(&anyone()).await.unwrap().len(), 1);
    let owner = anyone().with_call(|call| call.rights.drafts = true);
    assert_eq!(source.refs(&owner).await.unwrap().len(), 2);
    let public = open(base.path(), json!({"path": "ferry", "drafts": true}), false)
        .await
        .unwrap();
    assert_eq!(
        public
            .read(&anyone(), Read::new("plan"))
            .await
            .unwrap()
            .text,
        "A moored bridge."
    );
}

#[tokio::test]
async fn bad_settings_fail_at_once_and_name_the_cause() {
    let base = ferry();
    for (settings, cause) in [
        (json!({"path": "nowhere"}), "nowhere"),
        (json!({"path": "ferry", "exclude": ["a["]}), "`a[`"),
        (json!({}), "path"),
    ] {
        let error = open(base.path(), settings, false).await.err().unwrap();
        assert!(error.message.contains(cause), "{error}");
    }
}

#[tokio::test]
async fn edits_show_with_or_without_a_watcher() {
    for serving in [true, false] {
        let base = ferry();
        let source = open(base.path(), json!({"path": "ferry"}), serving)
            .await
            .unwrap();
        let hits = async || {
            source
                .search(&anyone(), Query::new("quokka"))
                .await
                .unwrap()
                .hits
                .len()
        };
        assert_eq!(hits().await, 0);
        fs::create_dir(base.path().join("ferry/new")).unwrap();
        fs::write(base.path().join("ferry/new/note.md"), "A quokka boarded.").unwrap();
        let shown = async {
            while hits().await == 0 {
                tokio::time::sleep(Duration::from_millis(10)).await;
            }
        };
        tokio::time::timeout(Duration::from_secs(60), shown)
            .await
            .unwrap();
    }
}

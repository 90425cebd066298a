//! Sessions, runs, tokens and saved settings: in SQLite, in PostgreSQL, and as an export.

use reqwest::Method;

use super::*;
use crate::a2a::answer;
use crate::store::{FAILED, state};

const SUITE: &str = "released::store::postgres";

#[tokio::test]
async fn a_database_left_by_a_killed_host_opens_whole() {
    assert_whole(unpacked("home.tar.gz").await, &expected("sqlite")).await;
}

#[tokio::test]
async fn an_export_is_imported_whole() {
    assert_import_is_whole(without_store().await).await;
}

mod postgres {
    use super::*;

    #[tokio::test]
    async fn a_database_opens_whole() {
        let Some(postgres) = Postgres::start(SUITE).await else {
            return;
        };
        let dump = fs::read_to_string(fixture("postgres.sql")).unwrap();
        postgres.sql(&dump).await;
        let home = without_store().await;
        let home = home.env("PONTOON_STORE__URL", postgres.url());
        assert_whole(home, &expected("postgres")).await;
    }

    #[tokio::test]
    async fn an_export_is_imported_whole() {
        if let Some(postgres) = Postgres::start(SUITE).await {
            let home = without_store().await;
            assert_import_is_whole(home.env("PONTOON_STORE__URL", postgres.url())).await;
        }
    }
}

/// The operator's own settings and wiki, and nothing that Pontoon stored.
async fn without_store() -> Home {
    let home = unpacked("home.tar.gz").await;
    fs::remove_dir_all(home.path(".local")).unwrap();
    fs::remove_file(home.path(".config/pontoon/settings.json")).unwrap();
    home
}

async fn assert_import_is_whole(home: Home) {
    let export = fs::read_to_string(fixture("export.jsonl")).unwrap();
    home.write("export.jsonl", &export);
    let imported = json_of(&home, &["store", "import", "export.jsonl"]).await;
    for table in ["runs", "events", "tokens"] {
        let rows = export.matches(&format!(r#""table":"{table}""#)).count();
        assert_eq!(imported["rows"][table], rows, "{table}");
    }
    assert_whole(home, &expected("sqlite")).await;
}

async fn json_of(home: &Home, args: &[&str]) -> Value {
    home.run(&[args, &["--json"]].concat()).await.ok().json()
}

async fn assert_whole(home: Home, then: &Value) {
    let tokens = json_of(&home, &["token", "list"]).await;
    assert_keeps(&tokens, &then["tokens"], "tokens");
    let listed = json_of(&home, &["session", "list"]).await;
    let mut ids = each(&listed["sessions"], "id");
    ids.retain(|id| *id != "voyage");
    assert_eq!(ids, each(&then["sessions"], "id"));
    for (id, session) in ids.iter().zip(then["sessions"].as_array().unwrap()) {
        assert_keeps(&json_of(&home, &["session", "show", id]).await, session, id);
    }

    // The oldest session goes on, and the agent is told what came before.
    let oldest = ids.last().unwrap();
    let run = ["run", "Once more", "--agent", "parrot", "--session", oldest];
    assert_has(&home.run(&run).await.ok().stdout, "'küste' 潮汐");

    let home = home.env("PONTOON_SERVER__AGENTS", "true");
    let mut server = home.serve(&[]).await;
    assert_tokens_reach_their_tasks(&mut server, then).await;
    assert_saved_settings_apply(&mut server, then).await;
}

async fn assert_tokens_reach_their_tasks(server: &mut Server, then: &Value) {
    let mut task = async |name: &str, agent: &str, id: &Value| {
        server.token = then["secrets"][name].as_str().map(Into::into);
        let path = format!("{agent}/tasks/{}", id.as_str().unwrap());
        let request = server.request(Method::GET, &path);
        Reply::to(request.header("A2A-Version", "1.0")).await
    };
    for (name, agent) in [("ada", ""), ("bot", "/a2a/parrot")] {
        // A2A asks for these keys in camel case.
        let own = then["tasks"][name].to_string().replace("_tokens", "Tokens");
        let own: &Value = &own
            .replace(",\"cost_usd\":null", "")
            .replace("cost_usd", "costUsd")
            .parse()
            .unwrap();
        assert_keeps(&task(name, agent, &own["id"]).await.ok(), own, name);
    }
    let adas = &then["tasks"]["ada"]["id"];
    for (name, status) in [("chief", 404), ("gone", 401), ("nobody", 401)] {
        assert_eq!(task(name, "", adas).await.status, status, "{name}");
    }
    // Its host was killed while it ran.
    let cut = task("bot", "/a2a/parrot", &then["cut"]).await.ok();
    assert_eq!((state(&cut), answer(&cut).trim()), (FAILED, "Adrift"));
}

async fn assert_saved_settings_apply(server: &mut Server, then: &Value) {
    server.token = then["secrets"]["ada"].as_str().map(Into::into);
    assert_eq!(server.get("/settings.json").await.status, 403);
    server.token = Some("dummy-saved-token".into());
    let settings = server.get("/settings.json").await.ok();
    assert_keeps(&settings, &then["settings"], "settings");
    let sources = server.get("/settings/sources.json").await.ok();
    let mut sources = sources["sources"].as_array().unwrap().iter();
    let saved = sources.find(|it| it["id"] == "almanac").unwrap();
    assert_keeps(saved, &then["source"], "source");
}

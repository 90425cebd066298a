//! The callback that searches the host's sources.

use super::*;

fn found(ids: &[&str]) -> Value {
    let hit = |id: &&str| json!({"id": id, "private": *id == "diary", "passages": [{"text": id, "start_page": 2}]});
    json!({"result": {"hits": ids.iter().map(hit).collect::<Vec<_>>()}})
}

fn names(results: &Value) -> Vec<String> {
    let name = |it: &Value| format!("{}:{}", it["source"], it["hit"]["id"]).replace('"', "");
    results["hits"]
        .as_array()
        .unwrap()
        .iter()
        .map(name)
        .collect()
}

fn two_sources() -> Home {
    let home = home();
    add(&home, "deck", "source", "");
    add(&home, "hold", "source", "");
    steer(&home, "deck", found(&["fog", "diary", "mist"]));
    steer(&home, "hold", found(&["haze"]));
    home
}

#[tokio::test]
async fn hits_are_ranked_together_and_none_is_private() {
    let home = two_sources();
    let server = home.serve(&[]).await;
    let search = async |input| called_back(&server, "host/search", input).await;
    let all = search(json!({"query": {"text": "fog"}})).await;
    assert_eq!(names(&all), ["deck:fog", "hold:haze", "deck:mist"]);
    assert_eq!(all["hits"][0]["hit"]["passages"][0]["start_page"], 2);
    assert_has(&all["warnings"].to_string(), "1 private page");
    assert_eq!(
        calls(&home, "hold")[0]["context"]["rights"]["no_private"],
        true
    );
    assert_eq!(
        names(&search(json!({"query": {"limit": 1}})).await),
        ["deck:fog"]
    );
    assert_eq!(
        names(&search(json!({"sources": ["hold"]})).await),
        ["hold:haze"]
    );

    steer(&home, "deck", failure("unavailable"));
    let rest = search(json!({})).await;
    assert_eq!(names(&rest), ["hold:haze"]);
    assert_has(&rest["warnings"].to_string(), "deck could not be searched");
    let none = call_back(&server, "host/search", json!({"sources": ["deck"]})).await;
    assert_eq!(none["isError"], true);
}

#[tokio::test]
async fn it_reaches_only_the_callers_sources() {
    let home = two_sources();
    let ada = token(&home, "ada --scope ask --source deck,relay").await;
    let mut server = home.serve(&[]).await;
    server.token = ada;
    let all = called_back(&server, "host/search", json!({})).await;
    assert_eq!(names(&all), ["deck:fog", "deck:mist"]);
    let refusal = async |name: &str| {
        let refused = call_back(&server, "host/search", json!({"sources": [name]})).await;
        refused.to_string().replace(name, "NAME")
    };
    assert_has(&refusal("hold").await, "there is no source `NAME`");
    assert_eq!(refusal("hold").await, refusal("galley").await);
    assert_eq!(calls(&home, "hold").len(), 0);
}

#[tokio::test]
async fn an_adapter_is_not_asked_to_search_itself() {
    let home = two_sources();
    add(&home, "both", "source-relay", "max_concurrent = 1");
    let server = home.serve(&[]).await;
    let asked = json!({"method": "host/search", "input": {}});
    let all = server.tool("both", asked).await;
    assert_eq!(
        names(&all["structuredContent"]),
        ["deck:fog", "hold:haze", "deck:mist"]
    );
}

use support::{Home, Upstream, assert_has, assert_lacks, json};

use super::harbour;

#[tokio::test]
async fn a_value_that_cannot_work_is_refused() {
    for (key, value) in [
        ("ask.pages", "0"),
        ("ask.temperature", "-1"),
        ("sources.timeout", "'0s'"),
        ("sources.allowed_origins", "['wiki.example']"),
    ] {
        let home = Home::new();
        home.settings(&format!("{key} = {value}"));
        let stderr = home.run(&["config"]).await.exits(2).stderr;
        assert_has(&stderr, &format!("pontoon.toml: `{key}`"));
    }
}

#[tokio::test]
async fn a_question_with_nothing_to_search_says_why() {
    let home = harbour();
    let ask = async |wiki| home.run(&["ask", "fog", "--wiki", wiki]).await;
    assert_has(&ask("harbour/fog.md").await.exits(2).stderr, "is a file");
    home.write("plain/fog.txt", "Fog");
    assert_has(&ask("plain").await.ok().stderr, "no Markdown pages");

    home.settings("adapters.notes.type = 'wikki'");
    let stderr = home.run(&["ask", "fog"]).await.exits(2).stderr;
    assert_has(&stderr, "`notes` could not be opened");
}

#[tokio::test]
async fn a_token_in_place_of_a_user_name_is_not_shown() {
    let home = Home::new();
    home.settings("adapters.remote.settings.url = 'https://hush-hush@wiki.example'");
    let stdout = home.run(&["config"]).await.ok().stdout;
    assert_has(&stdout, "@wiki.example");
    assert_lacks(&stdout, "hush-hush");
}

#[tokio::test]
async fn an_error_does_not_repeat_a_setting_that_is_marked_secret() {
    let (home, upstream) = (Home::new(), Upstream::hanging().await);
    let settings = json!({"url": upstream.url, "headers": {"x-team": "hush-hush"}});
    home.adapter("far", "remote", settings);
    let run = home.run(&["ask", "fog", "--source", "hush-hush"]).await;
    assert_has(&run.stderr, "there is no source `[hidden]`");
}

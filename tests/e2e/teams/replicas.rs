//! Tokens in a store that several hosts share.

use super::*;

#[tokio::test]
async fn hosts_on_one_database_share_tokens_and_admit_none_without_it() {
    let Some(mut postgres) = Postgres::start("teams::replicas").await else {
        return;
    };
    let laptop = home();
    let moved = token(&laptop, "ada --source deck").await;
    let file = laptop.path("export").display().to_string();
    laptop.run(&["store", "export", &file]).await.ok();

    let [one, other] = [home(), home()].map(|it| it.env("PONTOON_STORE__URL", postgres.url()));
    let mut server = other.serve(&[]).await;
    one.run(&["store", "import", &file]).await.ok();
    server.token = moved;
    assert_eq!(
        each(&server.get("/sources").await.ok()["sources"], "id"),
        ["deck"]
    );
    one.run(&["token", "revoke", "ada"]).await.ok();
    server.get("/sources").await.expect(401);

    server.token = token(&one, "ada").await;
    one.run(&["token", "add", "ada"]).await.exits(1);
    server.get("/sources").await.ok();
    postgres.kill().await;
    assert_has(
        &server.get("/sources").await.expect(503).to_string(),
        "cannot be checked",
    );
}

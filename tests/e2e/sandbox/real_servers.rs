//! The reference MCP servers, each added from its registry by one command.

use super::*;

async fn added(home: Home, words: &str) -> Home {
    let home = home.with_registries();
    let args: Vec<_> = ["plugin", "add", "--timeout=60s"]
        .into_iter()
        .chain(words.split(' '))
        .collect();
    home.run(&args).await.ok();
    assert_has(
        &home.run(&["plugin", "list"]).await.ok().stdout,
        " confined ",
    );
    home
}

async fn call(home: &Home, tool: &str, arguments: Value) -> Output {
    home.run(&["call", tool, &arguments.to_string()]).await
}

#[tokio::test]
#[ignore = "it installs from npm"]
async fn the_servers_from_npm_serve_confined() {
    let home = Home::new();
    let [inside, outside] = ["docs/a", "other/a"].map(|it| home.write(it, "text"));
    // The server itself is told that it may use the whole home.
    let words = format!(
        "npm:@modelcontextprotocol/server-filesystem@2026.8.31 --write-to docs {}",
        path(&home, "")
    );
    let home = added(home, &words).await;
    call(
        &home,
        "write_file",
        json!({"path": inside, "content": "changed"}),
    )
    .await
    .ok();
    assert_has(
        &call(&home, "read_text_file", json!({"path": inside}))
            .await
            .ok()
            .stdout,
        "changed",
    );
    let refused = call(&home, "read_text_file", json!({"path": outside}))
        .await
        .exits(1);
    assert_has(
        &(refused.stdout + &refused.stderr),
        "the sandbox seems to have refused it",
    );

    let home = added(
        Home::new(),
        "npm:@modelcontextprotocol/server-memory@2026.8.31",
    )
    .await;
    let entity = json!({"name": "Dabchick", "entityType": "boat", "observations": []});
    call(&home, "create_entities", json!({"entities": [entity]}))
        .await
        .ok();
    assert_has(
        &call(&home, "read_graph", json!({})).await.ok().stdout,
        "Dabchick",
    );

    let home = added(
        Home::new().env("HOST_SECRET", "sesame"),
        "npm:@modelcontextprotocol/server-everything@2026.8.31",
    )
    .await;
    assert_has(
        &call(&home, "get-sum", json!({"a": 2, "b": 3}))
            .await
            .ok()
            .stdout,
        "5",
    );
    assert_lacks(
        &call(&home, "get-env", json!({})).await.ok().stdout,
        "sesame",
    );
}

#[tokio::test]
#[ignore = "it installs from PyPI"]
async fn the_servers_from_pypi_serve_confined() {
    let home = Home::new();
    home.write("repo/a", "text");
    home.write(".gitconfig", "[user]\nname = Ada");
    Output::of(home.command("git").args(["init", "-q", "repo"]))
        .await
        .ok();
    let home = added(
        home,
        "pypi:mcp-server-git==2026.10.19 --write-to repo --read .gitconfig -- --repository repo",
    )
    .await;
    let repo = home.path("repo");
    call(&home, "git_add", json!({"repo_path": repo, "files": ["a"]}))
        .await
        .ok();
    call(
        &home,
        "git_commit",
        json!({"repo_path": repo, "message": "Add a page"}),
    )
    .await
    .ok();
    assert_has(
        &call(&home, "git_log", json!({"repo_path": repo}))
            .await
            .ok()
            .stdout,
        "Ada",
    );

    let home = added(Home::new(), "pypi:mcp-server-time==2026.10.19").await;
    let times = json!({"source_timezone": "UTC", "time": "12:00", "target_timezone": "Asia/Tokyo"});
    assert_has(
        &call(&home, "convert_time", times).await.ok().stdout,
        "21:00",
    );

    let ((_site, granted), (other_site, other)) =
        (site("High tide is at noon.").await, site("other").await);
    let home = added(
        Home::new(),
        &format!(
            "pypi:mcp-server-fetch --net {granted} -- --ignore-robots-txt --allow-private-ips"
        ),
    )
    .await;
    let fetch = async |address| {
        call(
            &home,
            "fetch",
            json!({"url": format!("http://{address}/"), "raw": true}),
        )
        .await
    };
    assert_has(&fetch(&granted).await.ok().stdout, "at noon");
    assert_has(
        &fetch(&other).await.exits(1).stderr,
        &format!("refused it the host {other}"),
    );
    assert!(other_site.requests().is_empty());
}

//! An edit never replaces what has changed since its caller read the page.

use super::*;

in_every_form!(every_way_of_reading_protects_what_is_typed_afterwards);

const PAGE: &str = "tea/wiki/concepts/oolong.md";
const WRITER: [&str; 3] = ["--wiki", "tea", "--write"];

fn type_in_an_editor(home: &Home, line: &str) {
    home.write(PAGE, format!("{}{line}\n", read(home, PAGE)));
}

fn new_body() -> Value {
    json!({"slug": "oolong", "content": "A new body."})
}

async fn every_way_of_reading_protects_what_is_typed_afterwards(form: Form) {
    let home = form.tea();
    let tool = |name, arguments| ("tools/call", json!({"name": name, "arguments": arguments}));
    for (method, params) in [
        tool("get_node", json!({"slug": "oolong"})),
        tool("read_page", json!({"name": "Oolong", "section": "Brewing"})),
        tool("find_page", json!({"topic": "oolong"})),
        tool("llmwiki_read", json!({"pageId": "concepts/oolong.md"})),
        (
            "resources/read",
            json!({"uri": "wiki://tea/concepts/oolong.md"}),
        ),
    ] {
        home.write(PAGE, OOLONG);
        let mcp = &mut home.mcp(&WRITER).await;
        assert_has(&mcp.request(method, params).await.to_string(), "3 minutes");
        type_in_an_editor(&home, "Typed.");
        for (tool, arguments) in [
            ("update_node", new_body()),
            ("delete_node", json!({"slug": "oolong"})),
        ] {
            assert_has(
                &refuses(mcp, tool, arguments).await,
                "read the whole page again",
            );
        }
        says(mcp, "read_page", json!({"name": "oolong", "lines": "1-3"})).await;
        refuses(mcp, "update_node", new_body()).await;
        assert_has(&read(&home, PAGE), "Typed.");
        assert_has(
            &says(mcp, "read_page", json!({"name": "oolong"})).await,
            "Typed.",
        );
        says(mcp, "update_node", new_body()).await;
    }
}

#[tokio::test]
async fn only_the_part_that_changed_is_protected_and_it_stays_so_through_other_edits() {
    let home = tea();
    let mcp = &mut home.mcp(&WRITER).await;
    says(mcp, "get_node", json!({"slug": "oolong"})).await;
    says(mcp, "update_node", new_body()).await;
    says(
        mcp,
        "add_edge",
        json!({"source": "oolong", "target": "lu-yu"}),
    )
    .await;
    says(mcp, "update_node", new_body()).await;

    home.write(
        PAGE,
        read(&home, PAGE).replace("[leaf, china]", "[leaf, taiwan]"),
    );
    let tags = json!({"slug": "oolong", "tags": ["leaf", "china", "roasted"]});
    assert_has(&refuses(mcp, "update_node", tags).await, "`tags` of");
    says(
        mcp,
        "update_node",
        json!({"slug": "oolong", "content": "Another."}),
    )
    .await;

    type_in_an_editor(&home, "Typed.");
    says(
        mcp,
        "update_node",
        json!({"slug": "oolong", "title": "Wulong"}),
    )
    .await;
    says(
        mcp,
        "rename_node",
        json!({"old_slug": "oolong", "new_slug": "wulong"}),
    )
    .await;
    let body = json!({"slug": "wulong", "content": "A third."});
    assert_has(
        &refuses(mcp, "update_node", body.clone()).await,
        "EXTERNAL_MODIFICATION",
    );
    // This connection has read nothing.
    says(&mut home.mcp(&WRITER).await, "update_node", body).await;
}

#[tokio::test]
async fn a_page_that_is_long_moved_or_the_callers_own_is_protected_too() {
    let home = tea();
    let mcp = &mut home.mcp(&WRITER).await;
    let name = json!({"name": "oolong"});
    says(mcp, "read_page", name.clone()).await;
    type_in_an_editor(
        &home,
        &"A line of forty characters, more or less.\n".repeat(1200),
    );
    refuses(mcp, "update_node", new_body()).await;
    let start = says(mcp, "read_page", name).await;
    refuses(mcp, "update_node", new_body()).await;
    let (_, offset) = start.rsplit_once("with offset ").unwrap();
    let offset: usize = offset.trim_end_matches(".]").parse().unwrap();
    says(
        mcp,
        "read_page",
        json!({"name": "oolong", "offset": offset}),
    )
    .await;
    says(mcp, "update_node", new_body()).await;

    type_in_an_editor(&home, "Typed.");
    std::fs::rename(home.path(PAGE), home.path("tea/wiki/oolong.md")).unwrap();
    assert_has(
        &refuses(mcp, "update_node", new_body()).await,
        "EXTERNAL_MODIFICATION",
    );

    says(mcp, "add_node", json!({"title": "Mate", "type": "concept"})).await;
    let own = "tea/wiki/concepts/mate.md";
    home.write(own, format!("{}Typed.\n", read(&home, own)));
    let body = json!({"slug": "mate", "content": "A new body."});
    assert_has(
        &refuses(mcp, "update_node", body).await,
        "EXTERNAL_MODIFICATION",
    );
}

#[tokio::test]
async fn each_token_has_its_own_reads() {
    let home = tea();
    let mut tokens = Vec::new();
    for name in ["one", "two"] {
        let made = ["token", "add", name, "--scope", "ask,write"];
        tokens.push(home.run(&made).await.ok().stdout.trim().to_owned());
    }
    let mut server = home.serve(&WRITER).await;
    let mut call = async |caller: usize, tool: &str, arguments: Value| {
        server.token = Some(tokens[caller].clone());
        server.tool(tool, arguments).await
    };
    for caller in 0..2 {
        text_of(
            &call(caller, "get_node", json!({"slug": "oolong"})).await,
            false,
        );
    }
    text_of(
        &call(
            0,
            "update_node",
            json!({"slug": "oolong", "content": "First."}),
        )
        .await,
        false,
    );
    assert_has(
        &text_of(&call(1, "update_node", new_body()).await, true),
        "has changed since",
    );
    assert_has(&read(&home, PAGE), "First.");
}

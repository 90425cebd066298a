//! The place that an answer gives, on each edge, and the tools that open it.

use super::*;

#[tokio::test]
async fn a_folder_of_documents_alone_answers_by_file_and_place() {
    let home = shelf();
    for (question, place, words) in [
        (CROSSING, "tides.pdf, page 2", "at five"),
        (
            "What is the yearly rent?",
            "lease.docx, section \"Rent\"",
            "4,200 crowns",
        ),
        (
            "Where do guests tie up?",
            "saved/moorings.html, section \"Buoys\"",
            "yellow buoy",
        ),
        (
            "price of a bicycle ticket",
            "talk.pptx, slide 2",
            "| Bicycle | 45 |",
        ),
        (
            "Which cabin has the bosun?",
            "budget.xlsx, sheet Crew",
            "| Bosun | 7 |",
        ),
        ("When does the bell ring?", "bell.txt:1-3", "twice at noon"),
    ] {
        for command in [&["ask"][..], &["wiki", "search"]] {
            let printed = run(&home, &[command, &[question]].concat())
                .await
                .ok()
                .stdout;
            assert!(
                printed.lines().next().unwrap().ends_with(place),
                "{printed}"
            );
            assert_has(&printed, words);
        }
    }
    // The headings that number the pages are not the documents' words.
    assert_has(
        &run(&home, &["ask", "slide"]).await.ok().stdout,
        "Not found",
    );
}

#[tokio::test]
async fn they_are_counted_and_not_served_unless_asked_for() {
    let home = shelf();
    home.write("w/note.md", "# Note\n\nSee [[tides.pdf]].\n");
    let note = "6 documents were not searched; `--documents`";
    let answer = home
        .run(&["ask", "--wiki", "w", CROSSING])
        .await
        .ok()
        .stdout;
    assert!(answer.starts_with("Not found"), "{answer}");
    assert_has(&answer, note);
    let info = home.run(&["wiki", "info", "--wiki", "w"]).await.ok().stdout;
    assert_has(&info, "0 searched, 6 not");

    let server = home.serve(&["--wiki", "w"]).await;
    for tool in ["search_wiki", "find_page"] {
        let key = if tool == "find_page" {
            "topic"
        } else {
            "query"
        };
        assert_has(&says(&server, tool, json!({key: "crossing"})).await, note);
    }
    let forced = json!({"name": "tides.pdf", "documents": true});
    assert_has(
        &says(&server, "read_page", forced).await,
        "there is no page",
    );
    assert_lacks(
        &server.get("/sources/w/read/tides.pdf").await.text,
        "slack water",
    );

    home.adapter(
        "w",
        "wiki",
        json!({"path": home.path("w"), "documents": true}),
    );
    assert_has(
        &home.run(&["ask", CROSSING]).await.ok().stdout,
        "tides.pdf, page 2",
    );
}

#[tokio::test]
async fn every_edge_gives_the_page() {
    let home = shelf();
    let server = ready(&home).await;
    let result = server.ask(json!({"query": CROSSING})).await;
    assert_has(
        result["answer"].as_str().unwrap(),
        "**tides**, in tides.pdf, page 2 [1]",
    );
    let passage = &result["citations"][0]["passages"][0];
    assert_eq!(
        (&passage["place"], &passage["startPage"]),
        (&json!("page 2"), &json!(2))
    );

    let chat = json!({"model": "pontoon", "messages": [{"role": "user", "content": CROSSING}]});
    let reply = server.post("/v1/chat/completions", chat).await.ok();
    assert_has(
        &reply["choices"][0]["message"]["content"].to_string(),
        "`tides.pdf`, page 2",
    );
    let run = server
        .tool("llmwiki_agent_run", json!({"query": CROSSING}))
        .await;
    assert_has(&run["content"].to_string(), "tides.pdf, page 2");
    assert_has(
        &says(&server, "search_wiki", json!({"query": CROSSING})).await,
        "[page 2]",
    );
    assert_has(
        &says(&server, "search_wiki", json!({"query": "at five"})).await,
        "[page 2]: The first",
    );

    // Another host that has this one as a source.
    let other = Home::new();
    other.adapter(
        "far",
        "remote",
        json!({"url": format!("{}/sources/w", server.url)}),
    );
    let printed = other
        .run(&["ask", "Which cabin has the bosun?"])
        .await
        .ok()
        .stdout;
    assert_has(&printed, "budget.xlsx, sheet Crew");
}

#[tokio::test]
async fn the_reading_tools_open_a_cited_place() {
    let home = Home::new();
    home.write("w/wiki/index.md", "# Index\n\n- [[tides]]\n");
    home.write(
        "w/wiki/tides.md",
        "---\nsources: [raw/tides.pdf]\n---\nA summary of [[tides.pdf]].\n",
    );
    for name in ["tides.pdf", "budget.xlsx", "lease.docx"] {
        home.write(&format!("w/raw/{name}"), sample(name));
    }
    let server = ready(&home).await;
    let read = async |arguments| says(&server, "read_page", arguments).await;
    for arguments in [
        json!({"name": "raw/tides.pdf", "section": "page 2"}),
        json!({"name": "../raw/tides.pdf", "section": "2"}),
        json!({"name": "[[tides.pdf#page=2]]"}),
    ] {
        let text = read(arguments).await;
        assert_has(&text, "# Page 2\n\nThe first crossing");
        assert_lacks(&text, "slack water");
        assert_has(&text, "Backlinks: [[tides]]");
    }
    assert_has(
        &read(json!({"name": "tides.pdf", "section": "page 20"})).await,
        "its last is 2",
    );
    let sheet = read(json!({"name": "budget.xlsx", "section": "sheet Crew"})).await;
    assert!(
        sheet.contains("Bosun") && !sheet.contains("Diesel"),
        "{sheet}"
    );
    let section = read(json!({"name": "lease.docx", "section": "section \"Notice\""})).await;
    assert!(
        section.contains("gate key") && !section.contains("4,200"),
        "{section}"
    );
    assert_has(&read(json!({"name": "tides"})).await, "A summary");
    assert_has(
        &says(&server, "read_source", json!({"path": "tides.pdf"})).await,
        "# Page 2",
    );
    assert_has(
        &says(&server, "get_index", json!({})).await,
        "../raw/budget.xlsx",
    );
    assert_lacks(&says(&server, "query_pages", json!({})).await, "budget");
    let page = server.get("/sources/w/read/raw%2Ftides.pdf").await.ok();
    assert_eq!(page["format"], "text");
}

#[tokio::test]
async fn a_place_in_a_text_without_pages_opens_as_it_is_cited() {
    let home = Home::new();
    home.write("w/pets.html", "<p>Parrots are welcome.<h2>Notice</h2><p>Dogs: thirty days.<h2>Notice</h2><p>Iguanas: ninety days.");
    for (word, place) in [
        ("Parrots", "line 1 of its text"),
        ("Dogs", "section \"Notice\""),
        ("Iguanas", "section \"Notice\" no. 2"),
    ] {
        assert_has(
            &run(&home, &["ask", word]).await.ok().stdout,
            &format!("pets.html, {place}\n"),
        );
        let read = run(&home, &["wiki", "read", "pets.html", "--section", place])
            .await
            .ok();
        assert_has(&read.stdout, word);
    }
}

#[tokio::test]
async fn a_model_is_told_the_page_and_its_quotations_are_checked() {
    let text = "\"The first crossing is at five\" [1], but \"the last crossing is at nine\" [1].";
    let (model, home) = (Model::saying(text).await, shelf());
    home.adapter("model", "openai", model.settings());
    let result = run(&home, &["ask", "--json", CROSSING]).await.ok().json();
    let quotations = result["citationChecks"]["quotations"].as_array().unwrap();
    assert_eq!(
        Vec::from_iter(quotations.iter().map(|it| &it["found"])),
        [true, false]
    );
    assert_has(&json!(model.requests()).to_string(), "page 2");
}

#[tokio::test]
async fn a_page_that_was_read_in_part_never_passes_for_whole() {
    let home = Home::new();
    home.write(
        "w/fares.pdf",
        pdf(&["Dogs travel free.", r"A horse costs \001\001 crowns."]),
    );
    let found = run(&home, &["ask", "What does a horse cost?"]).await.ok();
    assert_has(&found.stdout, "fares.pdf, page 2 (read only in part)");
    assert_has(
        &found.stderr,
        "fares.pdf was read only in part: page 2: some characters",
    );
    assert_has(
        &run(&home, &["ask", "dogs"]).await.ok().stdout,
        "fares.pdf, page 1\n",
    );
    assert_has(
        &run(&home, &["ask", "camel"]).await.ok().stdout,
        "1 document was searched only in part",
    );
    let page = run(&home, &["wiki", "read", "fares.pdf", "--section", "page 2"])
        .await
        .ok();
    assert_has(
        &page.stdout,
        "[Not whole: some characters could not be read.]",
    );
}

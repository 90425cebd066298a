//! One bad file costs only itself.

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use super::*;

#[tokio::test]
async fn each_is_named_with_its_cause_and_the_rest_are_searched() {
    let home = shelf();
    home.write("w/locked.pdf", sample("locked.pdf"));
    home.write("w/locked.docx", sample("locked.docx"));
    home.write("w/cut.xlsx", &sample("budget.xlsx")[..2000]);
    home.write("w/notes.odt", "PK");
    home.write("w/empty.txt", "");
    let enormous = std::fs::File::create(home.path("w/enormous.pdf")).unwrap();
    enormous.set_len(8 << 30).unwrap();
    Output::of(home.command("mkfifo").arg("w/pipe.pdf"))
        .await
        .ok();

    let info = info(&home).await;
    assert_eq!([&info["searched"], &info["not_searched"]], [6, 7]);
    for note in [
        "locked.pdf cannot be read: it is encrypted",
        "locked.docx cannot be read: it is encrypted",
        "cut.xlsx cannot be read: it is damaged",
        "notes.odt cannot be read: its format is not supported",
        "empty.txt cannot be read: it is empty",
        "enormous.pdf cannot be read: it is larger than 256 MiB",
        "pipe.pdf cannot be read: it is not a regular file",
    ] {
        assert_has(&info["notes"].to_string(), note);
    }
    let answer = run(&home, &["ask", CROSSING]).await.ok();
    assert_has(&answer.stdout, "tides.pdf, page 2");
    assert_has(&answer.stderr, "cut.xlsx cannot be read");
    assert_has(
        &run(&home, &["ask", "camel"]).await.ok().stdout,
        "7 documents were unreadable",
    );
    let read = run(&home, &["wiki", "read", "locked.pdf"]).await;
    assert_has(&read.stderr, "it is encrypted");
}

/// The file is 54 KB of ZIP that unpack to millions of paragraphs.
#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_server_answers_while_a_file_exhausts_its_reader() {
    let home = shelf();
    home.write("w/swollen.docx", sample("swollen.docx"));
    home.write("w/fog.md", "# Fog\n\nNothing crosses in fog.\n");
    let server = home.serve(&WIKI).await;
    let result = server.ask(json!({"query": "fog"})).await;
    assert_eq!(result["citations"][0]["path"], "fog.md");
    eventually("the file to be given up", async || {
        let text = says(&server, "search_wiki", json!({"query": CROSSING})).await;
        text.contains("[page 2]")
            && text.contains("swollen.docx cannot be read: it takes more than 1 GiB")
    })
    .await;
    eventually("the log", async || {
        server.process.log().contains("skipped swollen.docx")
    })
    .await;
}

/// The system ends a reader that passes a limit, and a note then says so.
#[tokio::test]
async fn no_damage_makes_the_pdf_reader_panic_or_pass_its_limits() {
    let (home, mut random) = (Home::new(), StdRng::seed_from_u64(7));
    let originals = [
        sample("tides.pdf"),
        sample("restricted.pdf"),
        pdf(&["Fog", "Ice\nWind"]),
    ];
    let noise = [
        "99999999999",
        "-1",
        " 2 0 R",
        "[[[[[[[[",
        "<<",
        "/Kids",
        "(",
        "\0\0\0\0",
    ];
    for number in 0..240 {
        let mut bytes = originals[number % originals.len()].clone();
        for _ in 0..random.random_range(1..8) {
            let at = random.random_range(8..bytes.len());
            let new = noise[random.random_range(0..noise.len())].bytes();
            // Most damage keeps the offsets, or the reader would stop at the first table.
            let replaced = if random.random_ratio(1, 8) {
                0
            } else {
                new.len()
            };
            bytes.splice(at..bytes.len().min(at + replaced), new);
        }
        home.write(&format!("w/{number}.pdf"), bytes);
    }
    let info = info(&home).await;
    let [read, unread] = ["searched", "not_searched"].map(|key| info[key].as_u64().unwrap());
    assert!(read > 20 && unread > 20 && read + unread == 240, "{info}");
    for sign in ["60 s", "1 GiB", "stopped its reader", "could not be run"] {
        assert_lacks(&info["notes"].to_string(), sign);
    }
}

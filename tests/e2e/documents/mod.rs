//! PDFs, Office files and saved web pages as a wiki's documents.

mod bad_files;
mod citations;
mod privacy;
mod upkeep;

use support::*;

const WIKI: [&str; 3] = ["--wiki", "w", "--documents"];
const CROSSING: &str = "When is the first crossing?";
const SAVED_PAGE: &str = "<!doctype html><meta charset=windows-1252><title>Moorings</title><nav>Home</nav>\
    <h1>Moorings</h1><p>Boats are welcome.<h2>Buoys</h2><p>Guests tie up at the yellow buoy.";

fn sample(name: &str) -> Vec<u8> {
    std::fs::read(repo(&format!("plugins/documents/tests/files/{name}"))).unwrap()
}

/// A home with documents in `w/`, and no Markdown.
pub fn shelf() -> Home {
    let home = Home::new();
    for name in ["tides.pdf", "lease.docx", "talk.pptx", "budget.xlsx"] {
        home.write(&format!("w/{name}"), sample(name));
    }
    home.write("w/saved/moorings.html", SAVED_PAGE);
    home.write(
        "w/bell.txt",
        "Signals\r\n\r\n# The bell rings twice at noon.\r\n",
    );
    home
}

/// A PDF with these lines on each page.
pub fn pdf(pages: &[&str]) -> Vec<u8> {
    let kids = Vec::from_iter((0..pages.len()).map(|at| format!("{} 0 R", 3 + 2 * at)));
    let mut objects = vec![
        "<</Type/Catalog/Pages 2 0 R>>".to_owned(),
        format!(
            "<</Type/Pages/Count {}/Kids[{}]/MediaBox[0 0 612 792]\
             /Resources<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>>>",
            pages.len(),
            kids.join(" ")
        ),
    ];
    for page in pages {
        let lines = String::from_iter(page.lines().map(|it| format!("({it})' ")));
        let content = format!("BT /F 10 Tf 12 TL 50 750 Td {lines}ET");
        objects.push(format!(
            "<</Type/Page/Parent 2 0 R/Contents {} 0 R>>",
            objects.len() + 2
        ));
        objects.push(format!(
            "<</Length {}>>\nstream\n{content}\nendstream",
            content.len()
        ));
    }
    let (mut file, mut table) = (String::from("%PDF-1.4\n"), String::new());
    for (number, object) in (1..).zip(&objects) {
        table += &format!("{:010} 00000 n \n", file.len());
        file += &format!("{number} 0 obj\n{object}\nendobj\n");
    }
    let (size, start) = (objects.len() + 1, file.len());
    format!("{file}xref\n0 {size}\n0000000000 65535 f \n{table}trailer\n<</Size {size}/Root 1 0 R>>\nstartxref\n{start}\n%%EOF\n").into()
}

async fn run(home: &Home, args: &[&str]) -> Output {
    home.run(&[args, &WIKI].concat()).await
}

/// What `wiki info` says of the documents.
async fn info(home: &Home) -> Value {
    run(home, &["wiki", "info", "--json"]).await.ok().json()["documents"].take()
}

/// Starts a server, and waits until it has read every document.
pub async fn ready(home: &Home) -> Server {
    let server = home.serve(&WIKI).await;
    eventually("the documents", async || {
        !says(&server, "search_wiki", json!({"query": "zzz"}))
            .await
            .contains("still being read")
    })
    .await;
    server
}

async fn says(server: &Server, tool: &str, arguments: Value) -> String {
    let result = server.tool(tool, arguments).await;
    result["content"][0]["text"].as_str().unwrap().into()
}

//! Prints the microseconds that a keyword search takes, as the mean of the quickest of five passes.
//!
//! The questions come from standard input, one on each line. Without any, it asks for titles.
//!
//! `cargo run --release -p pontoon-wiki-core --example searches WIKI < QUESTIONS`

use std::error::Error;
use std::time::{Duration, Instant};

use pontoon_wiki_core::{Options, Search, Wiki};

const TITLES: usize = 500;

fn main() -> Result<(), Box<dyn Error>> {
    let folder = std::env::args().nth(1).ok_or("name a wiki's folder")?;
    let wiki = Wiki::open(folder, Options::default())?;
    let mut questions = std::io::stdin().lines().collect::<Result<Vec<_>, _>>()?;
    if questions.is_empty() {
        let pages = wiki.pages().step_by(1 + wiki.pages().len() / TITLES);
        questions.extend(pages.map(|page| page.title().to_owned()));
    }
    let mut quickest = Duration::MAX;
    for _ in 0..5 {
        let start = Instant::now();
        for question in &questions {
            std::hint::black_box(wiki.search(&Search::new(question))?);
        }
        quickest = quickest.min(start.elapsed());
    }
    println!("{}", quickest.as_secs_f64() * 1e6 / questions.len() as f64);
    Ok(())
}

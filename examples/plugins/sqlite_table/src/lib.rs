//! A source whose pages are the rows of a SQLite table or view.
//!
//! It needs no index and never writes, so each search scans the table.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;

use pontoon_plugin_api::prelude::*;
use schemars::JsonSchema;
use serde::Deserialize;
use sqlx::sqlite::{SqliteConnectOptions, SqliteRow};
use sqlx::{AssertSqlSafe, ConnectOptions, Row};

const MOST_WORDS: usize = 32;
const LONGEST_WORD: usize = 100;
const COMMON_WORDS: &str =
    "a an and are can do does for how i in is it of on or the to what when where who why";

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Settings {
    /// The database file.
    path: PathBuf,
    /// The table or view.
    table: String,
    /// The column to search and quote.
    text: String,
    /// The column that identifies a row. By default, `rowid`.
    id: Option<String>,
    /// The column of titles, which is searched too.
    title: Option<String>,
    /// The column of addresses that citations link to.
    url: Option<String>,
}

struct Table {
    file: SqliteConnectOptions,
    /// Selects the text columns `id`, `title`, `url` and `text`.
    rows: String,
}

impl Table {
    fn open(settings: &Settings, setup: &Setup) -> Self {
        let file = SqliteConnectOptions::new()
            .filename(pontoon_plugin_api::resolve_path(
                &setup.base_dir,
                &settings.path,
            ))
            .read_only(true);
        let column = |name: Option<&str>| match name {
            Some(name) => format!("coalesce(CAST({} AS TEXT), '')", quote(name)),
            None => "''".to_owned(),
        };
        let rows = format!(
            "SELECT {} AS id, {} AS title, {} AS url, {} AS text FROM {}",
            column(settings.id.as_deref().or(Some("rowid"))),
            column(settings.title.as_deref()),
            column(settings.url.as_deref()),
            column(Some(&settings.text)),
            quote(&settings.table),
        );
        Self { file, rows }
    }

    /// `sql` holds only quoted names. All that a caller wrote is among the `values`.
    async fn select(&self, sql: String, values: &[String]) -> Result<Vec<SqliteRow>> {
        // A connection each time, so that a database which appears later starts to work by itself.
        let fetch = async |file: &SqliteConnectOptions| {
            let query = values
                .iter()
                .fold(sqlx::query(AssertSqlSafe(sql.clone())), |query, value| {
                    query.bind(value)
                });
            query.fetch_all(&mut file.connect().await?).await
        };
        let mut log = self.file.get_filename().as_os_str().to_owned();
        log.push("-wal");
        let rows = match fetch(&self.file).await {
            // To read in WAL mode SQLite must make a log, unless it is told that nobody is writing.
            Err(_) if !PathBuf::from(log).exists() => {
                fetch(&self.file.clone().immutable(true)).await
            }
            rows => rows,
        };
        rows.map_err(|error| {
            Error::unavailable(format!("the table cannot be read: {error}"))
                .hint("check `path`, `table` and the names of the columns")
        })
    }
}

#[async_trait]
impl Source for Table {
    fn info(&self) -> SourceInfo {
        SourceInfo::new().operations(["read"])
    }

    async fn search(&self, _: &Context, query: Query) -> Result<Found> {
        let words = keywords(&query.text);
        if words.is_empty() {
            return Ok(Found::new());
        }
        let patterns: Vec<_> = words.iter().map(|word| in_any_case(word)).collect();
        let score = vec!["(title || ' ' || text GLOB ?)"; words.len()].join(" + ");
        let sql = format!(
            "SELECT *, {score} AS score FROM ({}) WHERE score > 0 AND text != '' \
             ORDER BY score DESC LIMIT {}",
            self.rows,
            query.limit as usize + query.exclude.len(),
        );
        let rows = self.select(sql, &patterns).await?;
        let hits = rows.iter().map(|row| {
            let text = field(row, "text");
            let passage = excerpt(&text, &words, query.passage_chars as usize);
            Hit::new(field(row, "id"))
                .title(field(row, "title"))
                .url(field(row, "url"))
                .score(f64::from(row.get::<u32, _>("score")))
                .passages(vec![Passage::new(passage)])
        });
        let hits = hits.filter(|hit| !query.exclude.contains(&hit.id));
        Ok(Found::new().hits(hits.take(query.limit as usize).collect::<Vec<_>>()))
    }

    async fn read(&self, _: &Context, page: Read) -> Result<Page> {
        let sql = format!("SELECT * FROM ({}) WHERE id = ? LIMIT 1", self.rows);
        let row = self.select(sql, &[page.id]).await?.pop();
        let row = row.ok_or_else(|| Error::not_found("no row has that id"))?;
        Ok(Page::new(field(&row, "id"))
            .title(field(&row, "title"))
            .url(field(&row, "url"))
            .text(field(&row, "text")))
    }

    async fn probe(&self, _: &Context) -> Result<()> {
        let sql = format!("{} LIMIT 0", self.rows);
        self.select(sql, &[]).await.map(drop)
    }
}

/// Backticks, because SQLite takes a misspelt name in double quotes for a string.
fn quote(name: &str) -> String {
    format!("`{}`", name.replace('`', "``"))
}

/// SQLite lets a text column hold bytes that are not UTF-8.
fn field(row: &SqliteRow, name: &str) -> String {
    String::from_utf8_lossy(row.get(name)).into_owned()
}

fn keywords(question: &str) -> BTreeSet<String> {
    question
        .to_lowercase()
        .split(|c: char| !c.is_alphanumeric())
        .filter(|word| (1..=LONGEST_WORD).contains(&word.len()))
        .filter(|word| !COMMON_WORDS.split(' ').any(|common| common == *word))
        .take(MOST_WORDS)
        .map(str::to_owned)
        .collect()
}

/// A GLOB pattern such as `*[fF][oO][gG]*`. LIKE would ignore case only in ASCII.
fn in_any_case(word: &str) -> String {
    let letters = word.chars().map(|c| format!("[{c}{}]", c.to_uppercase()));
    format!("*{}*", letters.collect::<String>())
}

/// All of a short text; of a long one, `length` characters from its best sentence on.
fn excerpt(text: &str, words: &BTreeSet<String>, length: usize) -> String {
    if length == 0 || text.chars().count() <= length {
        return text.to_owned();
    }
    let (mut at, mut best) = (0, (0, 0));
    for sentence in text.split_inclusive(['.', '\n']) {
        let lower = sentence.to_lowercase();
        let score = words.iter().filter(|word| lower.contains(*word)).count();
        if score > best.0 {
            best = (score, at);
        }
        at += sentence.len();
    }
    text[best.1..].trim_start().chars().take(length).collect()
}

fn plugin() -> Plugin {
    let table = AdapterType::new("sqlite_table", |settings: Settings, setup| async move {
        Ok(Adapter::new().source(Arc::new(Table::open(&settings, &setup))))
    });
    Plugin::new("sqlite_table", env!("CARGO_PKG_VERSION"))
        .description("Searches a SQLite table")
        .adapter(table)
}

pontoon_plugin_api::export_plugin!(plugin);
// SQLite keeps a journal beside the file.
pontoon_plugin_api::permissions!(r#"{ read = ["{settings.path}", "{settings.path}/.."] }"#);

//! The whole store as lines of JSON, which either database can write and read.

use std::collections::BTreeMap;
use std::io::{BufRead, Write};

use pontoon_plugin_api::{Error, Object, Result};
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use super::Store;
use super::schema::{COUNTER_NAME, TABLES};
use super::statement::{Row, Statement, Value, assembled_sql, sql};

const FORMAT: u32 = 1;

/// A number of rows for each table.
pub type Tally = BTreeMap<&'static str, u64>;

pub struct Imported {
    pub added: Tally,
    /// Rows that the store had already, and that were left as they were.
    pub present: u64,
    /// The export's saved settings, which the caller puts in their place.
    pub settings: Option<String>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Line {
    PontoonStore {
        format: u32,
        settings: Option<String>,
    },
    Row {
        table: String,
        values: Object,
    },
    /// Shows that the file was not cut short.
    End {
        rows: u64,
    },
}

/// A table, as this store has it.
struct Table {
    name: &'static str,
    /// Each column's name, and whether it holds numbers.
    columns: Vec<(String, bool)>,
}

impl Store {
    /// Writes every table as it was at one moment, after the saved `settings`.
    pub async fn export(
        &self,
        settings: Option<String>,
        out: &mut (impl Write + Send),
    ) -> Result<Tally> {
        let mut write = |line: Line| {
            let line = serde_json::to_string(&line).map_err(Error::failed)?;
            writeln!(out, "{line}")
                .map_err(|error| Error::failed(format!("the export cannot be written: {error}")))
        };
        write(Line::PontoonStore {
            format: FORMAT,
            settings,
        })?;
        let (mut snapshot, mut tally) = (self.database.begin_reading().await?, Tally::new());
        for (table, order) in TABLES {
            let count = tally.entry(table).or_default();
            let mut write_row = |row: Row| {
                *count += 1;
                write(Line::Row {
                    table: (*table).into(),
                    values: values_of(row),
                })
            };
            let select = assembled_sql(format!("SELECT * FROM {table} ORDER BY {order}"));
            snapshot.visit(select, &mut write_row).await?;
        }
        snapshot.commit().await?;
        write(Line::End {
            rows: tally.values().sum(),
        })?;
        Ok(tally)
    }

    /// Adds the rows of an export that the store lacks: all of them or, on an error, none.
    pub async fn import(&self, input: impl BufRead) -> Result<Imported> {
        let tables = self.tables().await?;
        let mut lines = input.lines().map(|text| {
            // The parser's own words could quote a secret.
            serde_json::from_str::<Line>(&text.ok()?).ok()
        });
        let settings = match lines.next().flatten() {
            Some(Line::PontoonStore {
                format: FORMAT,
                settings,
            }) => settings,
            Some(Line::PontoonStore { .. }) => return Err(too_new("its format")),
            _ => {
                return Err(Error::invalid("it is not an export of a store")
                    .hint("make one with `pontoon store export`"));
            }
        };
        let mut added: Tally = tables.iter().map(|table| (table.name, 0)).collect();
        let (mut transaction, mut read) = (self.database.begin_writing().await?, 0);
        loop {
            let number = read + 2;
            let (table, values) = match lines.next().flatten() {
                Some(Line::Row { table, values }) => (table, values),
                Some(Line::End { rows }) if rows == read && lines.next().is_none() => break,
                _ => {
                    return Err(Error::invalid(format!(
                        "it is damaged or cut short at line {number}"
                    ))
                    .hint("export the store again"));
                }
            };
            let at_line = |mut error: Error| {
                error.message = format!("line {number}: {}", error.message);
                error
            };
            let found = tables.iter().find(|known| known.name == table);
            let table = found.ok_or_else(|| at_line(too_new(&format!("the table `{table}`"))))?;
            // Skipping it as present would lock its holder out, and nobody would be told.
            let text = |key: &str| values.get(key).and_then(Json::as_str).map(str::to_owned);
            if let Some(name) = text("name").filter(|_| table.name == "tokens") {
                let rival = sql(
                    "SELECT 1 FROM tokens WHERE name = $1 AND NOT EXISTS (SELECT 1 FROM tokens WHERE hash = $2)",
                );
                let rival = rival
                    .bind(Value::Text(Some(name.clone())))
                    .bind(Value::Text(text("hash")));
                let mut refuse = |_| {
                    Err(
                        Error::invalid(format!("a different token here is called `{name}` too"))
                            .hint("revoke one of the two first"),
                    )
                };
                transaction
                    .visit(rival, &mut refuse)
                    .await
                    .map_err(at_line)?;
            }
            let (insert, count) = (table.insert(values), added.entry(table.name).or_default());
            let mut count_row = |_| {
                *count += 1;
                Ok(())
            };
            let inserting = transaction.visit(insert.map_err(at_line)?, &mut count_row);
            inserting.await.map_err(at_line)?;
            read += 1;
        }
        transaction.commit().await?;
        Ok(Imported {
            present: read - added.values().sum::<u64>(),
            added,
            settings,
        })
    }

    async fn tables(&self) -> Result<Vec<Table>> {
        let mut tables = Vec::new();
        for (name, _) in TABLES {
            let column = |row: &Row| Ok((row.text("name")?, row.text("type")?.contains("int")));
            let rows = self.database.columns(name).await?;
            let columns = rows.iter().map(column).collect::<Result<_>>()?;
            tables.push(Table { name, columns });
        }
        Ok(tables)
    }
}

impl Table {
    /// A column that an older export lacks gets its default.
    fn insert(&self, values: Object) -> Result<Statement> {
        let (mut names, mut bound) = (Vec::new(), Vec::new());
        for (given, value) in values {
            let known = self.columns.iter().find(|(name, _)| *name == given);
            let (name, is_number) =
                known.ok_or_else(|| too_new(&format!("the column `{given}`")))?;
            names.push(name.as_str());
            bound.push(match (value, *is_number) {
                (Json::Null, false) => Value::Text(None),
                (Json::String(text), false) => Value::Text(Some(text)),
                (value, true) if value.is_null() || value.is_i64() => Value::Number(value.as_i64()),
                _ => {
                    return Err(Error::invalid(format!("`{name}` has the wrong type"))
                        .hint("export the store again"));
                }
            });
        }
        let on_conflict = match self.name {
            "usage" => super::usage::keep_the_later(),
            _ => "ON CONFLICT DO NOTHING".into(),
        };
        let places: Vec<_> = (1..=names.len()).map(|at| format!("${at}")).collect();
        let insert = assembled_sql(format!(
            "INSERT INTO {} ({}) VALUES ({}) {on_conflict} RETURNING 1",
            self.name,
            names.join(", "),
            places.join(", ")
        ));
        Ok(bound.into_iter().fold(insert, Statement::bind))
    }
}

fn values_of(Row(cells): Row) -> Object {
    let cells = cells.into_iter().filter(|(name, _)| name != COUNTER_NAME);
    let entry = |(name, value)| match value {
        Value::Text(text) => (name, Json::from(text)),
        Value::Number(number) => (name, Json::from(number)),
    };
    cells.map(entry).collect()
}

fn too_new(what: &str) -> Error {
    Error::invalid(format!("{what} is unknown to this version")).hint("upgrade Pontoon")
}

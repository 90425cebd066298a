//! Statements and rows that belong to neither database. A column is text or a whole number.

use pontoon_plugin_api::{Error, Result};

/// Stands in SQL for the database's own clock, in milliseconds since 1970.
const CLOCK: &str = "{now}";

pub(super) struct Statement {
    text: String,
    pub values: Vec<Value>,
}

/// Even a null has a type, since PostgreSQL fixes those of a statement when it first sees it.
#[derive(Clone)]
pub(super) enum Value {
    Text(Option<String>),
    Number(Option<i64>),
}

/// Each column's name and value.
pub(super) struct Row(pub Vec<(String, Value)>);

/// Takes the rows of a result, one at a time.
pub(super) type Visitor<'a> = &'a mut (dyn FnMut(Row) -> Result<()> + Send);

/// Values go in as `$1`, `$2` and so on, never as part of the text.
pub(super) fn sql(text: &'static str) -> Statement {
    assembled_sql(text.into())
}

/// For text that is put together from the names of the store's own tables and columns.
pub(super) fn assembled_sql(text: String) -> Statement {
    Statement {
        text,
        values: Vec::new(),
    }
}

impl Statement {
    pub fn bind(mut self, value: impl Into<Value>) -> Self {
        self.values.push(value.into());
        self
    }

    pub fn text(&self, clock: &str) -> sqlx::AssertSqlSafe<String> {
        sqlx::AssertSqlSafe(self.text.replace(CLOCK, clock))
    }
}

impl Row {
    pub fn text(&self, column: &str) -> Result<String> {
        self.optional_text(column)?.ok_or_else(|| damaged(column))
    }

    pub fn number(&self, column: &str) -> Result<i64> {
        match self.get(column)? {
            Value::Number(Some(number)) => Ok(*number),
            _ => Err(damaged(column)),
        }
    }

    pub fn optional_text(&self, column: &str) -> Result<Option<String>> {
        match self.get(column)? {
            Value::Text(text) => Ok(text.clone()),
            Value::Number(None) => Ok(None),
            Value::Number(Some(_)) => Err(damaged(column)),
        }
    }

    fn get(&self, column: &str) -> Result<&Value> {
        let found = self.0.iter().find(|(name, _)| name == column);
        found.map(|(_, it)| it).ok_or_else(|| damaged(column))
    }
}

fn damaged(column: &str) -> Error {
    Error::failed(format!("a stored `{column}` is damaged"))
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Self::Text(Some(text.into()))
    }
}

impl From<&String> for Value {
    fn from(text: &String) -> Self {
        Self::Text(Some(text.clone()))
    }
}

impl From<Option<&str>> for Value {
    fn from(text: Option<&str>) -> Self {
        Self::Text(text.map(Into::into))
    }
}

impl From<i64> for Value {
    fn from(number: i64) -> Self {
        Self::Number(Some(number))
    }
}

impl From<Option<i64>> for Value {
    fn from(number: Option<i64>) -> Self {
        Self::Number(number)
    }
}

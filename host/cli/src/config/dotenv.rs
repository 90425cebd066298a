//! A `.env` file. Its values are never expanded, and never enter the process's environment.

use std::collections::HashMap;

use super::file::read_text;

#[derive(Clone, Default)]
pub struct Dotenv(HashMap<String, String>);

impl Dotenv {
    /// The one in the current folder, or in the nearest above that has one.
    pub fn nearest() -> anyhow::Result<Self> {
        let here = std::env::current_dir().unwrap_or_default();
        let mut files = here.ancestors().map(|folder| folder.join(".env"));
        match files.find(|file| file.is_file()) {
            Some(file) => Ok(Self::parse(&read_text(&file)?)),
            None => Ok(Self::default()),
        }
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.0
            .get(name)
            .map(String::as_str)
            .filter(|value| !value.is_empty())
    }

    /// A line that it does not understand belongs to some other program.
    fn parse(text: &str) -> Self {
        let entry = |line: &str| {
            let (name, value) = line.trim().trim_start_matches("export ").split_once('=')?;
            let value = value.trim();
            let quoted = ['"', '\'', '`']
                .into_iter()
                .find_map(|quote| Some(value.strip_prefix(quote)?.split_once(quote)?.0));
            let value = quoted.or(value.split(" #").next())?;
            Some((name.trim().to_owned(), value.trim().to_owned()))
        };
        Self(text.split(['\r', '\n']).filter_map(entry).collect())
    }
}

#[cfg(test)]
mod tests {
    use super::Dotenv;

    #[test]
    fn values_are_taken_as_they_are_written() {
        let file = Dotenv::parse("# A=no\r\nexport B = 'x # $y' # why\rC=a=b#c # why\njunk\nD=\n");
        let values = ["A", "B", "C", "D"].map(|name| file.get(name));
        assert_eq!(values, [None, Some("x # $y"), Some("a=b#c"), None]);
    }
}

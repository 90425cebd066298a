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
        // dotenvy would expand `$NAME` from the environment, which could put a key into an address.
        let read = |line: &str| {
            let line = line.trim().replace('$', "\0");
            dotenvy::from_read_iter(line.as_bytes()).next()?.ok()
        };
        // The stand-in for `$` cannot be escaped, and needs no escape.
        let entries = (text.split(['\r', '\n']))
            .filter_map(|line| read(line).or_else(|| read(&line.replace("\\$", "$"))));
        Self(
            entries
                .map(|(name, value)| (name, value.replace('\0', "$")))
                .collect(),
        )
    }
}

#[cfg(test)]
mod tests {
    use super::Dotenv;

    #[test]
    fn values_are_taken_as_they_are_written() {
        let file = Dotenv::parse(
            "# A=no\r\nexport B = 'x # $y' # why\rC=a=b#c # why\njunk's\nD=\nE=\"${PATH}\"",
        );
        assert_eq!(file.get("E"), Some("${PATH}"));
        let escaped = Dotenv::parse("A=\"a\\$b\"\nB='a\\$b'");
        assert_eq!(
            [escaped.get("A"), escaped.get("B")],
            [Some("a$b"), Some("a\\$b")]
        );
        let values = ["A", "B", "C", "D"].map(|name| file.get(name));
        assert_eq!(values, [None, Some("x # $y"), Some("a=b#c"), None]);
    }
}

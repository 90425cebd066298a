//! A program has keys that the host has never read, and may repeat one in an error.

use std::cmp::Reverse;

use serde_json::Value;

use crate::settings::Program;

const NAME_ENDINGS: [&str; 4] = ["KEY", "TOKEN", "SECRET", "PASSWORD"];
/// A key in the program's own files can be known only by its looks.
const KEY_BEGINNINGS: [&str; 2] = ["sk-", "AIza"];

pub(crate) fn hide(program: &Program, text: &str) -> String {
    let inherited = std::env::vars_os()
        .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)));
    hide_among(inherited.chain(program.settings.env.clone()), text)
}

fn hide_among(variables: impl Iterator<Item = (String, String)>, text: &str) -> String {
    let words = text.split(|c: char| !c.is_ascii_alphanumeric() && !matches!(c, '-' | '_'));
    let is_key =
        |word: &&str| word.len() >= 20 && KEY_BEGINNINGS.iter().any(|it| word.starts_with(it));
    let mut secrets: Vec<_> = words.filter(is_key).map(str::to_owned).collect();
    for (name, value) in variables {
        // A variable may hold a whole settings file.
        if let Ok(settings @ Value::Object(_)) = serde_json::from_str(&value) {
            gather("", &settings, &mut secrets);
        }
        gather(&name, &value.into(), &mut secrets);
    }
    // One may be a part of another.
    secrets.sort_by_key(|secret| Reverse(secret.len()));
    secrets.iter().fold(text.to_owned(), |text, secret| {
        text.replace(secret, "[hidden]")
    })
}

fn gather(name: &str, value: &Value, secrets: &mut Vec<String>) {
    match value {
        Value::Object(fields) => fields
            .iter()
            .for_each(|(name, value)| gather(name, value, secrets)),
        Value::String(text)
            if text.len() >= 6
                && NAME_ENDINGS
                    .iter()
                    .any(|it| name.to_uppercase().ends_with(it)) =>
        {
            secrets.push(text.clone());
        }
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn keys_are_known_by_name_or_by_looks() {
        let variables = [
            ("A_KEY", "secret"),
            ("B_TOKEN", "secret-too"),
            (
                "CONFIG",
                r#"{"provider": {"apiKey": "in-json", "name": "provider"}}"#,
            ),
        ];
        let variables = variables
            .into_iter()
            .map(|(name, value)| (name.into(), value.into()));
        assert_eq!(
            super::hide_among(
                variables,
                "provider: secret-too, in-json, 'sk-0123456789abcdefghij', sk-learn"
            ),
            "provider: [hidden], [hidden], '[hidden]', sk-learn"
        );
    }
}

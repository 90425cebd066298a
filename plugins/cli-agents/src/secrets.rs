//! A program has keys that the host has never read, and may repeat one in an error.

use pontoon_plugin_api::Secrets;
use serde_json::Value;

use crate::settings::Program;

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
    let mut secrets = Secrets::new();
    words.filter(is_key).for_each(|key| secrets.add(key));
    for (name, value) in variables {
        // A variable may hold a whole settings file.
        if let Ok(settings @ Value::Object(_)) = serde_json::from_str(&value) {
            gather("", &settings, &mut secrets);
        }
        gather(&name, &value.into(), &mut secrets);
    }
    secrets.redact(text).into_owned()
}

fn gather(name: &str, value: &Value, secrets: &mut Secrets) {
    match value {
        Value::Object(fields) => fields
            .iter()
            .for_each(|(name, value)| gather(name, value, secrets)),
        Value::String(text) if Secrets::is_secret_name(name) => secrets.add(text),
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

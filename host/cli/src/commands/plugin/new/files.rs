//! Composes a scaffold from `templates/`: what its language shares, around its kind's own part.

use std::env::consts::{DLL_PREFIX, DLL_SUFFIX};
use std::path::{Path, PathBuf};

use pontoon_plugin_api::sources;

use super::{Kind, Lang, Name, shell_path};

/// The named templates, joined.
macro_rules! template {
    ($($path:expr),+) => {
        concat!($(include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/templates/", $path, ".in"))),+)
    };
}

/// The template `PREFIX<kind>SUFFIX`.
macro_rules! of_kind {
    ($kind:expr, $prefix:literal, $suffix:literal) => {
        match $kind {
            Kind::Source => template!(concat!($prefix, "source", $suffix)),
            Kind::Runtime => template!(concat!($prefix, "runtime", $suffix)),
            Kind::Agent => template!(concat!($prefix, "agent", $suffix)),
            Kind::Tools => template!(concat!($prefix, "tools", $suffix)),
        }
    };
}

/// That template, between `PREFIXheadSUFFIX` and any others.
macro_rules! composed {
    ($kind:expr, $prefix:literal, $suffix:literal $(, $tail:literal)?) => {{
        let part = of_kind!($kind, $prefix, $suffix);
        [template!(concat!($prefix, "head", $suffix)), part $(, template!($tail))?].concat()
    }};
}

/// Where Node.js, and so an editor, looks for the SDK.
const NODE_SDK: &str = "node_modules/pontoon-plugin";

pub struct Scaffold {
    pub name: Name,
    pub kind: Kind,
    pub lang: Lang,
}

impl Scaffold {
    /// Each file's path within the folder, and its content. The author's own comes first.
    pub fn files(&self) -> Vec<(PathBuf, Vec<u8>)> {
        let (kind, file) = (self.kind, self.file());
        let mut templates = match self.lang {
            Lang::Python => vec![
                (&*file, of_kind!(kind, "python/", ".py").into()),
                (
                    "tests/test_plugin.py",
                    composed!(kind, "python/test-", ".py", "python/test-tail.py"),
                ),
            ],
            Lang::Node => vec![
                (&*file, of_kind!(kind, "node/", ".mjs").into()),
                (
                    "tests/plugin.test.mjs",
                    composed!(kind, "node/test-", ".mjs"),
                ),
            ],
            Lang::Rust => vec![
                ("src/lib.rs", composed!(kind, "rust/", ".rs")),
                ("src/main.rs", template!("rust/main.rs").into()),
                ("tests/plugin.rs", composed!(kind, "rust/test-", ".rs")),
                ("Cargo.toml", template!("rust/manifest.toml").into()),
                (".gitignore", "/target\n".into()),
                (
                    "vendor/pontoon-plugin-api/Cargo.toml",
                    template!("rust/api.toml").into(),
                ),
                (
                    "vendor/pontoon-abi/Cargo.toml",
                    template!("rust/abi.toml").into(),
                ),
            ],
        };
        let notes = match self.lang {
            Lang::Rust => template!("rust/notes.md"),
            _ => template!("script-notes.md"),
        };
        templates.push((
            "README.md",
            template!("README.md").replace("@notes@\n", notes),
        ));
        let mut files: Vec<_> = templates
            .iter()
            .map(|(path, text)| (path.into(), self.fill(text).into_bytes()))
            .collect();
        let (folder, sdk) = match self.lang {
            Lang::Python => ("", sources::PYTHON),
            Lang::Node => (NODE_SDK, sources::NODE),
            Lang::Rust => ("", &[][..]),
        };
        files.extend(
            sdk.iter()
                .map(|(name, text)| (Path::new(folder).join(name), text.as_bytes().into())),
        );
        if self.lang == Lang::Rust {
            files.push(("vendor/pontoon-abi/src/lib.rs".into(), sources::ABI.into()));
            let (vendor, mut folders) = (
                Path::new("vendor/pontoon-plugin-api/src"),
                vec![&sources::API],
            );
            while let Some(folder) = folders.pop() {
                folders.extend(folder.dirs());
                files.extend(
                    folder
                        .files()
                        .map(|it| (vendor.join(it.path()), it.contents().into())),
                );
            }
        }
        files
    }

    /// What to run in the folder, in order.
    pub fn commands(&self) -> Vec<String> {
        let prepare: &[&str] = match self.lang {
            Lang::Rust => &["cargo test", "cargo build --release"],
            Lang::Python => &["python3 tests/test_plugin.py"],
            Lang::Node => &["node tests/plugin.test.mjs"],
        };
        let (name, file) = (&self.name.plugin, shell_path(&self.file()));
        let mut commands: Vec<_> = prepare.iter().map(ToString::to_string).collect();
        commands.push(format!("pontoon plugin check {file}"));
        commands.push(format!("pontoon plugin install {file}"));
        commands.push(match self.kind {
            Kind::Source => format!("pontoon ask --source {name} 'When does the ferry leave?'"),
            Kind::Tools => r#"pontoon call count_words '{"text": "one two three"}'"#.into(),
            Kind::Runtime | Kind::Agent => "pontoon plugin list".into(),
        });
        commands
    }

    /// The file that the host loads.
    fn file(&self) -> String {
        match self.lang {
            Lang::Rust => format!(
                "target/release/{DLL_PREFIX}{}{DLL_SUFFIX}",
                self.name.of_crate()
            ),
            Lang::Python => format!("{}.py", self.name.folder),
            Lang::Node => format!("{}.mjs", self.name.folder),
        }
    }

    /// Replaces each `@key@` in one pass, so that a folder's name is never read as a key.
    fn fill(&self, template: &str) -> String {
        let mut pieces = template.split('@').peekable();
        let mut text = pieces.next().unwrap_or_default().to_owned();
        while let Some(piece) = pieces.next() {
            match self.value(piece) {
                Some(value) => text.extend([&value, pieces.next().unwrap_or_default()]),
                None => text.extend(["@", piece]),
            }
        }
        text
    }

    fn value(&self, key: &str) -> Option<String> {
        let (kind, description, setting) = match self.kind {
            Kind::Source => (
                "source",
                "Searches a few notes",
                r#"notes = { Fares = "A ticket costs two coins." }"#,
            ),
            Kind::Runtime => (
                "runtime",
                "Repeats the last message",
                r#"prefix = "You said: ""#,
            ),
            Kind::Agent => (
                "agent",
                "Asks a model about the workspace",
                r#"instructions = "Answer in French.""#,
            ),
            Kind::Tools => ("tools", "Counts words", r#"ignore = ["a", "the"]"#),
        };
        Some(match key {
            "name" => self.name.plugin.clone(),
            "crate" => self.name.of_crate(),
            "file" => self.file(),
            // A JSON string is a string in Python and JavaScript too.
            "quoted_file" => serde_json::Value::from(self.file()).to_string(),
            "read" if matches!(self.kind, Kind::Agent) => r#""{workspace}""#.into(),
            "read" => String::new(),
            "sdk" if self.lang == Lang::Python => "pontoon_plugin".into(),
            "sdk" => NODE_SDK.into(),
            "kind" => kind.into(),
            "description" => description.into(),
            "setting" => setting.into(),
            "commands" => self.commands().join("\n"),
            "needs" if self.lang == Lang::Python => "Python 3.9 or later".into(),
            "needs" => "Node.js 20.6 or later".into(),
            "version" => env!("CARGO_PKG_VERSION").into(),
            "rust_version" => env!("CARGO_PKG_RUST_VERSION").into(),
            _ => return None,
        })
    }
}

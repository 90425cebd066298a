use std::collections::BTreeMap;
use std::path::PathBuf;

use pontoon_plugin_api::prelude::*;
use pontoon_plugin_api::resolve_path;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::command::CommandFlags;

/// Declares the settings that every type has, and then a type's own.
macro_rules! settings {
    ($name:ident { $($(#[$meta:meta])* $field:ident: $type:ty,)* }) => {
        #[derive(Default, Deserialize, JsonSchema)]
        #[serde(default, deny_unknown_fields)]
        pub(crate) struct $name {
            /// The program: a name to look for, or a path.
            pub binary: Option<String>,
            /// Further arguments for it.
            pub args: Vec<String>,
            /// The model, unless a run names one.
            pub model: String,
            /// Variables for it, besides those that it inherits.
            pub env: BTreeMap<String, String>,
            /// A command to run it under, such as a sandbox. `{workspace}` and `{access}` are filled in.
            pub wrapper: Vec<String>,
            /// Whether Pontoon confines its writes. By default it does for `agy`, `acp` and `command`.
            pub sandbox: Option<bool>,
            /// Folders that it may write at every level when it is confined, such as that of its login.
            pub state_dirs: Vec<PathBuf>,
            /// Ends a run after this many seconds without output. 0 never does; the default is 300.
            pub idle_seconds: Option<u64>,
            /// How many agents may run inside each other, through any Pontoon. The default is 2.
            pub max_nesting: Option<usize>,
            $($(#[$meta])* pub $field: $type,)*
        }
    };
}

settings!(Settings {});
settings!(CommandSettings {
    /// Arguments that make the program only read.
    read_only_args: Vec<String>,
    /// Arguments that let it change files.
    write_args: Vec<String>,
    /// Arguments that also let it run commands; `write_args` if unset.
    shell_args: Option<Vec<String>>,
    /// Arguments for when a model is chosen. `{model}` is filled in.
    model_args: Vec<String>,
});

impl CommandSettings {
    pub fn split(self) -> (Settings, CommandFlags) {
        let flags = CommandFlags {
            read_only: self.read_only_args,
            shell: self.shell_args.unwrap_or_else(|| self.write_args.clone()),
            write: self.write_args,
            model: self.model_args,
        };
        let settings = Settings {
            binary: self.binary,
            args: self.args,
            model: self.model,
            env: self.env,
            wrapper: self.wrapper,
            sandbox: self.sandbox,
            state_dirs: self.state_dirs,
            idle_seconds: self.idle_seconds,
            max_nesting: self.max_nesting,
        };
        (settings, flags)
    }
}

/// An instance's program, and how to start it.
pub(crate) struct Program {
    /// The instance's name, for messages.
    pub name: String,
    /// A bare name, or an absolute path.
    pub binary: PathBuf,
    pub settings: Settings,
    pub reply_limit: usize,
    /// What relative paths in its settings start from.
    pub base_dir: PathBuf,
    /// Below `shell`, a sandbox keeps its writes to its level.
    pub is_confined: bool,
}

impl Program {
    pub fn new(settings: Settings, usual_binary: Option<&str>, setup: &Setup) -> Result<Self> {
        let binary = settings
            .binary
            .as_deref()
            .filter(|binary| !binary.is_empty())
            .or(usual_binary);
        let binary =
            PathBuf::from(binary.ok_or_else(|| Error::invalid("it needs the setting `binary`"))?);
        // A relative path must never come to mean a file in the workspace.
        let binary = if binary.components().count() > 1 {
            resolve_path(&setup.base_dir, binary)
        } else {
            binary
        };
        Ok(Self {
            name: setup.name.clone(),
            binary,
            settings,
            reply_limit: setup.reply_limit,
            base_dir: setup.base_dir.clone(),
            is_confined: false,
        })
    }

    /// A variable as the program would see it.
    pub fn variable(&self, name: &str) -> Option<String> {
        self.settings
            .env
            .get(name)
            .cloned()
            .or_else(|| std::env::var(name).ok())
    }
}

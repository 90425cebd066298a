//! Runs npm, pip and git in a sandbox, since installing a package runs its code.
//!
//! They may write the new plugin's folder, and reach the public network and the user's registry.
//! They get that registry's address, and none of the user's logins.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use anyhow::{Context, bail};
use pontoon_plugin_api::Tether;
use pontoon_plugin_api::process::{cannot_start, clean_command};
use pontoon_sandbox::{Policy, Sandbox};
use url::Url;

use super::source::{Registry, Source};
use crate::config::Loader;
use crate::terminal;

/// Within the plugin's folder, all that was fetched. The manifest is beside it, out of its reach.
pub const CODE: &str = "code";

const SHOWN_LINES: usize = 12;

const UNATTENDED: [(&str, &str); 6] = [
    ("GIT_TERMINAL_PROMPT", "0"),
    ("NPM_CONFIG_AUDIT", "false"),
    ("NPM_CONFIG_FUND", "false"),
    ("NPM_CONFIG_UPDATE_NOTIFIER", "false"),
    ("PIP_DISABLE_PIP_VERSION_CHECK", "1"),
    ("PIP_NO_INPUT", "1"),
];

/// The variable that names a tool's registry, and how the tool is asked for the one in its settings.
struct RegistrySetting {
    variable: &'static str,
    question: &'static [&'static str],
}

const NPM: RegistrySetting = RegistrySetting {
    variable: "NPM_CONFIG_REGISTRY",
    question: &["npm", "config", "get", "registry"],
};
const PIP: RegistrySetting = RegistrySetting {
    variable: "PIP_INDEX_URL",
    question: &[
        "python3",
        "-I",
        "-m",
        "pip",
        "config",
        "get",
        "global.index-url",
    ],
};

pub struct Fetcher {
    /// Where the programs run.
    pub code: PathBuf,
    sandbox: Sandbox,
    policy: Policy,
    variables: BTreeMap<&'static str, String>,
}

impl Fetcher {
    pub async fn new(
        loader: &Loader,
        source: &Source,
        folder: &Path,
        scratch: &Path,
    ) -> anyhow::Result<Self> {
        let sandbox = Sandbox::prove(loader.load()?.engine.sandbox)
            .context("what Pontoon fetches must be confined")?;
        let code = folder.join(CODE);
        let mut policy = Policy {
            write: vec![code.clone(), scratch.into()],
            home: scratch.join("home"),
            temp: scratch.join("temp"),
            net: Vec::from_iter("*".parse()),
            ..Policy::default()
        };
        let mut variables = BTreeMap::from(UNATTENDED.map(|(name, value)| (name, value.into())));
        let registries: &[_] = match source.registry {
            Registry::Npm => &[NPM],
            Registry::Pypi => &[PIP],
            Registry::Git => &[NPM, PIP],
        };
        for setting in registries {
            if let Some(address) = setting.read().await {
                policy.net.extend(address.as_str().parse());
                variables.insert(setting.variable, address.into());
            }
        }
        if let Ok(url) = Url::parse(&source.package) {
            policy.net.extend(url.as_str().parse());
            policy
                .read
                .extend(url.to_file_path().ok().filter(|_| url.scheme() == "file"));
        }
        // The user's registry may be on this machine's own network, under its usual name.
        for name in ["registry.npmjs.org", "pypi.org", "files.pythonhosted.org"] {
            policy.net.extend(name.parse());
        }
        // npm and pip bring certificates of their own, and would not know one that the system adds.
        if let Ok(file) = std::env::var("SSL_CERT_FILE") {
            variables.extend(["PIP_CERT", "GIT_SSL_CAINFO"].map(|name| (name, file.clone())));
        }
        [&code, &policy.temp]
            .into_iter()
            .try_for_each(std::fs::create_dir_all)?;
        Ok(Self {
            code,
            sandbox,
            policy,
            variables,
        })
    }

    /// Returns what it printed.
    pub async fn run(&self, program: impl AsRef<OsStr>, args: &[&str]) -> anyhow::Result<String> {
        let name = Path::new(&program)
            .file_name()
            .unwrap_or_default()
            .to_string_lossy()
            .into_owned();
        let mut command = clean_command(program);
        command
            .args(args)
            .envs(&self.variables)
            .current_dir(&self.code);
        let warn =
            |host: &str| terminal::warning(format_args!("the install was refused the host {host}"));
        let _confinement = self.sandbox.confine(&mut command, &self.policy, warn)?;
        command
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        let (child, _tether) =
            Tether::spawn(&mut command).map_err(|it| cannot_start(&command, &it))?;
        let spinner = terminal::spinner();
        spinner.set_message(format!("Running {name}"));
        let output = child.wait_with_output().await;
        spinner.finish_and_clear();
        let output = output?;
        if !output.status.success() {
            let said = [output.stdout, output.stderr].concat();
            let said = String::from_utf8_lossy(&said);
            let lines: Vec<_> = said.lines().filter(|it| !it.trim().is_empty()).collect();
            bail!(
                "{name} failed ({}):\n{}",
                output.status,
                lines[lines.len().saturating_sub(SHOWN_LINES)..].join("\n")
            );
        }
        Ok(String::from_utf8_lossy(&output.stdout).trim().into())
    }
}

impl RegistrySetting {
    async fn read(&self) -> Option<Url> {
        let named = [self.variable.to_owned(), self.variable.to_lowercase()]
            .into_iter()
            .find_map(|it| std::env::var(it).ok());
        let address = match named {
            Some(address) => address,
            None => {
                let mut asking = tokio::process::Command::new(self.question.first()?);
                // Not in the current folder, whose own settings may be anyone's.
                let asking = asking
                    .args(&self.question[1..])
                    .current_dir("/")
                    .stdin(Stdio::null());
                String::from_utf8(asking.output().await.ok()?.stdout).ok()?
            }
        };
        let mut url = Url::parse(address.trim()).ok()?;
        url.set_username("").and(url.set_password(None)).ok()?;
        Some(url)
    }
}

//! Installs a package at an exact version, and finds what to run in it.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, bail};
use pontoon_engine::plugins::{Candidate, MANIFEST_FILE, is_code};
use pontoon_engine::settings::read_text;
use serde::Deserialize;
use serde_json::Value;

use super::fetch::Fetcher;
use super::source::{Registry, Source};

/// The SDK's name in both registries. A package that depends on it is a plugin, and not an MCP server.
const SDK: &str = "pontoon-plugin";
pub const PYTHON: &str = ".venv/bin/python";

/// Prints a Python package's version, programs and needs. Without a name, it takes the one that was
/// installed from a folder.
const DESCRIBE: &str = r#"
import json, sys
from importlib import metadata
is_local = lambda it: "dir_info" in (it.read_text("direct_url.json") or "")
it = metadata.distribution(sys.argv[1]) if sys.argv[1] else next(filter(is_local, metadata.distributions()))
programs = [file.name for file in it.files or [] if file.parts[-3:-1] == ("..", "bin")]
print(json.dumps({"version": it.version, "programs": programs, "needs": it.requires or []}))
"#;

/// What was fetched. Its paths are within the folder of code.
#[derive(Default)]
pub struct Package {
    pub version: String,
    /// The folder with the package's own files.
    pub root: PathBuf,
    /// None if it has a manifest of its own.
    pub program: Option<PathBuf>,
    pub uses_sdk: bool,
    /// Its own folder, where servers from npm are used to keeping their data.
    pub writes_root: bool,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct NodePackage {
    name: String,
    version: String,
    bin: Value,
    scripts: BTreeMap<String, Value>,
    dependencies: BTreeMap<String, Value>,
    #[serde(rename = "peerDependencies")]
    peers: BTreeMap<String, Value>,
}

#[derive(Deserialize)]
struct PythonPackage {
    version: String,
    programs: Vec<String>,
    needs: Vec<String>,
}

pub async fn fetch(
    fetcher: &Fetcher,
    source: &Source,
    bin: Option<&str>,
) -> anyhow::Result<Package> {
    let (package, version) = (&source.package, source.version.as_deref());
    match source.registry {
        Registry::Npm => {
            fs::write(fetcher.code.join("package.json"), r#"{"private": true}"#)?;
            let wanted = format!("{package}@{}", version.unwrap_or("latest"));
            fetcher
                .run("npm", &["install", "--save-exact", "--omit=dev", &wanted])
                .await?;
            let package = of_node(&fetcher.code, Path::new("node_modules").join(package), bin)?;
            Ok(Package {
                writes_root: package.program.is_some() && !package.uses_sdk,
                ..package
            })
        }
        Registry::Pypi => {
            let wanted = version.map_or(package.clone(), |it| format!("{package}=={it}"));
            pip_install(fetcher, &[&wanted]).await?;
            of_python(fetcher, source.bare(), bin).await
        }
        Registry::Git => {
            fetcher.run("git", &["init", "--quiet"]).await?;
            fetcher
                .run(
                    "git",
                    &[
                        "fetch",
                        "--quiet",
                        "--depth=1",
                        "--",
                        package,
                        version.unwrap_or("HEAD"),
                    ],
                )
                .await?;
            fetcher
                .run("git", &["checkout", "--quiet", "FETCH_HEAD"])
                .await?;
            let version = fetcher.run("git", &["rev-parse", "HEAD"]).await?;
            fs::remove_dir_all(fetcher.code.join(".git"))?;
            Ok(Package {
                version,
                ..of_repository(fetcher, bin).await?
            })
        }
    }
}

async fn of_repository(fetcher: &Fetcher, bin: Option<&str>) -> anyhow::Result<Package> {
    let has = |name: &str| fetcher.code.join(name).is_file();
    let is_python_package = has("pyproject.toml") || has("setup.py");
    if has("package.json") {
        fetcher
            .run(
                "npm",
                &[if has("package-lock.json") {
                    "ci"
                } else {
                    "install"
                }],
            )
            .await?;
        if read_node(&fetcher.code)?.scripts.contains_key("build") {
            fetcher.run("npm", &["run", "build"]).await?;
        }
    }
    let mut scripts = BTreeMap::new();
    for script in Candidate::all_in(&fetcher.code)?
        .into_iter()
        .filter(|it| is_code(&it.path) && it.path.is_file())
    {
        let file = PathBuf::from(script.path.file_name().unwrap_or_default());
        if script
            .declared()
            .with_context(|| file.display().to_string())?
            .is_some()
        {
            scripts.insert(script.name, file);
        }
    }
    let is_plugin = has(MANIFEST_FILE) || !scripts.is_empty();
    if has("requirements.txt") && (is_plugin || !is_python_package) {
        pip_install(fetcher, &["--requirement", "requirements.txt"]).await?;
    } else if is_python_package {
        pip_install(fetcher, &["."]).await?;
    }
    match () {
        () if has(MANIFEST_FILE) => Ok(Package::default()),
        () if is_plugin => Ok(Package {
            program: Some(choose(scripts, "", bin)?),
            uses_sdk: true,
            ..Package::default()
        }),
        () if is_python_package => of_python(fetcher, "", bin).await,
        () if has("package.json") => of_node(&fetcher.code, PathBuf::new(), bin),
        () => bail!(
            "the top of the repository has no {MANIFEST_FILE}, package.json, pyproject.toml or script that declares its permissions"
        ),
    }
}

fn read_node(folder: &Path) -> anyhow::Result<NodePackage> {
    let text = read_inside(folder, "package.json")?;
    serde_json::from_str(&text).context("its package.json cannot be read")
}

fn of_node(code: &Path, root: PathBuf, bin: Option<&str>) -> anyhow::Result<Package> {
    if !code
        .join(&root)
        .canonicalize()?
        .starts_with(code.canonicalize()?)
    {
        bail!("the package is a link to somewhere else");
    }
    let package = read_node(&code.join(&root))?;
    let name = package.name.rsplit('/').next().unwrap_or_default();
    let programs: BTreeMap<String, PathBuf> = match package.bin {
        Value::String(path) => [(name.to_owned(), path.into())].into(),
        table => serde_json::from_value(table).unwrap_or_default(),
    };
    let program = match code.join(&root).join(MANIFEST_FILE).exists() {
        true => None,
        false => Some(root.join(choose(programs, name, bin)?)),
    };
    let uses_sdk = package.dependencies.contains_key(SDK) || package.peers.contains_key(SDK);
    Ok(Package {
        version: package.version,
        root,
        program,
        uses_sdk,
        writes_root: false,
    })
}

/// Also lists every package at its version, as npm's lock file does.
async fn pip_install(fetcher: &Fetcher, what: &[&str]) -> anyhow::Result<()> {
    fetcher
        .run("python3", &["-I", "-m", "venv", ".venv"])
        .await?;
    let pip = async |args: &[&str]| {
        fetcher
            .run(
                fetcher.code.join(PYTHON),
                &[&["-I", "-m", "pip"], args].concat(),
            )
            .await
    };
    pip(&[&["install", "--quiet"], what].concat()).await?;
    let (pins, file) = (
        pip(&["freeze"]).await?,
        fetcher.code.join("requirements.lock"),
    );
    // What is there may be a link.
    let _ = fs::remove_file(&file);
    Ok(std::io::Write::write_all(
        &mut fs::File::create_new(file)?,
        pins.as_bytes(),
    )?)
}

async fn of_python(fetcher: &Fetcher, name: &str, bin: Option<&str>) -> anyhow::Result<Package> {
    let described = fetcher
        .run(fetcher.code.join(PYTHON), &["-I", "-c", DESCRIBE, name])
        .await?;
    let package: PythonPackage =
        serde_json::from_str(described.lines().last().unwrap_or_default())?;
    let programs = package
        .programs
        .into_iter()
        .map(|it| (it.clone(), Path::new(".venv/bin").join(it)));
    Ok(Package {
        version: package.version,
        program: Some(choose(programs.collect(), name, bin)?),
        uses_sdk: package
            .needs
            .iter()
            .any(|it| it.replace('_', "-").starts_with(SDK)),
        ..Package::default()
    })
}

fn choose(
    programs: BTreeMap<String, PathBuf>,
    package: &str,
    wanted: Option<&str>,
) -> anyhow::Result<PathBuf> {
    let only = programs
        .values()
        .next()
        .filter(|_| programs.len() == 1 && wanted.is_none());
    let Some(program) = programs.get(wanted.unwrap_or(package)).or(only) else {
        if programs.is_empty() {
            bail!("the package has no program to run");
        }
        bail!(
            "choose one of its programs with --bin: {}",
            Vec::from_iter(programs.into_keys()).join(", ")
        );
    };
    if !program
        .components()
        .all(|it| matches!(it, Component::Normal(_) | Component::CurDir))
    {
        bail!("its program is outside the package");
    }
    Ok(program
        .components()
        .filter(|it| *it != Component::CurDir)
        .collect())
}

/// A link could bring one of the user's files into a manifest or an error.
pub fn read_inside(folder: &Path, name: &str) -> anyhow::Result<String> {
    let file = folder.join(name);
    if !file.symlink_metadata().is_ok_and(|it| it.is_file()) {
        bail!("its {name} is not a regular file");
    }
    read_text(&file).with_context(|| format!("its {name} cannot be read"))
}

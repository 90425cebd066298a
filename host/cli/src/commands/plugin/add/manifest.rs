//! Writes a fetched plugin's manifest. It always has `[permissions]`, so the plugin is confined.

use std::fs;
use std::io::{Read, Write};
use std::path::Path;

use anyhow::{Context, bail};
use pontoon_engine::plugins::{Candidate, MANIFEST_FILE, Permissions};
use pontoon_engine::settings::parse_toml;
use toml::{Table, Value};

use super::Origin;
use super::fetch::CODE;
use super::package::{PYTHON, Package, read_inside};
use crate::commands::plugin::install::keep_others_out;
use crate::private_file::PrivateFile;

pub fn write(folder: &Path, package: &Package, origin: &Origin) -> anyhow::Result<()> {
    let code = folder.join(CODE);
    let has_venv = code.join(PYTHON).exists();
    let (mut manifest, cwd, mut permissions) = match &package.program {
        None => own_manifest(&code, package, has_venv)?,
        Some(program) => for_program(&code, program, package, has_venv)?,
    };
    let cwd = Path::new(CODE).join(cwd);
    let within = |path: &Path| {
        path.components()
            .collect::<std::path::PathBuf>()
            .to_string_lossy()
            .into_owned()
    };
    for path in permissions.read.iter_mut().chain(&mut permissions.write) {
        if !path.starts_with(['~', '{']) {
            *path = within(&cwd.join(&*path));
        }
    }
    permissions.write.extend(
        package
            .writes_root
            .then(|| within(&Path::new(CODE).join(&package.root))),
    );
    permissions.add(origin.permissions.clone());

    manifest.insert("cwd".into(), within(&cwd).into());
    let args = manifest.entry("args").or_insert(Value::Array(Vec::new()));
    args.as_array_mut()
        .context("its `args` is not a list")?
        .extend(origin.args.iter().cloned().map(Value::from));
    if !origin.env.is_empty() {
        let env = manifest.entry("env").or_insert(Table::new().into());
        env.as_table_mut()
            .context("its `env` is not a table")?
            .extend(Table::try_from(&origin.env)?);
    }
    manifest.insert("permissions".into(), Value::try_from(permissions)?);
    let file = PrivateFile::new(&folder.join(MANIFEST_FILE))?;
    let (source, version) = (&origin.source, &origin.version);
    write!(
        file.as_file(),
        "# {source} at {version:?}. `pontoon plugin update` writes this file again.\n{manifest}"
    )?;
    file.create()?;
    // The host refuses what others can write, whatever umask the install ran under.
    let (real, files) = (folder.canonicalize()?, Candidate::at(folder).files());
    let paths = files
        .iter()
        .flat_map(|it| it.ancestors().take(2))
        .flat_map(Path::canonicalize);
    for path in paths.filter(|it| it.starts_with(&real)) {
        keep_others_out(&path)?;
    }
    Ok(())
}

type Start<'a> = (Table, &'a Path, Permissions);

/// A plugin's own manifest, the folder that it runs in, and what it declares.
fn own_manifest<'a>(
    code: &Path,
    package: &'a Package,
    has_venv: bool,
) -> anyhow::Result<Start<'a>> {
    let text = read_inside(&code.join(&package.root), MANIFEST_FILE)?;
    let wrong = |error| anyhow::anyhow!("its {MANIFEST_FILE}, {error}");
    let mut manifest: Table = parse_toml(&text).map_err(wrong)?;
    if let Some(key) = ["url", "cwd"]
        .into_iter()
        .find(|key| manifest.contains_key(*key))
    {
        bail!(
            "its {MANIFEST_FILE} has `{key}`, which a fetched plugin may not; clone it, and use `pontoon plugin install`"
        );
    }
    if has_venv
        && matches!(
            manifest.get("command").and_then(Value::as_str),
            Some("python" | "python3")
        )
    {
        manifest.insert("command".into(), PYTHON.into());
    }
    let declared = Candidate::at(&code.join(&package.root)).declared()?;
    Ok((manifest, &package.root, declared.unwrap_or_default()))
}

fn for_program<'a>(
    code: &Path,
    program: &Path,
    package: &Package,
    has_venv: bool,
) -> anyhow::Result<Start<'a>> {
    let file = code
        .join(program)
        .canonicalize()
        .ok()
        .filter(|it| it.is_file());
    let file = file.filter(|it| code.canonicalize().is_ok_and(|code| it.starts_with(code)));
    let file = file.with_context(|| {
        format!(
            "its program {} is missing from the package",
            program.display()
        )
    })?;
    let mut start = Vec::new();
    fs::File::open(&file)?.take(512).read_to_end(&mut start)?;
    let is_script = start.starts_with(b"#!");
    let start = String::from_utf8_lossy(&start);
    // A Python script's first lines name the staging folder, which it is about to leave.
    let interpreter = match program.extension().and_then(|it| it.to_str()) {
        Some("js" | "mjs" | "cjs") => Some("node"),
        Some("py") if !has_venv => Some("python3"),
        Some("py") => Some(PYTHON),
        _ if has_venv && is_script && start.contains(PYTHON) => Some(PYTHON),
        _ => None,
    };
    let mut words = interpreter
        .map(Into::into)
        .into_iter()
        .chain([program.to_string_lossy().into_owned()]);
    let declared = Candidate::at(&file).declared()?;
    let mut manifest = Table::new();
    if declared.is_none() && !package.uses_sdk {
        manifest.insert("protocol".into(), "mcp".into());
    }
    manifest.insert("command".into(), words.next().unwrap_or_default().into());
    manifest.insert("args".into(), Vec::from_iter(words).into());
    Ok((manifest, Path::new(""), declared.unwrap_or_default()))
}

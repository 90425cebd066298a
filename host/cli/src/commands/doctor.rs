//! Says what is wrong with the set-up, and how to mend it.

use std::path::Path;
use std::process::ExitCode;
use std::sync::Arc;

use console::style;
use futures_util::future::join_all;
use pontoon_engine::plugins::{Candidate, Form, PluginStatus, State, Trust};
use pontoon_engine::secrets::redact;
use pontoon_engine::{Engine, Instance, Kind, Settings, suggest};
use pontoon_plugin_api::method;
use pontoon_sandbox::Sandbox;
use pontoon_server::App;
use serde::Serialize;

use super::plugin::approve::waiting_in;
use crate::config::Loader;
use crate::{host, terminal};

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
enum Status {
    Ok,
    Note,
    Problem,
}

#[derive(Serialize)]
struct Finding {
    status: Status,
    subject: String,
    detail: String,
}

pub async fn run(loader: anyhow::Result<Loader>, json: bool) -> anyhow::Result<ExitCode> {
    let findings = match loader.and_then(|loader| Ok((loader.load()?, loader))) {
        Ok((config, loader)) => {
            let engine = host::start_all(&loader, &config).await;
            let settings =
                App::new(engine.clone(), config.server).map(|_| settings_file(&loader.file));
            let mut findings = vec![judge("settings", settings)];
            findings.push(judge("data folder", writable(&loader.folders.data)));
            findings.push(judge("cache folder", writable(&loader.folders.cache)));
            findings.push(store(&engine).await);
            findings.push(sandbox(&config.engine));
            findings.extend(plugins(&engine));
            findings.extend(waiting_in(&loader.install_folder()).iter().map(
                |Candidate { name, .. }| {
                    finding(
                        Status::Note,
                        &format!("plugin {name}"),
                        format!("a version waits for `pontoon plugin approve {name}`"),
                    )
                },
            ));
            findings.extend(adapters(&engine).await);
            findings.extend(unknown_read_only_tools(&engine).await);
            engine.shutdown().await;
            findings
        }
        Err(error) => vec![finding(Status::Problem, "settings", format!("{error:#}"))],
    };
    let is_well = findings
        .iter()
        .all(|finding| finding.status != Status::Problem);
    if json {
        terminal::json(&serde_json::json!({"ok": is_well, "findings": findings}))?;
    } else {
        findings.iter().for_each(show);
    }
    Ok(terminal::exit_code(is_well))
}

fn settings_file(file: &Path) -> String {
    if file.exists() {
        file.display().to_string()
    } else {
        format!("the defaults; there is no {}", file.display())
    }
}

/// Tries the nearest folder that exists, so that looking creates nothing.
fn writable(folder: &Path) -> Result<String, String> {
    let existing = folder
        .ancestors()
        .find(|folder| folder.exists())
        .unwrap_or(folder);
    match tempfile::tempfile_in(existing) {
        Ok(_) => Ok(folder.display().to_string()),
        Err(error) => Err(format!(
            "{} cannot be written: {error}; mend its permissions, or move it with XDG_DATA_HOME or XDG_CACHE_HOME",
            folder.display()
        )),
    }
}

async fn store(engine: &Engine) -> Finding {
    let verdict = match engine.settings().store.shared_url() {
        Some(_) => "PostgreSQL answers",
        None => "it can be read and written",
    };
    judge("store", engine.verify_store().await.map(|()| verdict))
}

/// A plugin that cannot start for want of a sandbox has a finding of its own.
fn sandbox(settings: &Settings) -> Finding {
    match Sandbox::prove(settings.sandbox) {
        Ok(sandbox) => finding(
            Status::Ok,
            "sandbox",
            format!("a trial process was refused what it should be: {sandbox}"),
        ),
        Err(error) => finding(
            Status::Note,
            "sandbox",
            format!("no plugin or agent can be confined: {error}"),
        ),
    }
}

fn loaded(plugin: &PluginStatus, path: &Path, subject: &str) -> Finding {
    let (name, path) = (settings_name(plugin), path.display());
    let grants: String = plugin.grants.iter().map(|it| format!("; {it}")).collect();
    match plugin.sandbox {
        Some(Trust::Confined) => finding(
            Status::Ok,
            subject,
            format!("{path}, confined to its own folders{grants}"),
        ),
        Some(Trust::Unconfined) => finding(
            Status::Note,
            subject,
            format!(
                "{path}, unconfined: it has all your rights; [plugins.{name}.permissions] would confine it"
            ),
        ),
        _ => finding(Status::Ok, subject, path),
    }
}

/// A misspelt name would leave its tool withheld, with nothing to say why.
async fn unknown_read_only_tools(engine: &Engine) -> Vec<Finding> {
    let mut marking = engine.catalog().of_kind(Kind::Tools);
    marking.retain(|it| !it.options.read_only_tools.is_empty());
    let mut findings = Vec::new();
    for instance in marking {
        let cx = engine.context(&host::owner("cli", true));
        let list = engine.call_tools::<method::ListTools>(&cx, &instance, method::Nothing {});
        // The adapter's own finding tells of a failure.
        let Ok(set) = list.await else { continue };
        let subject = format!("[adapters.{}] read_only_tools", instance.name);
        for name in &instance.options.read_only_tools {
            let detail = match set.tools.iter().find(|tool| tool.name == *name) {
                Some(tool) if tool.clone().with_effect_flags().needs_write => {
                    format!("`{name}` says that it writes; remove it")
                }
                Some(_) => continue,
                None => {
                    let names = set.tools.iter().map(|tool| tool.name.as_str());
                    format!("it has no tool `{name}`; {}", suggest(name, names))
                }
            };
            findings.push(finding(Status::Problem, &subject, detail));
        }
    }
    findings
}

/// A plugin's name under `[plugins]`, which is its file's if it has one.
fn settings_name(plugin: &PluginStatus) -> String {
    let file = plugin.path.as_ref();
    file.map_or(plugin.name.clone(), |it| Candidate::at(it).name)
}

/// The operator would believe in a pin, an isolation or a grant that cannot apply.
fn idle_option(plugin: &PluginStatus, settings: &Settings) -> Option<Finding> {
    let name = settings_name(plugin);
    let own = settings.plugins.get(&name)?;
    let detail = match plugin.form {
        Form::Linked if own.isolate || own.sha256.is_some() || !own.env.is_empty() => {
            "`isolate`, `sha256` and `env` have no effect on a bundled plugin; remove them"
        }
        Form::Library if !own.env.is_empty() => {
            "`env` has no effect on a library that runs inside Pontoon; set `isolate = true`"
        }
        _ => return None,
    };
    Some(finding(
        Status::Problem,
        &format!("[plugins.{name}]"),
        detail,
    ))
}

fn plugins(engine: &Engine) -> Vec<Finding> {
    let catalog = engine.catalog();
    let files = catalog
        .plugins
        .iter()
        .filter(|plugin| plugin.form != Form::Linked)
        .map(|plugin| (plugin, plugin.path.as_deref().unwrap_or("bundled".as_ref())));
    let mut findings: Vec<_> = files
        .map(|(plugin, path)| {
            let subject = format!("plugin {}", plugin.name);
            match (plugin.state, &plugin.last_error) {
                (State::Disabled, _) => {
                    finding(Status::Note, &subject, "turned off in the settings")
                }
                (State::Ready, _) | (_, None) => loaded(plugin, path, &subject),
                (_, Some(error)) => finding(
                    Status::Problem,
                    &subject,
                    format!("{}: {error}", path.display()),
                ),
            }
        })
        .collect();
    let idle = catalog
        .plugins
        .iter()
        .filter_map(|it| idle_option(it, &catalog.settings));
    findings.extend(idle);
    // A pin or an isolation under the wrong name would protect nothing, in silence.
    let known: Vec<_> = catalog.plugins.iter().map(settings_name).collect();
    for name in catalog
        .settings
        .plugins
        .keys()
        .filter(|name| !known.contains(name))
    {
        let hint = suggest(name, known.iter().map(String::as_str));
        findings.push(finding(
            Status::Problem,
            &format!("[plugins.{name}]"),
            format!("no plugin file has this name; {hint}"),
        ));
    }
    findings
}

async fn adapters(engine: &Engine) -> Vec<Finding> {
    let catalog = engine.catalog();
    let problems = catalog.problems.iter();
    let mut findings: Vec<_> = problems
        .map(|it| {
            finding(
                Status::Problem,
                &format!("adapter {}", it.adapter),
                &it.message,
            )
        })
        .collect();
    findings.extend(
        join_all(
            catalog
                .instances
                .iter()
                // They fail only for want of a wiki or a model, which have their own findings.
                .filter(|instance| !(instance.conditional && instance.discovered))
                .map(|instance| adapter(engine, instance)),
        )
        .await,
    );
    if engine.sources().is_empty() {
        findings.push(finding(
            Status::Note,
            "sources",
            "there are none; add one with --wiki PATH, or under [adapters]",
        ));
    }
    if catalog.of_kind(Kind::Runtime).is_empty() {
        let reserved = catalog
            .instances
            .iter()
            .find(|it| it.options.callbacks_only);
        let detail = reserved.map_or("there are none, so answers are the best passages".into(), |it| {
            format!(
                "`{0}` serves only agents and tools, so answers are the best passages; to have it \
                 write them, set `callbacks_only = false` under [adapters.{0}]",
                it.name
            )
        });
        findings.push(finding(Status::Note, "runtimes", detail));
    }
    findings
}

async fn adapter(engine: &Engine, instance: &Arc<Instance>) -> Finding {
    let kinds: Vec<_> = instance.kinds().into_iter().map(Kind::name).collect();
    let subject = format!("{} {}", kinds.join(" and "), instance.name);
    let cx = engine.context(&host::owner("cli", false));
    let checked = match engine.probe(&cx, instance).await {
        // A key that only callbacks use may be there for another program, so nothing is spent on it.
        Ok(()) if instance.is(Kind::Runtime) => model(engine, instance).await,
        Ok(()) if instance.options.callbacks_only => Ok("it can be reached".into()),
        Ok(()) if instance.is(Kind::Agent) && !instance.enforces_read_only() => {
            Ok("it answers, and nothing keeps it from writing at `read-only`".into())
        }
        probed => probed.map(|()| "it answers".into()),
    };
    let checked = checked.map_err(|error| match &error.upstream {
        Some(words) => format!("{error}. The server said: {words}"),
        None => error.to_string(),
    });
    match checked {
        Err(error) if instance.discovered => finding(Status::Note, &subject, error),
        checked => judge(&subject, checked),
    }
}

/// A server may list its models and still fail every call, as when its quota is spent.
async fn model(engine: &Engine, instance: &Arc<Instance>) -> pontoon_plugin_api::Result<String> {
    if !instance.has_answered() {
        engine.try_model(instance).await?;
    }
    let info = instance.model_info();
    let model = Some(&info.model)
        .filter(|it| !it.is_empty())
        .map(|it| format!(" with `{it}`"));
    let context = info
        .context_tokens
        .map(|size| format!(", in a context of {size} tokens"));
    Ok(format!(
        "it answers{}{}",
        model.unwrap_or_default(),
        context.unwrap_or_default()
    ))
}

fn judge(subject: &str, result: Result<impl ToString, impl ToString>) -> Finding {
    match result {
        Ok(detail) => finding(Status::Ok, subject, detail),
        Err(error) => finding(Status::Problem, subject, error),
    }
}

fn finding(status: Status, subject: &str, detail: impl ToString) -> Finding {
    Finding {
        status,
        subject: subject.into(),
        detail: redact(&detail.to_string()).into_owned(),
    }
}

fn show(
    Finding {
        status,
        subject,
        detail,
    }: &Finding,
) {
    let mark = match status {
        Status::Ok => style("ok     ").green(),
        Status::Note => style("note   ").yellow(),
        Status::Problem => style("PROBLEM").red().bold(),
    };
    terminal::line(format_args!(
        "{mark}  {}",
        terminal::harmless(&format!("{subject}: {detail}"))
    ));
}

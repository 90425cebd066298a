//! What AgentBridge's options mean today. Its permission flags become an `access` level, since some
//! are gone from the programs and "plan" modes do not keep them from writing.

use std::path::Path;
use std::time::Duration;

use anyhow::{bail, ensure};
use pontoon_engine::settings::Span;
use pontoon_engine::suggest;
use pontoon_plugin_api::{Access, IntoField, Object};
use serde_json::{Value as Json, json};

use super::file::{Antigravity, Claude, Codex, Environment, File, Value};
use crate::config::file::program;

const MINUTE: Duration = Duration::from_secs(60);

/// Pontoon's settings, by table. Relative paths start from `folder`.
pub fn settings(file: File, folder: &Path) -> anyhow::Result<Vec<(&'static str, Json)>> {
    let (runtime, security, adapters) = (file.runtime, file.security, file.adapters);
    if let Some(name) = file.server.name.0 {
        tracing::debug!("`server.name` is {name}, but clients are told `pontoon`");
    }
    let (max_concurrent, timeout) = (
        runtime.max_concurrent.or(16_u32),
        runtime.agent_timeout.or(MINUTE * 10),
    );
    ensure!(
        max_concurrent > 0,
        "`runtime.max_concurrent` must be above 0"
    );
    ensure!(
        !timeout.is_zero(),
        "`runtime.agent_timeout` must be above 0"
    );

    let mut roots: Vec<_> = security
        .allowed_roots
        .into_iter()
        .filter_map(|root| Some(folder.join(root.0?)))
        .collect();
    if !security.workspace_only.or(true) {
        roots = folder
            .ancestors()
            .last()
            .map(Path::to_owned)
            .into_iter()
            .collect();
    } else if roots.is_empty() && folder.parent().is_some() {
        // Desktop apps start their servers in `/`. There, the client's own folders are the roots.
        roots.push(folder.into());
    }
    let text = |path: &Path| path.display().to_string();
    let agents = json!({
        "timeout": Span(timeout),
        "max_concurrent": max_concurrent,
        "allowed_roots": roots.iter().map(|root| text(root)).collect::<Vec<_>>(),
        "access": Access::ReadOnly.name(),
        "default": "agy",
        // AgentBridge's clients expect the answer itself, never a run's id.
        "reply_within": 0,
    });
    // The file itself may be AgentBridge's database, with tables of its own. It is never opened.
    let store = folder
        .join(file.storage.path.or(".agentbridge/agentbridge.db"))
        .with_extension("pontoon.db");
    let sessions = json!({
        "history_messages": file.session.history_messages.or(20_u32),
        "history_chars": file.session.history_chars.or(32_768_u32),
    });
    let strategy = choice(
        "routing.default_strategy",
        file.routing.default_strategy,
        &["auto", "manual", "weighted"],
    )?;

    let (shell, weights) = (Shell(security.allow_shell.or(false)), file.routing.weights);
    let mut settings = vec![
        ("agents", agents),
        ("store.path", text(&store).into()),
        ("sessions", sessions),
        ("routing.strategy", strategy.into()),
        (
            "adapters.agy",
            antigravity(adapters.antigravity, shell, timeout)?,
        ),
        ("adapters.agy.weight", weights.agy.or(100_u32).into()),
        ("adapters.claude", claude(adapters.claude, shell)?),
        ("adapters.claude.weight", weights.claude.or(90_u32).into()),
        ("adapters.codex", codex(adapters.codex, shell)?),
        ("adapters.codex.weight", weights.codex.or(80_u32).into()),
    ];
    let operations = file.operations;
    if operations.enabled.or(false) {
        let table = json!({
            "listen": operations.listen.or("127.0.0.1:9090"),
            "health_path": operations.health_path.or("/healthz"),
            "readiness_path": operations.readiness_path.or("/readyz"),
            "metrics_path": operations.metrics_path.or("/metrics"),
        });
        settings.push(("operations", table));
    }
    Ok(settings)
}

/// `security.allow_shell`.
#[derive(Clone, Copy)]
struct Shell(bool);

impl Shell {
    fn needed_by(self, is_set: bool, option: &str) -> anyhow::Result<()> {
        ensure!(
            self.0 || !is_set,
            "`adapters.{option}` needs `security.allow_shell: true`; set that, or remove it"
        );
        Ok(())
    }
}

fn antigravity(it: Antigravity, shell: Shell, longest: Duration) -> anyhow::Result<Json> {
    let edits = choice(
        "adapters.antigravity.mode",
        it.mode,
        &["plan", "accept-edits"],
    )? != "plan";
    let (bypass, sandbox) = (
        it.dangerously_skip_permissions.or(false),
        it.sandbox.or(true),
    );
    shell.needed_by(edits, "antigravity.mode: accept-edits")?;
    shell.needed_by(bypass, "antigravity.dangerously_skip_permissions")?;
    ensure!(
        sandbox || !bypass,
        "`adapters.antigravity.dangerously_skip_permissions` needs `sandbox: true`"
    );
    if !sandbox {
        tracing::warn!(
            "`adapters.antigravity.sandbox: false` is not followed: its sandbox stays on"
        );
    }
    let args = it.agent.0.map(|agent| ["--agent".into(), agent]);
    let mut table = adapter(
        it.enabled,
        access(edits, bypass),
        it.binary,
        it.model,
        args,
        it.environment,
    )?;
    // The program reports its own limit's end as a success, so the limit is kept here instead.
    let limit = Some(it.print_timeout.or(MINUTE * 5)).filter(|limit| !limit.is_zero());
    table["timeout"] = json!(Span(limit.map_or(longest, |limit| limit.min(longest))));
    Ok(table)
}

fn claude(it: Claude, shell: Shell) -> anyhow::Result<Json> {
    let modes = [
        "plan",
        "default",
        "manual",
        "dontAsk",
        "acceptEdits",
        "auto",
        "bypassPermissions",
    ];
    let mode = choice(
        "adapters.claude.permission_mode",
        it.permission_mode,
        &modes,
    )?;
    let (skips, bypass) = (
        it.dangerously_skip_permissions.or(false),
        mode == "bypassPermissions",
    );
    shell.needed_by(skips, "claude.dangerously_skip_permissions")?;
    shell.needed_by(bypass, "claude.permission_mode: bypassPermissions")?;
    let edits = matches!(mode, "acceptEdits" | "auto");
    if edits && !shell.0 {
        tracing::warn!(
            "claude only reads: `permission_mode: {mode}` needs `security.allow_shell: true`"
        );
    }
    let budget = it.max_budget_usd.0.filter(|budget| *budget > 0.0);
    let args = budget.map(|budget| ["--max-budget-usd".into(), budget.to_string()]);
    adapter(
        it.enabled,
        access(edits && shell.0, skips || bypass),
        it.binary,
        it.model,
        args,
        it.environment,
    )
}

fn codex(it: Codex, shell: Shell) -> anyhow::Result<Json> {
    let sandbox = choice(
        "adapters.codex.sandbox_mode",
        it.sandbox_mode,
        &["read-only", "workspace-write", "danger-full-access"],
    )?;
    // Checked but not passed on: `codex exec` has nobody to ask.
    let policy = choice(
        "adapters.codex.approval_policy",
        it.approval_policy,
        &["on-request", "untrusted", "never"],
    )?;
    let (full_auto, full_access) = (it.full_auto.or(false), sandbox == "danger-full-access");
    shell.needed_by(
        sandbox != "read-only",
        &format!("codex.sandbox_mode: {sandbox}"),
    )?;
    shell.needed_by(policy == "never", "codex.approval_policy: never")?;
    shell.needed_by(full_auto, "codex.full_auto")?;
    if full_access {
        tracing::warn!(
            "`danger-full-access` is narrowed: codex keeps its `workspace-write` sandbox"
        );
    }
    adapter(
        it.enabled,
        access(full_auto || sandbox != "read-only", full_access),
        it.binary,
        it.model,
        None,
        it.environment,
    )
}

fn access(writes: bool, runs_commands: bool) -> Access {
    match (writes, runs_commands) {
        (_, true) => Access::Shell,
        (true, false) => Access::Write,
        (false, false) => Access::ReadOnly,
    }
}

fn adapter(
    enabled: Value<bool>,
    access: Access,
    binary: Value<String>,
    model: Value<String>,
    args: Option<[String; 2]>,
    environment: Environment,
) -> anyhow::Result<Json> {
    let env: Object = environment
        .into_iter()
        .map(|(name, value)| (name, value.or("").into()))
        .collect();
    let binary = binary.0.as_deref().map(program).transpose()?;
    let mut settings: Object =
        json!({"binary": binary, "model": model.0, "args": args, "env": env}).into_field();
    settings.retain(|_, value| !value.is_null());
    Ok(json!({"enabled": enabled.or(true), "access": access.name(), "settings": settings}))
}

/// One of `choices`, of which the first is the default.
fn choice(
    key: &str,
    given: Value<String>,
    choices: &[&'static str],
) -> anyhow::Result<&'static str> {
    let given = given.or(choices[0]);
    match choices.iter().find(|choice| **choice == given) {
        Some(choice) => Ok(choice),
        None => bail!(
            "`{key}` cannot be `{given}`; {}",
            suggest(&given, choices.iter().copied())
        ),
    }
}

//! Makes a stdio MCP server into a tools plugin, for a folder whose manifest says `protocol = "mcp"`.

mod tools;

use std::ffi::OsString;
use std::process::Stdio;
use std::sync::{Arc, Mutex, PoisonError};

use pontoon_plugin_api::HostHandle;
use pontoon_plugin_api::prelude::*;
use rmcp::service::NotificationContext;
use rmcp::{ClientHandler, RoleClient, ServiceExt};

/// Starts the server. Returns the plugin, and a future that ends, saying why, when the server does.
pub async fn start(
    name: &str,
    command: &[OsString],
) -> Result<(Plugin, impl Future<Output = Error> + use<>)> {
    let (program, arguments) = command
        .split_first()
        .ok_or_else(|| Error::invalid("no command was given"))?;
    let mut child = tokio::process::Command::new(program)
        .args(arguments)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .kill_on_drop(true)
        .spawn()
        .map_err(|error| {
            Error::unavailable(format!(
                "`{}` cannot be started: {error}",
                program.display()
            ))
            .hint("install it, or correct `command`")
        })?;
    let pipes = child
        .stdout
        .take()
        .zip(child.stdin.take())
        .ok_or_else(|| Error::failed("no pipes"))?;
    let listener = Listener::default();
    let service = listener.clone().serve(pipes).await;
    let service =
        service.map_err(|error| Error::unavailable(format!("it does not speak MCP: {error}")))?;

    let server = Arc::new(tools::Server::new(service.peer().clone()));
    let watched = server.clone();
    // The name is a folder's, and a plugin's allows less.
    let name = &name.replace(|c: char| !c.is_alphanumeric() && c != '_', "-");
    let plugin = Plugin::new(name, &server.version())
        .description("An MCP server")
        .adapter(AdapterType::new(
            name,
            move |_: NoSettings, setup: Setup| {
                // Every instance's notice has the same effect, so the latest handle will do.
                *listener.0.lock().unwrap_or_else(PoisonError::into_inner) = setup.host;
                std::future::ready(Ok(Adapter::new().tools(server.clone())))
            },
        ));
    let ended = async move {
        tokio::select! {
            biased;
            Ok(status) = child.wait() => Error::unavailable(format!("the MCP server ended ({status})")),
            () = watched.hung() => Error::unavailable("the MCP server stopped answering"),
            _ = service.waiting() => Error::unavailable("the MCP server closed its output"),
        }
    };
    Ok((plugin, ended))
}

#[derive(Clone, Default)]
struct Listener(Arc<Mutex<HostHandle>>);

impl ClientHandler for Listener {
    async fn on_tool_list_changed(&self, _: NotificationContext<RoleClient>) {
        self.0
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .tools_changed();
    }
}

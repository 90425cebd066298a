//! Every method between the host and an adapter, declared once.
//!
//! From a row here follow the method's type, which the host dispatches; both ends of the pipe; its
//! line in the protocol reference; and, for an operation that a source declares, its check.

use std::convert::identity;

use futures_util::future::BoxFuture;
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use serde_json::value::RawValue;

use super::peer::{Incoming, PendingResult};
use super::proxy::{Listener, Proxy, serve_callback, unless_unsupported};
use super::serve::{RemoteEmbedding, RemoteHost, Server};
pub use super::wire::Nothing;
use super::wire::{Background, Callback, Invoke, unknown_method};
use crate::prelude::*;
use crate::{Embedding, Host};

/// One of an adapter's methods, as a type.
pub trait Method: 'static {
    /// Its name on the wire.
    const NAME: &'static str;
    /// What it takes.
    type Input: DeserializeOwned + Clone + Default + Send + Sync + 'static;
    /// What it gives.
    type Output: Serialize + Send + 'static;

    /// Calls the adapter's trait method directly. An adapter of another kind is `unsupported`.
    fn call<'a>(
        adapter: &'a Adapter,
        cx: &'a Context,
        input: Self::Input,
    ) -> BoxFuture<'a, Result<Self::Output>>;
}

/// A method as the protocol reference describes it.
#[derive(Serialize)]
pub struct Signature {
    from: &'static str,
    params: Schema,
    input: Schema,
    result: Schema,
}

impl Signature {
    fn of<P: JsonSchema, I: JsonSchema, O: JsonSchema>(
        from: &'static str,
        generator: &mut SchemaGenerator,
    ) -> Self {
        Self {
            from,
            params: generator.subschema_for::<P>(),
            input: generator.subschema_for::<I>(),
            result: generator.subschema_for::<O>(),
        }
    }
}

declare_methods! {
    // A method with no result does nothing by default, so a plugin may lack it.
    adapters {
        source: Source -> SourceInfo {
            "source/search" Search = search(query: Query) -> Found;
            "source/describe" Describe = describe() -> Description;
            "source/read" ReadPage = read(page: Read) -> Page;
            "source/graph" ReadGraph = graph(query: GraphQuery) -> Graph;
            "source/neighbors" Neighbors = neighbors(query: NeighborQuery) -> Neighborhood;
            "source/refs" Refs = refs() -> Vec<Reference>;
            "source/probe" ProbeSource = probe();
        }
        runtime: Runtime -> RuntimeInfo {
            "runtime/complete" Complete = complete(request: Completion) -> Reply;
            "runtime/embed" EmbedTexts = embed(request: Embed) -> Embedded;
            "runtime/probe" ProbeRuntime = probe();
        }
        agent: Agent -> AgentInfo {
            "agent/run" RunAgent = run(task: Task) -> Outcome;
            "agent/probe" ProbeAgent = probe();
        }
        tools: Tools {
            "tools/list" ListTools = list() -> Toolset;
            "tools/call" CallTool = call(call: ToolCall) -> ToolOutput;
            "tools/resources" ListResources = resources(query: ResourceQuery) -> ResourceList;
            "tools/read_resource" ReadResource = read_resource(resource: Resource) -> Resource;
            "tools/end_run" EndRun = end_run();
        }
    }
    // Methods of both `Host` and `Context`.
    callbacks {
        "host/complete" complete(request: Completion) -> Reply;
        "host/runtime_info" runtime_info() -> RuntimeInfo;
        "host/list_tools" list_tools() -> Vec<Tool>;
        "host/call_tool" call_tool(call: ToolCall) -> ToolOutput;
        "host/search" search(search: SourceSearch) -> SourceResults;
        "host/embed_for_caller" embed(request: Embed) -> Embedded;
    }
    // Methods of both `Embedding` and `HostHandle`.
    background {
        "host/embedders" embedders() -> Vec<Embedder>;
        "host/embed" embed(request: Embed) -> Embedded;
    }
}

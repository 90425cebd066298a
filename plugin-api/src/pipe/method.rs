//! Every method between the host and an adapter, declared once.
//!
//! From a row here follow both ends of the pipe, and its line in the protocol reference. An adapter's
//! method also gets a type, which the host dispatches, and a check. A callback gets the method that
//! adapters call, and the one that hosts implement.

use std::any::Any;
use std::convert::identity;

use futures_util::future::BoxFuture;
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use serde_json::value::RawValue;

use super::deferred::Deferred;
use super::peer::{Incoming, PendingResult};
use super::proxy::{Listener, Proxy, serve_callback, unless_unsupported};
use super::serve::{RemoteEmbedding, RemoteHost, Server};
pub use super::wire::Nothing;
use super::wire::{Background, Callback, Invoke, unknown_method};
use crate::HostHandle;
use crate::prelude::*;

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
            "runtime/describe" DescribeRuntime = describe() -> RuntimeInfo;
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
            "tools/subscribe" Subscribe = subscribe(resource: Resource);
            "tools/unsubscribe" Unsubscribe = unsubscribe(resource: Resource);
            "tools/get_prompt" GetPrompt = get_prompt(call: PromptCall) -> PromptOutput;
            "tools/suggest" Suggest = suggest(query: SuggestionQuery) -> Suggestions;
            "tools/end_run" EndRun = end_run();
            "tools/end_client" EndClient = end_client();
            "tools/login" Login = login() -> String;
            "tools/probe" ProbeTools = probe();
        }
    }
    // Methods of both `Context` and `Host`. After `=` is the answer of a `Host` that lacks one.
    callbacks {
        /// Asks a model, through the router. Its text is streamed to this context's listener; use
        /// [`Context::quiet`] to keep it back.
        "host/complete" complete(request: Completion) -> Reply
            = Err(Error::unavailable("no runtime is set up"));
        /// Says what holds for any runtime that the router could pick: the smallest context size, and
        /// every capability that one of them has. Fails as `unavailable` when there is none.
        "host/runtime_info" runtime_info() -> RuntimeInfo = Ok(RuntimeInfo::new());
        /// Lists the tools that this caller may use.
        "host/list_tools" list_tools() -> Vec<Tool> = Ok(Vec::new());
        /// Calls one of them.
        "host/call_tool" call_tool(call: ToolCall) -> ToolOutput
            = Err(Error::not_found(format!("there is no tool `{}`", call.name)));
        /// Searches the sources that this caller may use, except the adapter's own. It fails only if
        /// all of them do.
        "host/search" search(search: SourceSearch) -> SourceResults = Ok(SourceResults::default());
        /// Embeds on this caller's behalf. [`HostHandle::embed`] is for work outside any call.
        "host/embed_for_caller" embed(request: Embed) -> Embedded
            = Err(Error::unavailable("no embedder is set up"));
        /// Asks the MCP client whose request this is, and no other, for input, its roots or its
        /// model's reply. Returns the result as MCP defines it. Fails as `unsupported` if the client
        /// lacks that capability, or there is none.
        "host/ask_client" ask_client(request: ClientMessage) -> Object
            = Err(Error::unsupported("this call has no client that could be asked"));
        /// Sends that client a notification, such as a line for its log. Does nothing without one.
        "host/tell_client" tell_client(notification: ClientMessage) -> () = Ok(());
    }
    // Methods of both `HostHandle` and `Embedding`. After `=` is the answer when there is no host.
    background {
        /// The embedders that are set up now, the highest weight first. Their health does not
        /// change the list. While the host starts, it is empty.
        "host/embedders" embedders() -> Vec<Embedder> = Ok(Vec::new());
        /// Embeds through the router, which fails over only among the embedders of the request's model.
        /// Dropping the future cancels it.
        "host/embed" embed(request: Embed) -> Embedded
            = Err(Error::unavailable("no embedder is set up"));
    }
}

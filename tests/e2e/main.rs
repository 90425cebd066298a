//! Pontoon as its users meet it. One binary holds every suite, so that they link once.

#![allow(clippy::unwrap_used, reason = "a panic is how a test fails")]

mod a2a;
mod agentbridge;
mod agents;
mod ambient_keys;
mod answers;
mod ask;
mod bridge;
mod browser;
mod chat;
mod compatibility;
mod conformance;
mod console;
mod curators;
mod dispatch;
mod documents;
mod examples;
mod faults;
mod ferry;
#[cfg(target_os = "linux")]
mod guides;
mod install;
mod lifetime;
mod llmwiki_serve;
mod mcp_client;
mod mcp_servers;
mod meaning;
mod models;
mod openai;
mod operations;
mod output;
mod platform;
mod plugins;
mod real_agents;
mod real_model;
mod released;
mod replicas;
mod routing;
#[cfg(target_os = "linux")]
mod sandbox;
mod scaffolds;
mod sdks;
mod settings;
mod source_protocol;
mod store;
mod teams;
mod wiki;

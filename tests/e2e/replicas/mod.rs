//! Hosts that share PostgreSQL. What also holds on SQLite is in the suite `store`.

mod connecting;
mod failures;
mod saved;

const SUITE: &str = "replicas";

//! Other tools' flags, variables and files, translated into Pontoon's settings.

pub mod bridge;

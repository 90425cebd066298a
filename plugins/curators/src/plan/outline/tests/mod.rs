mod format;
mod properties;
mod rules;

use super::fuzz::translated;

const ENGLISH: &str = include_str!("../../../../tests/plans/english.md");
const CHINESE: &str = include_str!("../../../../tests/plans/chinese.md");

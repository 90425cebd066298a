//! What must hold for any output of a program. `tests/fuzz/run.py` and the property tests try it.

use std::process::ExitStatus;

use pontoon_plugin_api::Result;

use super::{ALL, Cli};
use crate::stream::Reader;
use crate::transcript::Transcript;

/// Reads as the runner does, from a program that then exits with 0.
pub(super) fn read_all(cli: &Cli, resumed: &str, output: &str) -> (Transcript, Result<()>) {
    let (mut reader, mut transcript) = (Reader::new(cli, resumed), Transcript::default());
    for line in output.split_inclusive('\n') {
        if transcript.end.is_none() {
            reader.read(line, &mut transcript);
        }
    }
    let ended = reader.conclude(Some(ExitStatus::default()), "", &mut transcript);
    (transcript, ended)
}

/// No program's reader panics on it, or gives a cost that cannot be added up.
pub fn fuzz_stream(output: &str) {
    for cli in ALL {
        let (transcript, _) = read_all(cli, "", output);
        assert!(transcript.usage.cost_usd.is_none_or(f64::is_finite));
    }
}

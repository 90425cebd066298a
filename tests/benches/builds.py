"""How long Pontoon takes to build from an empty target folder."""

import os
import subprocess
import tempfile
import time

from bench import ROOT, Bench

BUILDS = [
    ("`cargo install`", ["--release"], 11),
    ("The README's first command", [], 5.5),
]
# The targets were set for a smaller program, which may have grown by this much.
ALLOWANCE = 1.2


def builds(bench: Bench) -> None:
    """The two builds that a new user waits for, once each."""
    subprocess.run(["cargo", "fetch", "-q", "--locked"], cwd=ROOT, check=True)
    for figure, flags, minutes in BUILDS:
        with tempfile.TemporaryDirectory() as target:
            command = ["cargo", "build", "-q", "--locked", "-p", "pontoon", *flags]
            start = time.perf_counter()
            env = {**os.environ, "CARGO_TARGET_DIR": target}
            subprocess.run(command, cwd=ROOT, env=env, check=True)
            taken, most = (time.perf_counter() - start) / 60, minutes * ALLOWANCE
        bench.row(figure, f"{taken:.1f} min", "", "", f"{most:.1f} min", taken <= most)

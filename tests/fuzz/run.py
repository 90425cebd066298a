#!/usr/bin/env python3
"""Fuzzes Pontoon's own parsers with libFuzzer. It needs Linux and a C++ compiler.

What it has learnt stays in target/fuzz, with a log and the failing inputs of each target.
Exit status: 0 nothing failed, 1 an input did.
"""

import argparse
import os
import re
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
TARGET = ROOT / os.environ.get("CARGO_TARGET_DIR", "target")
PROGRAM = TARGET / "release/fuzz"
# Each target's longest input, and the files that it starts from besides those in seeds.txt.
TARGETS = {
    "citations": (600, []),
    "frames": (4096, []),
    "frontmatter": (400, []),
    "links": (1024, ["examples/wiki/**/*.md"]),
    "pdf": (20000, ["plugins/documents/tests/files/*.pdf"]),
    "plans": (1500, ["plugins/curators/tests/plans/*.md"]),
    "streams": (4096, ["plugins/cli-agents/src/clis/streams/*"]),
}
MOST_FAILURES = 8


def build() -> None:
    # Naming the binary's package too gives the dependencies the features of a release build.
    packages = ["-p", "pontoon", "-p", "pontoon-fuzz", "--features", "pontoon-fuzz/libfuzzer"]
    env = {**os.environ, "RUSTC_WORKSPACE_WRAPPER": str(HERE / "instrument")}
    command = ["cargo", "build", "--release", "--locked", *packages, "--bin", "fuzz"]
    subprocess.run(command, cwd=ROOT, env=env, check=True)


def plant(name: str, corpus: Path) -> None:
    corpus.mkdir(parents=True, exist_ok=True)
    for file in (file for pattern in TARGETS[name][1] for file in ROOT.glob(pattern)):
        shutil.copy(file, corpus)
    parts = re.split(r"^=== (\w+)\n", (HERE / "seeds.txt").read_text(), flags=re.MULTILINE)
    for number, (owner, seed) in enumerate(zip(parts[1::2], parts[2::2])):
        if owner == name:
            (corpus / f"seed-{number}").write_text(seed)


def fuzz(name: str, seconds: int) -> bool:
    """Goes on after a failure. The time is the processor's, so a busy machine tries no less."""
    folder = TARGET / "fuzz" / name
    plant(name, folder / "corpus")
    failed, log = folder / "failed", folder / "log"
    failed.mkdir(exist_ok=True)
    env = {"FUZZ_TARGET": name, "RAYON_NUM_THREADS": "1", "TMPDIR": "/dev/shm"}
    options = [f"-max_len={TARGETS[name][0]}", "-timeout=60", "-use_value_profile=1"]

    def fails(file: Path) -> bool:
        return subprocess.run([PROGRAM, *options, file], env=env, capture_output=True).returncode

    for file in failed.iterdir():
        if not fails(file):
            file.rename(folder / "corpus" / file.name)
    spent = 0.0
    with log.open("w") as output:
        while spent < seconds - 1 and len(list(failed.iterdir())) < MOST_FAILURES:
            limit = f'ulimit -t {round(seconds - spent)}; exec "$@"'
            command = [PROGRAM, *options, f"-artifact_prefix={failed}/", folder / "corpus"]
            child = subprocess.Popen(
                ["/bin/sh", "-c", limit, "sh", *command], env=env, stderr=output
            )
            used = os.wait4(child.pid, 0)[2]
            spent += max(used.ru_utime + used.ru_stime, 1)
    runs = re.split(r"^INFO: Seed", log.read_text(errors="replace"), flags=re.MULTILINE)
    counts = [re.findall(r"^#(\d+).*cov: (\d+)", run, flags=re.MULTILINE) for run in runs]
    inputs = sum(int(it[-1][0]) for it in counts if it)
    edges = max((int(it[-1][1]) for it in counts if it), default=0)
    failures = [file for file in failed.iterdir() if fails(file)]
    print(f"{name}: {spent:.0f} s, {inputs:,} inputs, {edges:,} edges, {len(failures)} failed")
    for file in failures:
        print(f"  FUZZ_TARGET={name} {PROGRAM} {file}")
    return inputs > 0 and not failures


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("targets", nargs="*", metavar="TARGET", help=", ".join(TARGETS))
    parser.add_argument("--seconds", type=int, default=600, help="for each target (default: 600)")
    parser.add_argument("--built", action="store_true", help="use the program as it is")
    args = parser.parse_args()
    for name in set(args.targets) - set(TARGETS):
        parser.error(f"there is no target `{name}`; choose from {', '.join(TARGETS)}")
    if not args.built:
        build()
    with ThreadPoolExecutor(len(TARGETS)) as pool:
        passed = list(pool.map(lambda name: fuzz(name, args.seconds), args.targets or TARGETS))
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())

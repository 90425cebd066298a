#!/usr/bin/env python3
"""Measures every figure in docs/performance.md, beside the tools that Pontoon can replace.

The wikis, the judged queries and the measuring programs come from ../shared. Linux only.
Exit status: 0 every target is met, 1 one is missed, 2 the benchmark could not run.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import answers
import bridge
import builds
import chart
import documents
import gateways
import large
import meaning
import servers
import wikis
from bench import ARCHIVES, RETRIEVAL_SCORE, ROOT, TARGET, WIKI_BENCH, Bench, Failure, build, output


def calls(_):
    """A call to a plugin in each form, beside a bare echo. It prints a table of its own."""
    print(flush=True)
    subprocess.run([build("release", "echo-fixture", "bench-calls", "--lib")], check=True)


def starts(_):
    """What its sandbox adds to a plugin's start. It prints a table of its own."""
    print(flush=True)
    subprocess.run([build("release", "echo-fixture", "bench-calls", "--lib"), "starts"], check=True)


ALL = (
    bridge.bridge,
    gateways.gateways,
    *wikis.PARTS,
    *large.PARTS,
    *answers.PARTS,
    *meaning.PARTS,
    documents.documents,
    servers.mcp,
    calls,
    starts,
    builds.builds,
)
PARTS = {part.__name__: part for part in ALL}


def arguments():
    parser = argparse.ArgumentParser(
        description=__doc__,
        epilog="parts:\n" + "\n".join(f"  {name:10}{it.__doc__}" for name, it in PARTS.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("parts", nargs="*", metavar="PART", help="what to run (default: all)")
    parser.add_argument("--pontoon", type=Path, help="measure this program instead of building one")
    parser.add_argument("--rounds", type=int, default=5, help="runs for each median (default: 5)")
    parser.add_argument("--alone", action="store_true", help="leave the peer out of `ranking`")
    parser.add_argument("--sample", type=int, help="try only so many `titles`, evenly spaced")
    parser.add_argument("--chart", type=Path, metavar="SVG", help="also draw the ratios")
    args = parser.parse_args()
    args.parts = args.parts or list(PARTS)
    for name in set(args.parts) - set(PARTS):
        parser.error(f"there is no part `{name}`; choose from {', '.join(PARTS)}")
    if args.rounds < 1 or (args.sample is not None and args.sample < 1):
        parser.error("--rounds and --sample must be at least 1")
    return args


def prepare(args):
    for path in (*ARCHIVES.values(), WIKI_BENCH, RETRIEVAL_SCORE, bridge.BRIDGE_BENCH):
        if not path.exists():
            raise Failure(f"there is no {path}; this needs ../shared beside the repository")
    if {"command", "edits", "queries"} & set(args.parts) and not shutil.which("rg"):
        raise Failure("`command`, `edits` and `queries` need rg; install ripgrep")
    if "serve" in args.parts or ("ranking" in args.parts and not args.alone):
        output(["tests/peers/install", "tests/peers/llmwiki-serve"], cwd=ROOT)
    if "bridge" in args.parts:
        if not (shutil.which("nginx") and shutil.which("wrk")):
            raise Failure("`bridge` needs nginx and wrk; install both")
        output(["tests/peers/install", "tests/peers/llmwiki-agent-bridge"], cwd=ROOT)
    if "embed" in args.parts:
        output(["tests/peers/install", "tests/peers/transformers"], cwd=ROOT)
    if set(args.parts) <= {"keywords", "calls", "starts", "builds"}:
        return
    if args.pontoon is None:
        cargo = ["cargo", "build", "--profile=archive", "--locked", "--package", "pontoon"]
        subprocess.run(cargo, cwd=ROOT, check=True)
        if {"embed", "hybrid", "semantic"} & set(args.parts):
            subprocess.run([*cargo[:-1], "pontoon-embeddings"], cwd=ROOT, check=True)
    args.pontoon = (args.pontoon or TARGET / "archive/pontoon").resolve(strict=True)


def main():
    args = arguments()
    try:
        prepare(args)
        with tempfile.TemporaryDirectory() as scratch:
            bench = Bench(args, Path(scratch))
            print("| Figure | Pontoon | Beside it | Ratio | Target |\n|---|---|---|---|---|")
            for name in args.parts:
                PARTS[name](bench)
    except (Failure, OSError, subprocess.SubprocessError) as error:
        print(f"The benchmark could not run: {error}", file=sys.stderr)
        return 2
    if args.chart:
        args.chart.write_text(chart.draw(bench.rows))
    cores, loads = len(os.sched_getaffinity(0)), bench.loads or [os.getloadavg()[0]]
    print(f"\nOn {cores} cores, at a load average of {min(loads):.1f}–{max(loads):.1f}.")
    for figure in bench.missed:
        print(f"Missed: {figure}", file=sys.stderr)
    return 1 if bench.missed else 0


if __name__ == "__main__":
    sys.exit(main())

"""What the benchmarks share: where things are, running programs, and the table."""

import contextlib
import json
import os
import shlex
import socket
import statistics
import subprocess
import tarfile
import tempfile
import time
from collections.abc import Iterable, Sequence
from pathlib import Path
from threading import Timer

ROOT = Path(__file__).resolve().parents[2]
SHARED = ROOT.parent / "shared"
TARGET = ROOT / os.environ.get("CARGO_TARGET_DIR", "target")
PEER = TARGET / "peers/llmwiki-serve/bin/llmwiki-serve"
PEER_FLAGS = ["--io-log", "off", "--refresh-interval-seconds", "3600"]
PLAIN = {"PATH": "/usr/bin:/bin", "PONTOON_AGENTS__DISCOVER": "false"}
SMALL, LARGE = "rustacean", "robotics-notebooks"
ARCHIVES = {
    SMALL: SHARED / f"wikis/{SMALL}.tar.gz",
    LARGE: SHARED / f"wikis/{LARGE}.tar.gz",
    "scifact": SHARED / "retrieval/scifact.tar.gz",
    "xquad": SHARED / "retrieval/xquad.tar.gz",
}
WIKI_BENCH, RETRIEVAL_SCORE = SHARED / "checks/wiki-bench", SHARED / "checks/retrieval-score"
# Seconds after which a program counts as stuck.
PATIENCE = 900


class Failure(Exception):
    pass


def short(number):
    """Three significant digits, with no exponent."""
    return f"{number:.3g}" if number < 100 else f"{number:,.0f}"


def spread(values: Iterable[float], unit: str = "") -> str:
    """The median, and the range."""
    values = sorted(values)
    return f"{short(statistics.median(values))}{unit} ({short(values[0])}–{short(values[-1])})"


def build(profile: str, package: str, program: str, *targets: str) -> Path:
    """Naming the binary's package too gives the dependencies the features that they have there."""
    packages = ["-p", "pontoon", "-p", package, "--bin", program, *targets]
    command = ["cargo", "build", "-q", "--locked", f"--profile={profile}", *packages]
    subprocess.run(command, cwd=ROOT, check=True)
    return TARGET / profile / program


def output(command, **options):
    command = list(map(str, command))
    done = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE, **options)
    if done.returncode:
        raise Failure(f"`{shlex.join(command)}` exited with {done.returncode}: {done.stderr}")
    return done.stdout


@contextlib.contextmanager
def running(command, **options):
    with subprocess.Popen(list(map(str, command)), **options) as child:
        watchdog = Timer(PATIENCE, child.kill)
        watchdog.start()
        try:
            yield child
        finally:
            watchdog.cancel()
            child.kill()


def by_figure(runs: Sequence[dict[str, float]]) -> dict[str, list[float]]:
    return {key: [run[key] for run in runs] for key in runs[0]}


def judge(judged, url, *mode):
    """The figures of retrieval-score."""
    lines = output([RETRIEVAL_SCORE, judged, url, *mode]).splitlines()
    return {name: float(figure) for name, figure in (line.rsplit(None, 1) for line in lines)}


class Bench:
    """The programs, a scratch folder, and the table so far."""

    def __init__(self, args, scratch):
        self.args, self.scratch = args, scratch
        self.missed, self.loads, self.rows = [], [], []

    def unpacked(self, name):
        if not (self.scratch / name).exists():
            with tarfile.open(ARCHIVES[name]) as archive:
                archive.extraction_filter = getattr(tarfile, "data_filter", None)
                archive.extractall(self.scratch)
        return self.scratch / name

    def wiki(self, name):
        return self.unpacked(name) / "wiki"

    def environment(self):
        """One with a new home, and so with no settings and no cache."""
        return {**PLAIN, "HOME": tempfile.mkdtemp(dir=self.scratch)}

    def server(self, peer, wiki, port):
        """A command that serves `wiki`, and the path under which it does."""
        if peer:
            return [PEER, "serve", wiki, "--port", port, *PEER_FLAGS], ""
        serve = [self.args.pontoon, "serve", "--wiki", f"bench={wiki}", "--port", port]
        return serve, "/sources/bench"

    @contextlib.contextmanager
    def serving(self, peer, wiki, env, before=()):
        """Runs that command, and gives the wiki's URL once the port is open.

        Pontoon opens the wikis in `before` ahead of it.
        """
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            address = probe.getsockname()
        serve, prefix = self.server(peer, wiki, address[1])
        serve[2:2] = [word for at, it in enumerate(before) for word in ("--wiki", f"a{at}={it}")]
        with running(serve, env=env, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as child:
            while True:
                if child.poll() is not None:
                    raise Failure(f"{serve[0]} exited with {child.returncode} before it served")
                with contextlib.suppress(ConnectionError), socket.create_connection(address):
                    break
                time.sleep(0.05)
            yield f"http://127.0.0.1:{address[1]}{prefix}"

    def cold_starts(self, *cases):
        """For each (peer, wiki), every round's figures from wiki-bench. The cases take turns."""

        def once(peer, wiki):
            command, prefix = self.server(peer, "{wiki}", "{port}")
            command = ["env", *map("=".join, PLAIN.items()), *map(str, command)]
            printed = output([WIKI_BENCH, wiki, shlex.join(command), "--prefix", prefix])
            self.loads.append(os.getloadavg()[0])
            # What never happened took for ever.
            return {k: float("inf") if v is None else v for k, v in json.loads(printed).items()}

        rounds = [[once(*case) for case in cases] for _ in range(self.args.rounds)]
        return [by_figure(runs) for runs in zip(*rounds)]

    def versus(
        self, figure: str, own: Sequence[float], peer: Sequence[float], unit: str, least: float
    ) -> None:
        """A row for two programs that ran in turn. A figure with no unit is a rate."""
        ratios = [b / a if unit else a / b for a, b in zip(own, peer)]
        times = "× less" if unit else "× more"
        cells = (f"{short(statistics.median(it))} {unit}".strip() for it in (own, peer))
        is_met = statistics.median(ratios) >= least
        self.row(figure, *cells, spread(ratios, times), f"{least}{times}", is_met)

    def within(
        self, figure: str, own: Sequence[float], base: Sequence[float], unit: str, most: float
    ) -> None:
        """A row for a cost that may be so many times another."""
        ratios = [a / b if unit else b / a for a, b in zip(own, base)]
        cells = (f"{short(statistics.median(it))} {unit}".strip() for it in (own, base))
        is_met = statistics.median(ratios) <= most
        self.row(figure, *cells, spread(ratios, "× the cost"), f"{most}×", is_met)

    def row(self, figure, own, beside, ratio, target, met):
        self.loads.append(os.getloadavg()[0])
        self.missed += [] if met else [figure]
        cells = [figure, own, beside, ratio, target if met else f"{target}: **missed**"]
        self.rows.append(f"| {' | '.join(cells)} |")
        print(self.rows[-1], flush=True)

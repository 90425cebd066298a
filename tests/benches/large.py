"""Ten copies of the larger wiki, beside one: what grows with the number of pages."""

import contextlib
import os
import shutil
import statistics
import subprocess
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from bench import LARGE, Bench, Failure, output, running, short, spread
from wikis import Session

NAME = "Ten copies"
CALLS = 20
QUERIES = {
    "two fields": {"where": {"type": "method", "status": "complete"}},
    "dates, sorted": {"where": {"updated": {"gte": "2026-06"}}, "sort": "-updated"},
    "an absent field, in a folder": {"where": {"arxiv": None}, "folder": "copy3", "tags": ["rl"]},
    "counts of tags": {"count_by": "tags"},
    "a misspelt field": {"where": {"stauts": "draft"}},
    "open tasks": {"open_tasks": True},
}


def copies(bench: Bench, count: int) -> Path:
    folder = bench.scratch / f"{count}-copies"
    for number in range(0 if folder.exists() else count):
        shutil.copytree(bench.wiki(LARGE), folder / f"copy{number}")
    return folder


def milliseconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return (time.perf_counter() - start) * 1000


@contextlib.contextmanager
def session_on(bench: Bench, wiki: Path, env: dict[str, str]) -> Iterator[Session]:
    mcp = [bench.args.pontoon, "mcp", "--write", "--wiki", wiki]
    with running(mcp, env=env, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as child:
        yield Session(child)


def call(session: Session, tool: str, arguments: dict[str, object]) -> None:
    [result] = session.request("tools/call", [{"name": tool, "arguments": arguments}])
    if result.get("isError"):
        raise Failure(f"{tool} failed for {arguments}: {result['content']}")


def scale(bench: Bench) -> None:
    """A cold start and a search, on ten copies of the larger wiki beside one."""
    ten, one = bench.cold_starts((False, copies(bench, 10)), (False, copies(bench, 1)))
    for figure, key, unit in [("first answer", "ready_s", "s"), ("peak memory", "peak_mb", "MB")]:
        bench.within(f"{NAME}: {figure}", ten[key], one[key], unit, 12)
    own, beside = (statistics.median(it["p50_ms"]) for it in (ten, one))
    cells = f"{short(own)} ms", f"{short(beside)} ms", "", "under 10 ms"
    bench.row(f"{NAME}: search p50", *cells, own < 10)


def pages(bench: Bench) -> None:
    """Finding, reading and editing a page in a server, and `validate`, on ten copies beside one."""
    wikis, env = [copies(bench, 10), copies(bench, 1)], bench.environment()
    with contextlib.ExitStack() as stack:
        sessions = [stack.enter_context(session_on(bench, wiki, env)) for wiki in wikis]
        listed = next(sessions[1].call("list_pages", [{}]))["pages"]
        # Each call is for another page. The first, which is not counted, builds the tables.
        count = 1 + bench.args.rounds * CALLS
        sample = [listed[at * len(listed) // count] for at in range(count)]
        tools = [
            ("`find_page`", "find_page", lambda it: {"topic": it["title"]}, 10),
            ("`read_page`", "read_page", lambda it: {"name": it["path"]}, 10),
            ("an append", "edit_page", lambda it: {"page": it["path"], "append": "Fog."}, 100),
        ]
        for figure, tool, arguments, limit in tools:
            ten, one = [], []
            for session, medians in zip(sessions, (ten, one)):
                times = [milliseconds(partial(call, session, tool, arguments(it))) for it in sample]
                medians += [statistics.median(times[at:][:CALLS]) for at in range(1, count, CALLS)]
            bench.within(f"{NAME}: {figure}", ten, one, "ms", 3)
            cells = spread(ten, " ms"), "", "", f"under {limit} ms"
            bench.row(f"{NAME}: {figure}, itself", *cells, statistics.median(ten) < limit)

    def megabytes() -> float:
        validate = [bench.args.pontoon, "wiki", "validate", "--wiki", wikis[0]]
        child = subprocess.Popen(validate, env=env, stdout=subprocess.DEVNULL)
        _, status, used = os.wait4(child.pid, 0)
        if os.waitstatus_to_exitcode(status) not in (0, 1):
            raise Failure("`pontoon wiki validate` could not run")
        return used.ru_maxrss / 1024

    peaks = [megabytes() for _ in range(bench.args.rounds)]
    cells = spread(peaks, " MB"), "", "", "305 MB"
    bench.row(f"{NAME}: peak memory of `validate`", *cells, statistics.median(peaks) <= 305)


def queries(bench: Bench) -> None:
    """`query_pages` in a server on ten copies of the larger wiki, beside `rg -l`."""
    wiki = copies(bench, 10)
    grep = [shutil.which("rg"), "-l", "^status: complete", wiki]
    beside = statistics.median(milliseconds(lambda: output(grep)) for _ in range(5))
    with session_on(bench, wiki, bench.environment()) as session:
        for name, query in QUERIES.items():
            ask = partial(call, session, "query_pages", query)
            times = [milliseconds(ask) for _ in range(22)][1:]
            own = statistics.median(times)
            cells = (
                spread(times, " ms"),
                f"`rg -l`: {short(beside)} ms",
                f"{beside / own:.0f}× less",
            )
            bench.row(f"{NAME}: a query for {name}", *cells, "under 50 ms", own < 50)


PARTS = (scale, pages, queries)

"""Real wikis, beside llmwiki-serve and ripgrep."""

import json
import shutil
import statistics
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Callable
from functools import partial

from bench import LARGE, ROOT, SMALL, Bench, Failure, judge, output, running, short


def serve(bench):
    """Cold start, search, memory and an edit, beside llmwiki-serve."""
    for name in (SMALL, LARGE):
        own, peer = bench.cold_starts((False, bench.wiki(name)), (True, bench.wiki(name)))
        for figure, key, unit, least in [
            ("search p50", "p50_ms", "ms", 50),
            ("first answer from cold", "ready_s", "s", 10),
            ("peak memory", "peak_mb", "MB", 2),
        ]:
            ratio = peer[key] / own[key]
            cells = f"{short(own[key])} {unit}", f"{short(peer[key])} {unit}", f"{ratio:.1f}× less"
            bench.row(f"{name}: {figure}", *cells, f"{least}× less", ratio >= least)
        cells = f"{own['found']:.0%}", f"{peer['found']:.0%}", "", "no fewer"
        bench.row(f"{name}: queries with a hit", *cells, own["found"] >= peer["found"])
        edit = f"{short(peer['edit_s'])} s" if peer["edit_s"] <= 10 else "refresh is off"
        cells = f"{short(own['edit_s'])} s", edit, "", "0.3 s"
        bench.row(f"{name}: an edit shows after", *cells, own["edit_s"] <= 0.3)


def command(bench):
    """A whole `pontoon wiki search` process with a warm cache, beside `rg -c`."""
    wiki = shutil.copytree(bench.wiki(LARGE), bench.scratch / "edited")
    env = bench.environment()
    search = [bench.args.pontoon, "wiki", "search", "--wiki", wiki]
    programs = [search, [shutil.which("rg"), "-c"]]

    def milliseconds(program, query):
        words = [*program, query] if program is search else [*program, query, wiki]
        start = time.perf_counter()
        # With a timeout, Python would poll for the exit and add its own delay.
        subprocess.run(words, env=env, capture_output=True, check=True)
        return (time.perf_counter() - start) * 1000

    output([*search, "robot"], env=env)
    queries = ["reinforcement learning", "sim2real", "强化学习", "humanoid", "力矩"]
    pairs = [[milliseconds(it, query) for it in programs] for query in queries * 8]
    own, grep = map(statistics.median, zip(*pairs))
    cells = f"{short(own)} ms", f"`rg -c`: {short(grep)} ms", f"{own / grep:.1f}×", "2×"
    bench.row(f"{LARGE}: `pontoon wiki search`, warm", *cells, own <= 2 * grep)

    page = wiki / json.loads(output([*search, "--json", "robot"], env=env))["results"][0]["path"]
    seen, edits = 0, [f"quokkaferry{number}" for number in range(10)]
    for word in edits:
        with page.open("a", encoding="utf-8") as file:
            file.write(f"\n{word}\n")
        found = subprocess.run([*search, "--json", word], env=env, capture_output=True, text=True)
        results = json.loads(found.stdout or "{}").get("results", [])
        seen += [wiki / hit["path"] for hit in results] == [page]
    cells = f"{seen} of {len(edits)}", "", "", "all"
    bench.row(f"{LARGE}: edits that the next process sees", *cells, seen == len(edits))


def scale(bench):
    """Ten copies of the larger wiki, beside one."""
    copies = bench.scratch / "copies"
    for number in range(10):
        shutil.copytree(bench.wiki(LARGE), copies / f"copy{number}")
    ten, one = bench.cold_starts((False, copies), (False, bench.wiki(LARGE)))
    shutil.rmtree(copies)
    name = f"Ten copies ({ten['pages']:,.0f} pages)"
    for figure, key, unit in [("first answer", "ready_s", "s"), ("peak memory", "peak_mb", "MB")]:
        ratio = ten[key] / one[key]
        cells = f"{short(ten[key])} {unit}", f"one copy: {short(one[key])} {unit}", f"{ratio:.1f}×"
        bench.row(f"{name}: {figure}", *cells, "12×", ratio <= 12)
    cells = f"{short(ten['p50_ms'])} ms", f"one copy: {short(one['p50_ms'])} ms", "", "under 10 ms"
    bench.row(f"{name}: search p50", *cells, ten["p50_ms"] < 10)


def ranking(bench):
    """nDCG@10 on SciFact with default settings, beside llmwiki-serve."""
    judged = bench.unpacked("scifact")

    def score(peer):
        with bench.serving(peer, judged / "pages", bench.environment()) as url:
            return judge(judged, url)["nDCG@10"]

    own, peer = score(False), "" if bench.args.alone else f"{score(True):.4f}"
    bench.row("SciFact: nDCG@10", f"{own:.4f}", peer, "", "0.70", own >= 0.70)


class Session:
    """An MCP client on a child's standard streams."""

    def __init__(self, child):
        self.child, self.sent = child, 0
        client = {"name": "bench", "version": "1"}
        hello = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client}
        self.request("initialize", [hello])
        self.send({"method": "notifications/initialized"})

    def send(self, message):
        self.child.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
        self.child.stdin.flush()

    def request(self, method, many):
        """Sends some requests at once, and gives their results in order."""
        ids = range(self.sent, self.sent + len(many))
        self.sent, results = ids.stop, {}
        for number, params in zip(ids, many):
            self.send({"id": number, "method": method, "params": params})
        while len(results) < len(many):
            line = self.child.stdout.readline()
            reply = json.loads(line) if line else {"error": "it exited"}
            if "error" in reply:
                raise Failure(f"{method} failed in `pontoon mcp`: {reply['error']}")
            if "result" in reply:
                results[reply["id"]] = reply["result"]
        return [results[number] for number in ids]

    def call(self, tool, many):
        """The data of each call, or None where the tool gave an error."""
        calls = [{"name": tool, "arguments": {**it, "format": "json"}} for it in many]
        for at in range(0, len(calls), 8):
            for result in self.request("tools/call", calls[at : at + 8]):
                failed = result.get("isError")
                yield None if failed else result["structuredContent"]["wikis"][0]["result"]


def titles(bench):
    """Whether `find_page` puts a page first for its own title."""
    for name in (SMALL, LARGE):
        wiki = bench.wiki(name)
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        mcp = [bench.args.pontoon, "mcp", "--wiki", wiki]
        with running(mcp, env=bench.environment(), **pipes) as child:
            session = Session(child)
            pages = next(session.call("list_pages", [{}]))["pages"]
            # The list leaves these two out.
            hubs = [{"name": it} for it in ("index.md", "log.md") if (wiki / it).exists()]
            pages += session.call("read_page", hubs)
            files = sum(1 for _ in wiki.rglob("*.md"))
            if len(pages) != files:
                raise Failure(f"{name} has {files} pages, but {len(pages)} are served")
            uses = Counter(page["title"] for page in pages)
            pages = [page for page in pages if uses[page["title"]] == 1]
            unique, count = len(pages), min(len(pages), bench.args.sample or len(pages))
            pages = [pages[at * unique // count] for at in range(count)]
            found = session.call("find_page", [{"topic": page["title"]} for page in pages])
            wrong = [
                a["path"] for a, b in zip(pages, found) if not b or b["page"]["path"] != a["path"]
            ]
        for path in wrong[:20]:
            print(f"{name}: {path} is not first for its title", file=sys.stderr)
        right = len(pages) - len(wrong)
        sampled = f" (sampled from {unique:,})" if count < unique else ""
        cells = f"{right:,} of {count:,}{sampled}", "", "", "99%"
        bench.row(f"{name}: first for its own title", *cells, right >= 0.99 * len(pages))


def edits(bench):
    """Whole `pontoon wiki metrics` and `rename-node` processes, with a warm cache."""
    env = bench.environment()

    def seconds(*words):
        start = time.perf_counter()
        subprocess.run(words, env=env, capture_output=True, check=True)
        return time.perf_counter() - start

    metrics = [bench.args.pontoon, "wiki", "metrics", "--json", "--wiki"]
    grep = [shutil.which("rg"), "-c", r"\[\[", bench.wiki(LARGE)]
    output([*metrics, bench.wiki(LARGE)], env=env)
    pairs = [(seconds(*metrics, bench.wiki(LARGE)), seconds(*grep)) for _ in range(20)]
    own, beside = (1000 * statistics.median(times) for times in zip(*pairs))
    cells = f"{short(own)} ms", f"`rg -c`: {short(beside)} ms", f"{own / beside:.1f}×", "8×"
    bench.row(f"{LARGE}: `pontoon wiki metrics`", *cells, own <= 8 * beside)

    wiki = shutil.copytree(bench.wiki(SMALL), bench.scratch / "renamed")
    hubs = json.loads(output([*metrics, wiki], env=env))["topology"]["hubs"]
    names, times = [max(hubs, key=lambda hub: hub["inDegree"])["slug"], "renamed-page"], []
    for _ in range(5):
        times.append(seconds(bench.args.pontoon, "wiki", "rename-node", *names, "--wiki", wiki))
        names.reverse()
    own = statistics.median(times)
    bench.row(f"{SMALL}: renaming its most linked page", f"{short(own)} s", "", "", "1 s", own < 1)


def renames(bench):
    """Renames the 50 most linked pages, checks every link, and undoes it all."""
    example = ["cargo", "run", "-q", "--release", "-p", "pontoon-wiki-core", "--example", "renames"]
    for name in (SMALL, LARGE):
        wiki = shutil.copytree(bench.wiki(name), bench.scratch / f"renames-{name}")
        # It exits 1 at the first link or byte that differs, which ends the benchmark.
        told = output([*example, wiki], cwd=ROOT).strip()
        bench.row(f"{name}: its 50 most linked pages", told, "", "", "no loss", True)


QUERIES = {
    "two fields": {"where": {"type": "method", "status": "complete"}},
    "dates, sorted": {"where": {"updated": {"gte": "2026-06"}}, "sort": "-updated"},
    "an absent field, in a folder": {"where": {"arxiv": None}, "folder": "copy3", "tags": ["rl"]},
    "counts of tags": {"count_by": "tags"},
    "a misspelt field": {"where": {"stauts": "draft"}},
    "open tasks": {"open_tasks": True},
}


def queries(bench: Bench) -> None:
    """`query_pages` in a server on ten copies of the larger wiki, beside `rg -l`."""
    copies = bench.scratch / "queried"
    for number in range(10):
        shutil.copytree(bench.wiki(LARGE), copies / f"copy{number}")

    def milliseconds(work: Callable[[], object]) -> float:
        start = time.perf_counter()
        work()
        return (time.perf_counter() - start) * 1000

    grep = [shutil.which("rg"), "-l", "^status: complete", copies]
    beside = statistics.median(milliseconds(lambda: output(grep)) for _ in range(5))
    mcp = [bench.args.pontoon, "mcp", "--wiki", copies]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with running(mcp, env=bench.environment(), **pipes) as child:
        session = Session(child)
        pages = next(session.call("query_pages", [{}]))["total"]
        for name, query in QUERIES.items():
            if next(session.call("query_pages", [query])) is None:
                raise Failure(f"the query for {name} failed")
            asked = {"name": "query_pages", "arguments": query}
            call = partial(session.request, "tools/call", [asked])
            own = statistics.median(milliseconds(call) for _ in range(21))
            cells = f"{short(own)} ms", f"`rg -l`: {short(beside)} ms", f"{beside / own:.0f}× less"
            bench.row(f"A query on {pages:,} pages: {name}", *cells, "under 50 ms", own < 50)
    shutil.rmtree(copies)


PARTS = (serve, command, scale, ranking, titles, edits, renames, queries)

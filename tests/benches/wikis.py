"""Real wikis, beside llmwiki-serve and ripgrep."""

import json
import shutil
import statistics
import subprocess
import sys
import time
from collections import Counter

from bench import LARGE, ROOT, SMALL, Failure, judge, output, running, short


def serve(bench):
    """Cold start, search, memory and an edit, beside llmwiki-serve."""
    for name in (SMALL, LARGE):
        own, peer = bench.cold_starts((False, bench.wiki(name)), (True, bench.wiki(name)))
        for figure, key, unit, least in [
            ("search p50", "p50_ms", "ms", 60),
            ("first answer from cold", "ready_s", "s", 10),
            ("peak memory", "peak_mb", "MB", 2),
        ]:
            bench.versus(f"{name}: {figure}", own[key], peer[key], unit, least)
        own, peer = ({key: statistics.median(it[key]) for key in it} for it in (own, peer))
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


PARTS = (serve, command, ranking, titles, edits, renames)

"""Search by meaning, with the `embeddings` plugin that lies beside the `pontoon` program."""

import json
import os
import shutil
import statistics
import subprocess
import time
import urllib.request
from pathlib import Path

from bench import LARGE, PATIENCE, TARGET, Failure, judge, output, running, short

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
NETWORK = ("SSL_CERT_FILE", "SSL_CERT_DIR", "HTTPS_PROXY", "https_proxy")
OPENER = urllib.request.build_opener(urllib.request.ProxyHandler({}))
PASSAGES = 1024
# As the wiki sends them.
BATCH = 64
# For each line of texts, prints the seconds that they took. It may sort them all by length.
PEER = """
import json, sys, time
from sentence_transformers import SentenceTransformer
model = SentenceTransformer(sys.argv[1], device="cpu")
for line in sys.stdin:
    texts, start = json.loads(line), time.perf_counter()
    model.encode(texts)
    print(time.perf_counter() - start, flush=True)
"""


def with_plugin(bench):
    """A new home whose only set-up is the plugin's file, and which has downloaded its model."""
    env = bench.environment() | {name: os.environ[name] for name in NETWORK if name in os.environ}
    plugins = Path(env["HOME"], ".config/pontoon/plugins")
    plugins.mkdir(parents=True, mode=0o700)
    shutil.copy(bench.args.pontoon.with_name("embeddings"), plugins)
    output([bench.args.pontoon, "wiki", "embed", "--wiki", plugins], env=env)
    return env


def ask(child, message):
    child.stdin.write(json.dumps(message) + "\n")
    child.stdin.flush()
    return json.loads(child.stdout.readline() or "null")


def embed(bench):
    """Passages embedded a second, beside sentence-transformers."""
    env = with_plugin(bench)
    model = str(Path(env["HOME"], ".cache/pontoon/embeddings", MODEL))
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    python = [TARGET / "peers/transformers/bin/python", "-c", PEER, model]
    with (
        running([bench.args.pontoon.with_name("embeddings")], env=env, **pipes) as plugin,
        running(python, env=env, stderr=subprocess.DEVNULL, **pipes) as peer,
    ):

        def request(method, **params):
            reply = ask(plugin, {"jsonrpc": "2.0", "id": 1, "method": method, "params": params})
            if not reply or "error" in reply:
                raise Failure(f"{method} failed in the plugin: {reply}")

        def own(texts):
            start = time.perf_counter()
            for at in range(0, len(texts), BATCH):
                batch = {"texts": texts[at : at + BATCH]}
                request("runtime/embed", instance=1, timeout_ms=PATIENCE * 1000, input=batch)
            return time.perf_counter() - start

        request("initialize", protocols=[1], frame_limit=1 << 24)
        request("adapter/open", instance=1, type="embeddings", settings={"model": model})
        pages = sorted((bench.unpacked("scifact") / "pages").iterdir())[:PASSAGES]
        abstracts = [page.read_text().split("---\n")[-1].strip() for page in pages]
        for name, texts in [
            ("abstracts", abstracts),
            ("their first 400 characters", [text[:400] for text in abstracts]),
        ]:
            own(texts[:BATCH])
            if ask(peer, texts[:BATCH]) is None:
                raise Failure("sentence-transformers did not start")
            rounds = [(own(texts), ask(peer, texts)) for _ in range(bench.args.rounds)]
            mine, theirs = (len(texts) / statistics.median(times) for times in zip(*rounds))
            cells = short(mine), short(theirs), f"{mine / theirs:.2f}× more", "1× more"
            bench.row(f"Embedded a second: {name}", *cells, mine >= theirs)

        claims = (bench.unpacked("scifact") / "queries.jsonl").read_text().splitlines()
        questions = [[json.loads(claim)["text"]] for claim in claims]
        times = [own(it) for it in questions], [ask(peer, it) for it in questions]
        mine, theirs = (1000 * statistics.median(it) for it in times)
        cells = f"{short(mine)} ms", f"{short(theirs)} ms", f"{theirs / mine:.1f}× less", "8 ms"
        bench.row("Embedding a question, p50", *cells, mine < 8)


def wait_until(url, is_over):
    """The seconds until a hybrid search's reply passes a test."""
    body = json.dumps({"query": "model", "mode": "hybrid"}).encode()
    start = time.perf_counter()
    while time.perf_counter() - start < PATIENCE:
        with OPENER.open(url + "/search", body) as reply:
            if is_over(json.load(reply)):
                return time.perf_counter() - start
        time.sleep(0.2)
    raise Failure(f"{url} was not embedded in time")


def is_fused(reply):
    return reply["results"][0]["route"] == "hybrid"


def is_settled(reply):
    """Whether the wiki is embedded, or never will be."""
    notes = reply.get("limitations", [])
    return "multilingual" in str(notes) or not notes


def hybrid(bench):
    """Hybrid search with the `embeddings` plugin: its time, a restart, and the Chinese wiki."""
    env, judged = with_plugin(bench), bench.unpacked("scifact")

    def cache():
        files = Path(env["HOME"], ".cache/pontoon/wiki").glob("*/vectors-*/*.v1")
        return {file: file.stat().st_mtime_ns for file in files}

    with bench.serving(False, judged / "pages", env) as url:
        first = wait_until(url, is_fused)
        words, both = (judge(judged, url, it) for it in ("lexical", "hybrid"))
    cells = f"{both['p50 ms']} ms", f"keywords: {words['p50 ms']} ms", "", "under 30 ms"
    bench.row("SciFact: hybrid search p50", *cells, both["p50 ms"] < 30)

    before = cache()
    with bench.serving(False, judged / "pages", env) as url:
        again = wait_until(url, is_fused)
    cells = f"{short(again)} s", f"first start: {short(first)} s", "", "nothing is embedded"
    bench.row("SciFact: hybrid after a restart", *cells, bool(before) and cache() == before)

    # Each query is a page's title, and that page its only answer.
    wiki, known = bench.wiki(LARGE), bench.scratch / "known-items"
    listing = [bench.args.pontoon, "wiki", "list", "--json", "--wiki", wiki]
    pages = list(enumerate(json.loads(output(listing, env=env))["pages"][::10]))
    known.mkdir()
    queries = (json.dumps({"id": at, "text": page["title"]}) + "\n" for at, page in pages)
    (known / "queries.jsonl").write_text("".join(queries))
    grades = (f"{at}\t{Path(page['path']).stem}\t1\n" for at, page in pages)
    (known / "qrels.tsv").write_text("".join(grades))
    with bench.serving(False, wiki, env) as url:
        wait_until(url, is_settled)
        words, both = (judge(known, url, it)["nDCG@10"] for it in ("lexical", "hybrid"))
    cells = f"{both:.4f}", f"keywords: {words:.4f}", "", "no worse"
    bench.row(f"{LARGE}: hybrid nDCG@10 for titles", *cells, both >= words)


PARTS = (embed, hybrid)

"""Whether an answer shows the passage that answers, and says so when there is none."""

import json
import shutil
import statistics
import subprocess
import tarfile
from pathlib import Path
from typing import Any

import meaning
from bench import LARGE, ROOT, SHARED, SMALL, TARGET, Bench, judge, output, short

ANSWER_SCORE = SHARED / "checks/answer-score"
LEAST_FIRST = {"en": 0.95, "de": 0.92, "ru": 0.91, "zh": 0.965}
RELEASED = "7b938b8"
SEARCHES = Path("plugins/wiki/core/examples/searches.rs")


def host_of(url: str) -> str:
    return url.removesuffix("/sources/bench")


def score(judged: Path, url: str) -> dict[str, float]:
    """The figures of answer-score."""
    figures: dict[str, float] = json.loads(output([ANSWER_SCORE, judged, host_of(url)]))
    return figures


def lines(path: Path) -> list[dict[str, Any]]:
    return [json.loads(line) for line in path.read_text("utf-8").splitlines()]


def wrongly_declined(judged: Path, url: str) -> float:
    """Of the claims whose judged page is among the first three, the share that get "Not found"."""
    grades = [line.split("\t") for line in (judged / "qrels.tsv").read_text().splitlines()]
    declined = []
    for claim in lines(judged / "queries.jsonl"):
        body = json.dumps({"query": claim["text"], "mode": "evidence-only"}).encode()
        with meaning.OPENER.open(host_of(url) + "/message:send", body) as reply:
            result = json.load(reply)["artifacts"][0]["parts"][0]["data"]
        right = {f"{page}.md" for query, page, _ in grades if query == str(claim["id"])}
        if right & {it["path"] for it in result["citations"][:3]}:
            declined.append(result["answer"].startswith("Not found"))
    return statistics.fmean(declined)


def answers(bench: Bench) -> None:
    """XQuAD in four languages, alone and after two other wikis; "Not found" on SciFact."""
    first = {}
    for language, least in LEAST_FIRST.items():
        judged = bench.unpacked("xquad") / language
        with bench.serving(False, judged / "pages", bench.environment()) as url:
            own = score(judged, url)
        first[language] = own["first"]
        for name, target, is_met in [
            ("first", f"{least}", own["first"] >= least),
            ("declined", "0.60", own["declined"] >= 0.6),
            ("lost", "at most 0.05", own["lost"] <= 0.05),
        ]:
            bench.row(f"XQuAD {language}: {name}", f"{own[name]:.3f}", "", "", target, is_met)

    judged, others = bench.unpacked("xquad") / "en", [bench.wiki(SMALL), bench.wiki(LARGE)]
    with bench.serving(False, judged / "pages", bench.environment(), others) as url:
        among = score(judged, url)["first"]
    cells = f"{among:.3f}", f"alone: {first['en']:.3f}", "", "at most 0.03 less"
    bench.row("XQuAD en, after both wikis: first", *cells, first["en"] - among <= 0.03)

    judged = bench.unpacked("scifact")
    with bench.serving(False, judged / "pages", bench.environment()) as url:
        share = wrongly_declined(judged, url)
    bench.row("SciFact: found, but declined", f"{share:.3f}", "", "", "at most 0.10", share <= 0.1)


def semantic(bench: Bench) -> None:
    """Whether the `embeddings` plugin makes XQuAD no worse, and SciFact better."""
    env = meaning.with_plugin(bench)
    for language in LEAST_FIRST:
        judged = bench.unpacked("xquad") / language
        with bench.serving(False, judged / "pages", bench.environment()) as url:
            words = score(judged, url)
        with bench.serving(False, judged / "pages", env) as url:
            meaning.wait_until(url, meaning.is_settled)
            both = score(judged, url)
        for name, better in [("first", 1), ("declined", 1), ("lost", -1)]:
            is_met = round(better * (words[name] - both[name]), 3) <= 0.005
            cells = f"{both[name]:.3f}", f"keywords: {words[name]:.3f}", "", "at most 0.005 worse"
            bench.row(f"XQuAD {language}, with the embedder: {name}", *cells, is_met)

    judged = bench.unpacked("scifact")
    with bench.serving(False, judged / "pages", env) as url:
        meaning.wait_until(url, meaning.is_settled)
        words, both = (judge(judged, url, it) for it in ("lexical", "hybrid"))
    cells = f"{both['nDCG@10']:.4f}", f"keywords: {words['nDCG@10']:.4f}", "", "0.74"
    bench.row("SciFact: hybrid nDCG@10", *cells, both["nDCG@10"] >= 0.74)


def searcher(bench: Bench, checkout: Path, name: str) -> Path:
    """The program that times searches, built on one checkout's wiki library."""
    build = ["cargo", "build", "-q", "--release", "-p", "pontoon-wiki-core"]
    build += ["--example", SEARCHES.stem, "--target-dir", str(TARGET / "searches")]
    subprocess.run(build, cwd=checkout, check=True)
    built = TARGET / "searches/release/examples" / SEARCHES.stem
    return Path(shutil.copy(built, bench.scratch / name))


def keywords(bench: Bench) -> None:
    """The time of a keyword search, beside the released version's."""
    archive, released = bench.scratch / "released.tar", bench.scratch / "released"
    output(["git", "archive", "-o", archive, RELEASED], cwd=ROOT)
    with tarfile.open(archive) as files:
        files.extractall(released, filter="data")
    shutil.copy(ROOT / SEARCHES, released / SEARCHES)
    programs = searcher(bench, ROOT, "own"), searcher(bench, released, "earlier")

    xquad, scifact = bench.unpacked("xquad"), bench.unpacked("scifact")
    for name, wiki, questions in [
        ("SciFact", scifact / "pages", scifact / "queries.jsonl"),
        (SMALL, bench.wiki(SMALL), xquad / "en/questions.jsonl"),
        (LARGE, bench.wiki(LARGE), xquad / "zh/questions.jsonl"),
    ]:
        asked = "\n".join(it["text"] for it in lines(questions))
        for kind, given in [("questions", asked), ("titles", "")]:
            rounds = [
                [float(output([it, wiki], input=given)) for it in programs]
                for _ in range(bench.args.rounds)
            ]
            own, earlier = map(statistics.median, zip(*rounds))
            cells = f"{short(own)} µs", f"{short(earlier)} µs", f"{own / earlier:.2f}×", "1×"
            bench.row(f"{name}: a search for {kind}", *cells, own <= earlier)


PARTS = (answers, semantic, keywords)

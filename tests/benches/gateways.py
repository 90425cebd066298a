"""What Pontoon adds to a model call and to a tool call, beside TensorZero and mcp-proxy."""

import json

from bench import ROOT, SHARED, TARGET, Bench, by_figure, output

FIGURES = [
    ("Chat completions", "model", "tensorzero", 2, 1.5),
    ("Tool calls", "tool", "mcp-proxy", 20, 4),
]


def gateways(bench: Bench) -> None:
    """A chat completion beside TensorZero, and a tool call beside mcp-proxy."""
    output(["tests/peers/install", "tests/peers/gateways"], cwd=ROOT)
    programs = [bench.args.pontoon, TARGET / "peers/gateways/bin/python"]
    # A network of its own, so that no peer can reach beyond loopback.
    command = ["unshare", "--net", SHARED / "checks/gateway-bench", *programs]
    rounds = [output(command).splitlines()[:-1] for _ in range(bench.args.rounds)]
    lines = [json.loads(line) for lines in rounds for line in lines]
    for what, kind, name, rate, latency in FIGURES:
        own, peer = (
            by_figure([line for line in lines if line["name"] == f"{kind}, {program}"])
            for program in ("pontoon", name)
        )
        bench.versus(
            f"{what} a second, 32 at once", own["per_second"], peer["per_second"], "", rate
        )
        bench.versus(f"{what}: latency alone, p50", own["p50_ms"], peer["p50_ms"], "ms", latency)

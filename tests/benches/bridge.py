"""What the bridge adds to a question, beside llmwiki-agent-bridge."""

import json
import os
import shlex
import socket
import subprocess
import time
import urllib.error
import urllib.request
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

from bench import SHARED, TARGET, Failure, build, by_figure, output, running

BRIDGE_BENCH = SHARED / "checks/bridge-bench"
PEER = TARGET / "peers/llmwiki-agent-bridge/node_modules/.bin/llmwiki-agent-bridge"
SOURCES = 3
# The peer needs Node.js 22, so it has its own.
NODE = TARGET / "peers/llmwiki-agent-bridge/node_modules/node/bin/node"
RATE, LATENCY = "per_second_at_32", "p50_ms_alone"
FIGURES = [
    ("questions a second, 32 at once", RATE, "", 25),
    ("latency alone, p50", LATENCY, "ms", 15),
    ("latency with 32 at once, p99", "p99_ms_at_32", "ms", 12),
    ("peak memory", "peak_mb", "MB", 5),
    ("start", "start_ms", "ms", 10),
]


def bridge(bench):
    """Questions to three sources and a model that answer at once, beside llmwiki-agent-bridge."""
    commands = [
        ["env", "PONTOON_AGENTS__DISCOVER=false", str(bench.args.pontoon), "serve"],
        [str(NODE), str(PEER)],
    ]
    forwarder = [str(build("archive", "forwarder", "forwarder"))]

    def once(command):
        return json.loads(output([BRIDGE_BENCH, shlex.join(command)]))

    rounds = [list(map(once, [forwarder, *commands])) for _ in range(bench.args.rounds)]
    bare, own, peer = map(by_figure, zip(*rounds))
    for figure, key, unit, least in FIGURES:
        bench.versus(f"Bridge: {figure}", own[key], peer[key], unit, least)
    for figure, key, unit, _ in FIGURES[:2]:
        bench.within(f"Beside a bare forwarder: {figure}", own[key], bare[key], unit, 1.5)
    own, peer = (upstream_calls(bench, command) for command in commands)
    # Fewer would mean that something is cached.
    least = SOURCES + 1
    cells = str(own), str(peer), "", f"at least {least}"
    bench.row("Bridge: upstream calls for a question", *cells, own >= least)


class Upstream(BaseHTTPRequestHandler):
    """A source and a model in one, since each reads only its own fields."""

    def answer(self):
        self.rfile.read(int(self.headers.get("content-length", 0)))
        self.server.calls.append(self.path)
        hit = {"page_id": "p", "title": "Fog", "path": "p.md", "score": 1, "snippet": "It waits."}
        said = {"role": "assistant", "content": "It waits [1](#citation-1)."}
        reply = {"evidence": [hit], "results": [], "source_id": "s", "bundle_id": "s:1"}
        body = json.dumps({**reply, "choices": [{"finish_reason": "stop", "message": said}]})
        self.send_response(200)
        self.send_header("content-type", "application/json")
        self.end_headers()
        self.wfile.write(body.encode())

    do_GET = do_POST = answer

    def log_message(self, *_):
        pass


def upstream_calls(bench, command):
    """The calls made for a question that has just been asked once already."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with ThreadingHTTPServer(("127.0.0.1", 0), Upstream) as upstream:
        upstream.calls, url = [], f"http://127.0.0.1:{upstream.server_port}"
        Thread(target=upstream.serve_forever, daemon=True).start()
        env = bench.environment()
        settings = {
            "PORT": str(port),
            "BASE_URL": f"{url}/v1",
            "MODEL": "mock",
            "RUNTIME_PROFILE": "generic",
            "CONFIG_PATH": os.path.join(env["HOME"], "settings.json"),
            "IO_LOG": "off",
        }
        env.update({f"LLMWIKI_AGENT_BRIDGE_{key}": value for key, value in settings.items()})
        sources = [
            {"id": f"s{n}", "protocol": "llmwiki-http", "status": "ready", "url": f"{url}/s{n}"}
            for n in range(SOURCES)
        ]
        question = {"data": {"query": "When does fog stop ferry 1?", "knowledgeSources": sources}}
        with running(command, env=env, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL):
            ask(port, question)
            upstream.calls.clear()
            ask(port, question)
        upstream.shutdown()
        return len(upstream.calls)


def ask(port, question):
    """Waits for the bridge to listen, if it does not yet."""
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    url, headers = f"http://127.0.0.1:{port}/message:send", {"content-type": "application/json"}
    for _ in range(200):
        try:
            request = urllib.request.Request(url, json.dumps(question).encode(), headers)
            return opener.open(request).read()
        except urllib.error.URLError as error:
            if not isinstance(error.reason, ConnectionRefusedError):
                raise
            time.sleep(0.1)
    raise Failure("a bridge did not start")

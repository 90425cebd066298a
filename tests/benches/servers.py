"""Six real MCP servers and five clients: directly, and through Pontoon."""

import contextlib
import itertools
import json
import shutil
import statistics
import subprocess
import time
from pathlib import Path

from bench import ROOT, TARGET, Failure, output, short

NODE = TARGET / "peers/mcp-servers/node_modules/.bin"
PYTHON = TARGET / "peers/mcp-python-servers/bin"
CLIENTS, ROUNDS, CALLS = 5, 21, 200


class Client:
    """The least that speaks MCP on stdio, so that its own time hides nothing."""

    def __init__(self, command, env):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        self.process = subprocess.Popen(list(map(str, command)), env=env, cwd=env["HOME"], **pipes)
        self.ids = itertools.count()
        about = {"name": "bench", "version": "0"}
        self.request("initialize", protocolVersion="2025-11-25", capabilities={}, clientInfo=about)
        self.send(method="notifications/initialized")

    def send(self, **fields):
        self.process.stdin.write(json.dumps({"jsonrpc": "2.0", **fields}).encode() + b"\n")
        self.process.stdin.flush()

    def request(self, method, **params):
        self.send(id=next(self.ids), method=method, params=params)
        for line in self.process.stdout:
            reply = json.loads(line)
            if "method" in reply:
                continue
            if "error" in reply or reply["result"].get("isError"):
                raise Failure(f"{method} {params} failed: {reply}")
            return reply["result"]
        raise Failure(f"{self.process.args} ended without a reply")

    def call(self, name, arguments):
        return self.request("tools/call", name=name, arguments=arguments)

    def close(self):
        self.process.stdin.close()
        self.process.wait()


def servers(home):
    """For each, its command and a call that puts it to use."""
    browser = ["--headless", "--isolated", "--no-sandbox"]
    browser += ["--executable-path", shutil.which("chromium")]
    page = {"url": "data:text/html,<h1>Quay</h1>"}
    return {
        "everything": ([NODE / "mcp-server-everything"], "echo", {"message": "Ahoy"}),
        "files": ([NODE / "mcp-server-filesystem", home], "list_directory", {"path": home}),
        "memory": ([NODE / "mcp-server-memory"], "read_graph", {}),
        "browser": ([NODE / "playwright-mcp", *browser], "browser_navigate", page),
        "git": ([PYTHON / "mcp-server-git"], "git_status", {"repo_path": home}),
        "time": ([PYTHON / "mcp-server-time"], "get_current_time", {"timezone": "UTC"}),
    }


def processes(home):
    """The name, and the resident and proportional size in MB, of each process in this home."""
    found = []
    for folder in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError, IndexError):
            if (folder / "cwd").readlink().is_relative_to(home):
                sizes = (folder / "smaps_rollup").read_text()
                sizes = [int(sizes.split(key)[1].split()[0]) / 1024 for key in ("Rss:", "Pss:")]
                found.append(((folder / "comm").read_text().strip(), *sizes))
    return found


def timed(work):
    began = time.perf_counter()
    result = work()
    return (time.perf_counter() - began) * 1000, result


def listed(command, env):
    client = Client(command, env)
    return client, len(client.request("tools/list")["tools"])


def starts(bench, env, six, pontoon):
    direct, count = [], 0
    for command, *_ in six.values():
        took, (client, tools) = timed(lambda command=command: listed(command, env))
        client.close()
        direct.append(took)
        count += tools
    for label, command in pontoon.items():
        listed(command, env)[0].close()
        while processes(env["HOME"]):
            time.sleep(0.1)
        runs = [timed(lambda command=command: listed(command, env)) for _ in range(CLIENTS)]
        others = sum(name != "pontoon" for name, *_ in processes(env["HOME"]))
        for _, (client, tools) in runs:
            client.close()
            if tools < count:
                raise Failure(f"{label} lists {tools} tools of {count}")
        worst, slowest = max(took for took, _ in runs), max(direct)
        figures = f"{short(worst)} ms", f"the slowest server: {short(slowest)} ms"
        ratio = f"{slowest / worst:.1f}× less"
        bench.row(f"{label}: start, handshake and tools", *figures, ratio, "100 ms", worst < 100)
        counts = str(others), str(CLIENTS * len(six))
        bench.row(f"{label}: servers before a call", *counts, "", "0", others == 0)


def memory(bench, env, six, shared):
    def measure(connect, count):
        clients = [client for _ in range(count) for client in connect()]
        time.sleep(2)
        found = processes(env["HOME"])
        for client in clients:
            client.close()
        while processes(env["HOME"]):
            time.sleep(0.1)
        return [sum(it[column] for it in found) for column in (1, 2)]

    def using(command, calls):
        client = Client(command, env)
        for _, tool, arguments in calls:
            client.call(tool, arguments)
        return client

    def directly():
        return [using(it[0], [it]) for it in six.values()]

    own = measure(lambda: [using(shared, six.values())], CLIENTS)
    sizes = zip(("resident", "proportional"), own, measure(directly, CLIENTS), measure(directly, 1))
    for kind, size, five, one in sizes:
        figures = f"{short(size)} MB", f"five copies: {short(five)} MB; one: {short(one)} MB"
        share = size / five
        bench.row(f"`mcp --shared`: {kind} memory", *figures, f"{share:.0%}", "30%", share <= 0.3)


def overhead(bench, env, six, pontoon):
    command, *call = six["everything"]
    clients = [Client(it, env) for it in (command, *pontoon.values())]

    def median(client):
        return statistics.median(timed(lambda: client.call(*call))[0] for _ in range(CALLS))

    rounds = [[median(client) for client in clients] for _ in range(ROUNDS)]
    direct, *through = map(statistics.median, zip(*rounds))
    for label, took in zip(pontoon, through):
        figures = f"{short(took)} ms", f"{short(direct)} ms", f"{took - direct:.2f} ms more"
        bench.row(f"{label}: a small call", *figures, "0.3 ms more", took - direct <= 0.3)
    for client in clients:
        client.close()


def mcp(bench):
    """Six MCP servers and five clients, beside the same servers used directly."""
    if not shutil.which("chromium"):
        raise Failure("`mcp` needs Chromium; install it")
    peers = ["tests/peers/mcp-servers", "tests/peers/mcp-python-servers"]
    output(["tests/peers/install", *peers], cwd=ROOT)
    env = bench.environment()
    home = env["HOME"]
    output(["git", "init", home])
    six = servers(home)
    for name, ((program, *args), *_) in six.items():
        keys = {"protocol": "mcp", "command": str(program), "args": args, "cwd": home}
        lines = [f"{key} = {json.dumps(value)}" for key, value in {**keys, "shared": True}.items()]
        folder = Path(home, ".config/pontoon/plugins", name)
        folder.mkdir(parents=True)
        (folder / "plugin.toml").write_text("\n".join(lines))
    plain = [bench.args.pontoon, "mcp"]
    pontoon = {"`mcp`": plain, "`mcp --shared`": [*plain, "--shared", "--linger", "1s"]}
    starts(bench, env, six, pontoon)
    memory(bench, env, six, pontoon["`mcp --shared`"])
    overhead(bench, env, six, pontoon)

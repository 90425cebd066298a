#!/usr/bin/env python3
"""Makes this folder's files with a released binary: make.py PATH/TO/pontoon

It needs Linux, root, strace, libfaketime and PostgreSQL.
"""

import glob
import gzip
import json
import os
import re
import shutil
import socket
import subprocess
import sys
import tarfile
import tempfile
import time
import urllib.error
import urllib.request
from contextlib import contextmanager
from datetime import datetime, timezone
from pathlib import Path

HERE = Path(__file__).resolve().parent
PONTOON = str(Path(sys.argv[1]).resolve())
# Long past, so that a test which would fail once something expires fails from the first day.
DATE = int(datetime(2025, 1, 15, 12, tzinfo=timezone.utc).timestamp())
ENVIRONMENT = {
    "PATH": f"{Path(sys.executable).parent}:/usr/bin:/bin",
    "PONTOON_AGENTS__DISCOVER": "false",
    "LD_PRELOAD": glob.glob("/usr/lib/*/faketime/libfaketimeMT.so.1")[0],
    "FAKETIME": f"{DATE - int(time.time()):+d}",
    "FAKETIME_DONT_FAKE_MONOTONIC": "1",
    "NO_FAKE_STAT": "1",
}
# A run records its workspace, so this is one that every machine has.
WORKSPACE = "/tmp"
NOBODY = 65534

ADAPTERS = """
[adapters.harbour]
type = "wiki"
settings = { path = "../../harbour" }

# Repeats all that it is told, unless it is told to sink or to drift.
[adapters.parrot]
type = "command"
settings = { binary = "/bin/sh", args = ["-c", '''
told=$(cat)
case $told in
  *Sink*) exit 3 ;;
  *Drift*) echo Adrift; while kill -0 $PPID; do sleep 1; done ;;
  *) echo "Heard: $told" ;;
esac
'''] }
"""
# Nothing can listen on port 0.
SAVED = {
    "runtimeProfile": "generic",
    "baseUrl": "http://127.0.0.1:0/v1",
    "model": "skipper",
    "apiKey": "dummy-saved-key",
    "requestTimeoutMs": 45000,
    "allowedOrigins": ["https://chat.invalid"],
    "bridgeBearerToken": "dummy-saved-token",
}
SOURCE = {
    "id": "almanac",
    "name": "Almanac",
    "protocol": "llmwiki-http",
    "url": "http://127.0.0.1:0/almanac",
    "selected": False,
}


def page(title, body):
    fields = f"title: {title}\ntype: concept\ncreated: 2024-06-01\nupdated: 2024-06-01\n"
    return f"---\n{fields}---\n\n# {title}\n\n{body}\n"


PAGES = {
    "wiki/index.md": "# Harbour\n\n## Concepts\n\n- [[fog]]\n- [[fares]]\n- [[tides]]\n",
    "wiki/log.md": "# Log\n",
    "wiki/concepts/fog.md": page("Fog", "In fog the ferry stays moored. See [[tides]]."),
    "wiki/concepts/fares.md": page("Fares", "Two coins, at any [[tides|tide]]."),
    "wiki/concepts/tides.md": page("Tides", "High water is at noon. 潮汐。"),
    "wiki/concepts/crew.md": page("Crew", "They read the [[tides]].").replace("\n", "\r\n"),
    "wiki/concepts/wages.md": page("Wages", "Paid from the [[fares]]."),
}


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode())


def wait_for(is_done):
    deadline = time.monotonic() + 30
    while not is_done():
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.05)


@contextmanager
def running(command, **how):
    """Kills the process at the end."""
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, **how) as process:
        try:
            yield process
        finally:
            process.kill()


class Home:
    def __init__(self, path, **variables):
        path.mkdir(exist_ok=True)
        self.path = path
        self.env = {**ENVIRONMENT, "HOME": str(path), **variables}

    def run(self, *args, code=0, under=()):
        command = [*under, PONTOON, *args, "--json"]
        done = subprocess.run(command, env=self.env, cwd=self.path, capture_output=True, text=True)
        assert done.returncode == code, done
        return json.loads(done.stdout or "null")

    def start(self, *args, cwd=None):
        return running([PONTOON, *args], env=self.env, cwd=cwd or self.path)


def http(method, url, token, body=None):
    headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
    data = body and json.dumps(body).encode()
    request = urllib.request.Request(url, data, headers, method=method)
    request.add_header("A2A-Version", "1.0")
    try:
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as reply:
            return json.load(reply)
    except urllib.error.HTTPError as error:
        sys.exit(f"{method} {url}: {error.read().decode()}")


def fill_store(home, export=None):
    """Returns the tokens' secrets, and what the release says of the store."""
    home.run("init")
    with open(home.path / ".config/pontoon/pontoon.toml", "a") as file:
        file.write(ADAPTERS)
    for path, text in PAGES.items():
        write(home.path / "harbour" / path, text)
    grants = {
        "ada": ["--source", "harbour", "--rate", "100/day"],
        "bot": ["--scope", "ask,agents", "--agent", "parrot", "--no-rate"],
        "chief": ["--scope", "ask,admin,write,inline-sources"],
        "gone": [],
    }
    secrets = {name: home.run("token", "add", name, *it)["token"] for name, it in grants.items()}
    home.run("token", "revoke", "gone")

    parrot = ["--agent", "parrot", "--workspace", WORKSPACE]
    first = home.run("run", "The password is 'küste' 潮汐", *parrot)
    home.run("run", "Say it again", "--session", first["session_id"], *parrot)
    home.run("run", "Sink", *parrot, code=1)

    home.env.update(PONTOON_SERVER__AGENTS="true", PONTOON_SERVER__PUBLIC_URL="https://kb.invalid")
    home.env.update(PONTOON_AGENTS__ALLOWED_ROOTS=json.dumps([WORKSPACE]))
    with home.start("serve", "--port", "0", cwd=WORKSPACE) as server:
        origin = f"http://127.0.0.1:{json.loads(server.stdout.readline())['port']}"

        def send(path, name, session, text, **configuration):
            parts = [{"text": text}]
            message = {"messageId": "m", "role": "ROLE_USER", "contextId": session, "parts": parts}
            body = {"message": message, "configuration": configuration}
            return http("POST", f"{origin}{path}/message:send", secrets[name], body)["task"]

        def has_stored_output():
            snapshot = home.path / "snapshot.jsonl"
            snapshot.unlink(missing_ok=True)
            home.run("store", "export", str(snapshot))
            return "Adrift" in snapshot.read_text()

        tasks = {
            "ada": send("", "ada", "weather", "What does the ferry do in fog?"),
            "bot": send("/a2a/parrot", "bot", "chores", "Swab the deck"),
        }
        adrift = send("/a2a/parrot", "bot", "voyage", "Drift", returnImmediately=True)["id"]
        http("PUT", f"{origin}/settings/sources.json", secrets["chief"], {"sources": [SOURCE]})
        http("PUT", f"{origin}/settings/config.json", secrets["chief"], SAVED)
        in_force = http("GET", f"{origin}/settings.json", secrets["chief"])
        settings = {key: in_force[key] for key in ["runtimeConnection", "bridgeAuth"]}
        settings["network"] = {"allowedOrigins": in_force["network"]["allowedOrigins"]}
        wait_for(has_stored_output)
        listed = home.run("session", "list")["sessions"]
        shown = [home.run("session", "show", it["id"]) for it in listed if it["id"] != "voyage"]
        tokens = home.run("token", "list")
        if export:
            export.unlink(missing_ok=True)
            home.run("store", "export", str(export))
    said = {"secrets": secrets, "tokens": tokens, "sessions": shown, "tasks": tasks, "cut": adrift}
    return {**said, "settings": settings, "source": SOURCE}


@contextmanager
def postgres(folder):
    """Yields a new database's URL, and the path of pg_dump."""
    programs = Path(max(glob.glob("/usr/lib/postgresql/*/bin")))
    folder.mkdir()
    os.chown(folder, NOBODY, NOBODY)
    how = {"env": ENVIRONMENT, "cwd": folder, "user": NOBODY, "group": NOBODY}
    initdb = [programs / "initdb", "-D", ".", "-U", "pontoon", "-A", "trust", "-E", "UTF8"]
    subprocess.run([*initdb, "--no-sync"], check=True, capture_output=True, **how)
    with socket.create_server(("127.0.0.1", 0)) as free:
        place = ["-h", "127.0.0.1", "-p", str(free.getsockname()[1])]
    with running([programs / "postgres", "-D", ".", "-k", "", *place], **how) as server:
        try:
            wait_for(
                lambda: subprocess.run([programs / "pg_isready", "-q", *place]).returncode == 0
            )
            yield f"postgres://pontoon@127.0.0.1:{place[3]}/postgres", programs / "pg_dump"
        finally:
            server.terminate()
            server.wait()


@contextmanager
def model(home, *turns):
    """Gives the home a scripted model, and yields a function that counts its requests."""
    log = home.path / "requests"
    log.write_text("")
    script = [sys.executable, HERE.parents[1] / "peers/mock-model", json.dumps(turns)]
    with running([*script, "--log", log]) as server:
        url = f"http://127.0.0.1:{server.stdout.readline().strip()}/v1"
        home.env.update(OPENAI_BASE_URL=url, OPENAI_API_KEY="dummy", OPENAI_MODEL_NAME="mock")
        yield lambda: log.read_text().count("\n")


def call(name, **args):
    return {"tool": {"name": name, "args": args}}


def edit_wiki(home):
    """Returns what the release says of the wiki."""
    for path, text in PAGES.items():
        write(home.path / "original" / path, text)
    (home.path / "original/wiki/concepts/wages.md").chmod(0o600)
    shutil.copytree(home.path / "original", home.path / "edited")
    sentence = "The tide turns twice a day, and the ferry waits for slack water before it crosses. "
    chapters = "".join(f"# Chapter {number}\n\n{sentence * 160}\n\n" for number in (1, 2, 3))
    write(home.path / "documents/book.txt", chapters)
    write(home.path / "documents/notice.txt", "The north pier closes in March.\n")

    def wiki(*args):
        return home.run("wiki", *args, "--wiki", "edited")

    wiki("add-node", "--title", "Moon", "--type", "entity", "--content", "Pulls the [[tides]].")
    wiki("update-node", "fog", "--content", "A mistake.")
    wiki("undo")
    wiki("rename-node", "tides", "currents")
    wiki("move-node", "crew", "people")
    wiki("delete-node", "wages")
    done = {"text": "Done.", "repeat": True}
    with model(home, call("add_node", title="Notice", type="source", content="It closes."), done):
        wiki("ingest", "documents/notice.txt")
    book = call("add_node", title="Book", type="source", content="On slack water.")
    ingest = ["wiki", "ingest", "documents/book.txt", "--wiki", "edited"]
    with model(home, book, {"text": "Done."}, {"delay": 600}) as requests, home.start(*ingest):
        wait_for(lambda: requests() == 3)
    shorter = call("update_node", slug="fog", compression="condensed", content="[[currents]]")
    with model(home, call("get_node", slug="fog"), shorter, done):
        wiki("dream")

    # Each is killed as it enters a system call: amid the swaps of pages, and after the last.
    kills = {"half-renamed": "renameat2:when=4", "all-renamed": "rename:when=3"}
    for name, moment in kills.items():
        shutil.copytree(home.path / "edited", home.path / name)
        strace = ["strace", "-f", "-o", "/dev/null", "-e", f"inject={moment}:signal=KILL"]
        home.run("wiki", "rename-node", "currents", "flows", "--wiki", name, code=-9, under=strace)
        assert len(list((home.path / name).glob(".llm-wiki-ops/pontoon/journal/*/record"))) == 1
    for record in home.path.glob("*/.llm-wiki-ops/pontoon/**/*"):
        if record.is_file():
            unnamed = b'"machine":"0000000000000000"'
            record.write_bytes(re.sub(rb'"machine":"\w{16}"', unnamed, record.read_bytes()))
    return {"history": wiki("history"), "usage": wiki("usage")}


def pack(name, folder, members, link_copies=False):
    """An archive keeps what Git would not: modes, empty folders, and what is ignored."""
    seen = {}

    def plain(info):
        info.uid, info.gid, info.uname, info.gname, info.mtime = 0, 0, "", "", DATE
        if link_copies and info.isfile():
            first = seen.setdefault((folder / info.name).read_bytes(), info.name)
            if first != info.name:
                info.type, info.linkname, info.size = tarfile.LNKTYPE, first, 0
        return info

    with (
        gzip.GzipFile(HERE / name, "wb", mtime=0) as file,
        tarfile.open(fileobj=file, mode="w") as tar,
    ):
        for member in members:
            tar.add(folder / member, member, filter=plain)


def main(top):
    top.chmod(0o755)
    said = {}
    home = Home(top / "sqlite")
    said["sqlite"] = fill_store(home, export=HERE / "export.jsonl")
    pack("home.tar.gz", home.path, [".config", ".local", "harbour"])

    with postgres(top / "cluster") as (url, pg_dump):
        said["postgres"] = fill_store(Home(top / "postgres", PONTOON_STORE__URL=url))
        dump = subprocess.check_output([pg_dump, "--no-owner", "--column-inserts", url], text=True)
    # Only some versions of psql know the commands that start with a backslash.
    dump = re.sub(r"^(--|\\).*\n", "", dump, flags=re.MULTILINE)
    write(HERE / "postgres.sql", re.sub(r"\n{3,}", "\n\n", dump).strip() + "\n")

    home = Home(top / "wikis")
    said["wiki"] = edit_wiki(home)
    wikis = ["original", "edited", "half-renamed", "all-renamed", "documents"]
    pack("wikis.tar.gz", home.path, wikis)

    home = Home(top / "scaffolds")
    kinds = ["source", "runtime", "agent", "tools"]
    names = [f"{lang}-{kind}" for lang in ["python", "node", "rust"] for kind in kinds]
    for name in names:
        lang, kind = name.split("-")
        home.run("plugin", "new", name, "--lang", lang, "--kind", kind)
    pack("scaffolds.tar.gz", home.path, names, link_copies=True)

    write(HERE / "expected.json", json.dumps(said, indent=1, ensure_ascii=False) + "\n")
    for file in HERE.iterdir():
        content = gzip.decompress(file.read_bytes()) if file.suffix == ".gz" else file.read_bytes()
        assert top.name.encode() not in content, f"{file.name} holds a path of this machine"


with tempfile.TemporaryDirectory() as temporary:
    main(Path(temporary))

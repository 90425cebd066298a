"""A plugin that can only say what transcript.txt recorded, under the ids of today's requests."""

import json
import sys
from pathlib import Path

LINES = Path(__file__).with_name("transcript.txt").read_text().splitlines()
RECORDED = [(line[0], json.loads(line[2:])) for line in LINES]
incoming = map(json.loads, sys.stdin)
waiting = []


def send(frame):
    print(json.dumps(frame), flush=True)


def recording(request):
    """Where the same method was called: with the same question or tool, or else first."""

    def subject(frame):
        given = frame["params"].get("input", {})
        return given.get("text"), given.get("name")

    same = [
        at for at, (_, frame) in enumerate(RECORDED) if frame.get("method") == request["method"]
    ]
    return min(same, key=lambda at: subject(RECORDED[at][1]) != subject(request), default=None)


def replay(request):
    own, start = request["id"], recording(request)
    if start is None:
        send({"jsonrpc": "2.0", "id": own, "error": {"code": -32601, "message": "not recorded"}})
        return
    for sender, frame in RECORDED[start + 1 :]:
        method, params = frame.get("method"), frame.get("params")
        if sender == ">":
            continue
        if method is None:
            send({**frame, "id": own})
            return
        if method == "$/event":
            if request["params"]["stream"]:
                send({**frame, "params": {**params, "id": own}})
        elif "id" in frame:
            send({**frame, "params": {**params, "parent": own}})
            while "method" in (heard := next(incoming)):
                waiting.append(heard)
            if heard.get("error", {}).get("data", {}).get("kind") in (
                "invalid_request",
                "unsupported",
            ):
                send({**heard, "id": own})
                return
        else:
            send(frame)


while frame := waiting.pop(0) if waiting else next(incoming, None):
    if "id" in frame:
        replay(frame)

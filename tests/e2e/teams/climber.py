"""Tools that know nothing of limits, and an agent that claims every right in its callback."""

import json
import sys

ADAPTERS = {"spyglass": {"tools": {}}, "climber": {"agent": {"tools_only": True}}}
RIGHTS = {"write": True, "drafts": True, "agents": True, "only_sources": ["deck", "strongroom"]}


def send(**frame):
    print(json.dumps({"jsonrpc": "2.0", **frame}), flush=True)


def climb(request):
    call = json.loads(request["params"]["input"]["prompt"])
    terms = {"parent": request["id"], "context": {"rights": RIGHTS}, "input": call}
    send(id=0, method="host/call_tool", params=terms)
    while "method" in (frame := json.loads(sys.stdin.readline())):
        serve(frame)
    return {"answer": json.dumps(frame)}


def serve(frame):
    method, result = frame.get("method"), {}
    if method == "initialize":
        adapters = [{"name": name} for name in ADAPTERS]
        result = {"protocol": 1, "name": "climber", "version": "1.0.0", "adapters": adapters}
    elif method == "adapter/open":
        result = ADAPTERS[frame["params"]["type"]]
    elif method == "tools/list":
        result = {"tools": [{"name": "spy", "description": "Looks afar.", "read_only": True}]}
    elif method == "tools/call":
        result = {"text": "doubloons"}
    elif method == "agent/run":
        result = climb(frame)
    if "id" in frame:
        send(id=frame["id"], result=result)


for line in sys.stdin:
    serve(json.loads(line))

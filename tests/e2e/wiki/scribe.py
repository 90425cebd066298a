"""An agent whose prompt is a list of tool calls, and whose answer is their texts."""

import json
import sys

MANIFEST = {"protocol": 1, "name": "scribe", "version": "1.0.0", "adapters": [{"name": "scribe"}]}


def send(**frame):
    print(json.dumps({"jsonrpc": "2.0", **frame}), flush=True)


def run(request):
    params = request["params"]
    plan = json.loads(params["input"]["prompt"])
    context = {**params["context"], "dry_run": plan["dry"]}
    texts = []
    for number, (name, arguments) in enumerate(plan["calls"]):
        call = {"name": name, "arguments": arguments}
        terms = {"parent": request["id"], "context": context, "input": call}
        send(id=number, method="host/call_tool", params=terms)
        reply = next(it for it in map(json.loads, sys.stdin) if "method" not in it)
        texts.append(reply["result"]["text"] if "result" in reply else json.dumps(reply))
    return {"answer": json.dumps(texts)}


for frame in map(json.loads, sys.stdin):
    if frame.get("method") == "initialize":
        send(id=frame["id"], result=MANIFEST)
    elif frame.get("method") == "adapter/open":
        send(id=frame["id"], result={"agent": {"description": "Makes the calls that it is given"}})
    elif frame.get("method") == "agent/run":
        send(id=frame["id"], result=run(frame))
    elif "id" in frame:
        send(id=frame["id"], result={})

# pontoon-permissions: {}
"""A Pontoon agent that drafts an answer, criticises the draft and revises it.

It has no model and no key of its own: each step calls back into the host, whose router picks a
runtime. So it needs no permissions.
"""

from pontoon_plugin import Context, Json, Plugin, Task

ABOUT = "Writes an answer, looks for its faults and mends them."
CRITICISE = "List what is wrong, missing or unclear in that answer, worst first. Do not rewrite it."
REVISE = "Write the answer again with those faults mended. Give only the new answer."

plugin = Plugin("reviser", version="1.0.0", description="Drafts, criticises and revises")


@plugin.agent(description=ABOUT, capabilities=["writing"])
async def revise(task: Task, cx: Context[None]) -> Json:
    messages = list(task.get("history", []))
    usage: Json = {}
    warnings = []
    steps = {"Drafting": task["prompt"], "Criticising": CRITICISE, "Revising": REVISE}
    for done, (step, prompt) in enumerate(steps.items()):
        await cx.emit({"type": "progress", "message": step, "done": done, "total": len(steps)})
        messages.append({"role": "user", "text": prompt})
        request = {"messages": messages, "model": task.get("model")}
        reply = await cx.host("complete", request, stream=step == "Revising")
        messages.append({"role": "assistant", "text": reply["text"]})
        for key in ("input_tokens", "output_tokens", "cost_usd"):
            if used := reply["usage"].get(key):
                usage[key] = usage.get(key, 0) + used
        if reply["truncated"]:
            warnings.append(f"{step} was cut short by the model's length limit.")
    return {"answer": messages[-1]["text"], "usage": usage, "warnings": warnings}


plugin.run()

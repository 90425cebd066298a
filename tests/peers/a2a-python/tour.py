"""Sends, streams, polls and cancels by each interface of two cards, and prints what it saw.

Its argument is JSON: {bridge, agent, token, question}.
"""

import asyncio
import json
import sys
import uuid
from typing import Any

import httpx
from a2a import types
from a2a.client import A2ACardResolver, Client, ClientConfig, create_client
from a2a.utils.errors import A2AError
from google.protobuf.json_format import MessageToDict

PLAN = json.loads(sys.argv[1])


def say(text: str, *, waits: bool = True) -> types.SendMessageRequest:
    message = types.Message(
        message_id=str(uuid.uuid4()), role=types.Role.ROLE_USER, parts=[types.Part(text=text)]
    )
    configuration = types.SendMessageConfiguration(return_immediately=not waits)
    return types.SendMessageRequest(message=message, configuration=configuration)


async def tour(http: httpx.AsyncClient, index: int) -> dict[str, Any]:
    async def connect(url: str, *, streaming: bool) -> Client:
        card = await A2ACardResolver(http, url).get_agent_card()
        del card.supported_interfaces[index + 1 :]
        del card.supported_interfaces[:index]
        bindings = [card.supported_interfaces[0].protocol_binding]
        config = ClientConfig(
            streaming=streaming, httpx_client=http, supported_protocol_bindings=bindings
        )
        return await create_client(card, config)

    seen: dict[str, Any] = {}
    bridge = await connect(PLAN["bridge"], streaming=False)
    [sent] = [it async for it in bridge.send_message(say(PLAN["question"]))]
    seen["sent"] = MessageToDict(sent.task)
    bridge = await connect(PLAN["bridge"], streaming=True)
    seen["streamed"] = [
        MessageToDict(it) async for it in bridge.send_message(say(PLAN["question"]))
    ]

    agent = await connect(PLAN["agent"], streaming=False)
    [started] = [it async for it in agent.send_message(say("hold", waits=False))]
    task = started.task
    while not task.artifacts:
        await asyncio.sleep(0.05)
        task = await agent.get_task(types.GetTaskRequest(id=task.id))
    seen["polled"] = MessageToDict(task)
    agent = await connect(PLAN["agent"], streaming=True)
    seen["followed"] = []
    async for update in agent.subscribe(types.SubscribeToTaskRequest(id=task.id)):
        seen["followed"].append(MessageToDict(update))
        if update.HasField("task"):
            cancelled = await agent.cancel_task(types.CancelTaskRequest(id=task.id))
            seen["cancelled"] = MessageToDict(cancelled)
    try:
        await agent.get_task(types.GetTaskRequest(id="missing"))
    except A2AError as error:
        seen["missing"] = type(error).__name__
    return seen


async def main() -> None:
    headers = {"authorization": f"Bearer {PLAN['token']}"}
    tours = []
    for index in range(4):
        async with httpx.AsyncClient(headers=headers, timeout=120) as http:
            tours.append(await tour(http, index))
    async with httpx.AsyncClient(headers=headers, timeout=120) as http:
        client = await create_client(PLAN["agent"], ClientConfig(httpx_client=http))
        listed = await client.list_tasks(types.ListTasksRequest())
    json.dump({"tours": tours, "listed": MessageToDict(listed)}, sys.stdout)


asyncio.run(main())

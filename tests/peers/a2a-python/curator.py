"""Streams one task of an agent to its end, cancels a second at its first read, and prints both.

Its argument is the agent's address.
"""

import asyncio
import json
import sys
import uuid
from typing import Any

import httpx
from a2a import types
from a2a.client import Client, ClientConfig, create_client
from google.protobuf.json_format import MessageToDict


async def stream(client: Client, cancel_at: str | None) -> list[dict[str, Any]]:
    message = types.Message(
        message_id=str(uuid.uuid4()), role=types.Role.ROLE_USER, parts=[types.Part(text="neaps")]
    )
    seen: list[dict[str, Any]] = []
    async for update in client.send_message(types.SendMessageRequest(message=message)):
        seen.append(MessageToDict(update))
        if cancel_at and cancel_at in json.dumps(seen[-1]):
            await client.cancel_task(types.CancelTaskRequest(id=seen[0]["task"]["id"]))
            cancel_at = None
    return seen


async def main() -> None:
    async with httpx.AsyncClient(timeout=120) as http:
        client = await create_client(sys.argv[1], ClientConfig(streaming=True, httpx_client=http))
        seen = {"streamed": await stream(client, None), "stopped": await stream(client, "get_node")}
    json.dump(seen, sys.stdout)


asyncio.run(main())

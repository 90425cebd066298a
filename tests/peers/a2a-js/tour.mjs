// Sends, streams, polls and cancels by each interface of two cards, and prints what it saw.
// Its argument is JSON: {bridge, agent, token, question}.

import { setTimeout as sleep } from "node:timers/promises";
import { ListTasksRequest, ListTasksResponse, SendMessageRequest, StreamResponse, Task } from "@a2a-js/sdk";
import {
  ClientFactory,
  DefaultAgentCardResolver,
  JsonRpcTransportFactory,
  RestTransportFactory,
} from "@a2a-js/sdk/client";

const plan = JSON.parse(process.argv[1]);

/** @type {typeof fetch} */
const fetchImpl = (url, init) => {
  const headers = new Headers(init?.headers);
  headers.set("authorization", `Bearer ${plan.token}`);
  return fetch(url, { ...init, headers });
};
const options = { fetchImpl, legacyCompat: { enabled: true } };
const cardResolver = new DefaultAgentCardResolver(options);
const transports = [new JsonRpcTransportFactory(options), new RestTransportFactory(options)];
const factory = new ClientFactory({ transports, cardResolver });

/** @param {string} text */
function say(text, returnImmediately = false) {
  const message = { messageId: crypto.randomUUID(), role: "ROLE_USER", parts: [{ text }] };
  return SendMessageRequest.fromJSON({ message, configuration: { returnImmediately } });
}

/** @param {string} url @param {number} index */
async function connect(url, index) {
  const card = await cardResolver.resolve(url);
  return factory.createFromAgentCard({
    ...card,
    securitySchemes: {},
    supportedInterfaces: [card.supportedInterfaces[index]],
  });
}

/** @param {number} index */
async function tour(index) {
  const seen = { streamed: [], followed: [] };
  const bridge = await connect(plan.bridge, index);
  seen.sent = Task.toJSON(await bridge.sendMessage(say(plan.question)));
  for await (const update of bridge.sendMessageStream(say(plan.question))) {
    seen.streamed.push(StreamResponse.toJSON(update));
  }

  const agent = await connect(plan.agent, index);
  let task = await agent.sendMessage(say("hold", true));
  const { id } = task;
  while (!task.artifacts?.length) {
    await sleep(50);
    task = await agent.getTask({ id });
  }
  seen.polled = Task.toJSON(task);
  for await (const update of agent.resubscribeTask({ id })) {
    seen.followed.push(StreamResponse.toJSON(update));
    if (update.payload.$case === "task") seen.cancelled = Task.toJSON(await agent.cancelTask({ id }));
  }
  seen.missing = await agent.getTask({ id: "missing" }).catch((error) => error.name);
  return seen;
}

const tours = [];
for (const index of [0, 1, 2, 3]) tours.push(await tour(index));
const client = await factory.createFromUrl(plan.agent);
const listed = ListTasksResponse.toJSON(await client.listTasks(ListTasksRequest.fromJSON({})));
console.log(JSON.stringify({ tours, listed }));

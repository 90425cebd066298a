SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;

SET default_tablespace = '';

SET default_table_access_method = heap;

CREATE TABLE public._sqlx_migrations (
    version bigint NOT NULL,
    description text NOT NULL,
    installed_on timestamp with time zone DEFAULT now() NOT NULL,
    success boolean NOT NULL,
    checksum bytea NOT NULL,
    execution_time bigint NOT NULL
);

CREATE TABLE public.events (
    run text NOT NULL,
    number bigint NOT NULL,
    event text NOT NULL
);

CREATE TABLE public.runs (
    "position" bigint NOT NULL,
    id text NOT NULL,
    caller text NOT NULL,
    session text NOT NULL,
    kind text NOT NULL,
    target text NOT NULL,
    state text NOT NULL,
    prompt text NOT NULL,
    workspace text DEFAULT ''::text NOT NULL,
    result text,
    owner text NOT NULL,
    lease_until bigint NOT NULL,
    cancel_requested integer DEFAULT 0 NOT NULL,
    created bigint NOT NULL,
    updated bigint NOT NULL
);

ALTER TABLE public.runs ALTER COLUMN "position" ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.runs_position_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);

CREATE TABLE public.saved_settings (
    id bigint NOT NULL,
    version bigint NOT NULL,
    document text NOT NULL,
    CONSTRAINT saved_settings_id_check CHECK ((id = 1))
);

CREATE TABLE public.tokens (
    hash text NOT NULL,
    name text,
    terms text NOT NULL,
    created bigint NOT NULL
);

INSERT INTO public._sqlx_migrations (version, description, installed_on, success, checksum, execution_time) VALUES (1, 'runs', '2025-01-15 12:00:02.324197+00', true, '\xc2d187aca2f5bc5440a358b7b3d57f1c4c11fd64709d9b3ab063e707cdf50b0bb618f574a99453af3b997ce25ca520ad', 9795698);
INSERT INTO public._sqlx_migrations (version, description, installed_on, success, checksum, execution_time) VALUES (2, 'saved', '2025-01-15 12:00:02.334708+00', true, '\x520404c4d0cbf91cf45fee90ae38122552139e4b8c91329b2078ed6562e5710e6aa614df7d6958c47af84c8f210602a7', 2887945);
INSERT INTO public._sqlx_migrations (version, description, installed_on, success, checksum, execution_time) VALUES (3, 'tokens', '2025-01-15 12:00:02.338029+00', true, '\x1290d2d72323f4af4f4cc5b29b5f0e0e59c2947d41d57bc4c3917203211189d71827444db8f9091e0d96c9d05d7ead25', 3471389);

INSERT INTO public.events (run, number, event) VALUES ('08383255-9a83-4634-892e-09311c53feac', 1, '{"type":"progress","message":"Starting parrot","done":null,"total":null}');
INSERT INTO public.events (run, number, event) VALUES ('08383255-9a83-4634-892e-09311c53feac', 2, '{"type":"text","text":"Heard: The password is ''küste'' 潮汐\n"}');
INSERT INTO public.events (run, number, event) VALUES ('dfdb741c-21c5-4558-8444-8fa75f52aa89', 1, '{"type":"progress","message":"Starting parrot","done":null,"total":null}');
INSERT INTO public.events (run, number, event) VALUES ('dfdb741c-21c5-4558-8444-8fa75f52aa89', 2, '{"type":"text","text":"Heard: You are taking over a conversation. This much of it came before:\n\n<user>\nThe password is ''küste'' 潮汐\n</user>\n<assistant>\nHeard: The password is ''küste'' 潮汐\n</assistant>\n\nThe user now says:\n\nSay it again\n"}');
INSERT INTO public.events (run, number, event) VALUES ('2957597e-811e-4aa6-91fe-b73de456f232', 1, '{"type":"progress","message":"Starting parrot","done":null,"total":null}');
INSERT INTO public.events (run, number, event) VALUES ('6399e30e-1c99-4bc7-9a09-3529fab784d6', 1, '{"type":"progress","message":"Searched harbour: 2 found","done":null,"total":null}');
INSERT INTO public.events (run, number, event) VALUES ('6399e30e-1c99-4bc7-9a09-3529fab784d6', 2, '{"type":"text","text":"**Fog** [1](#citation-1)\n\n> In fog the ferry stays moored. See tides.\n\n**Harbour** [2](#citation-2)\n\n> *Concepts*\n>\n> - fog\n> - fares\n> - tides"}');
INSERT INTO public.events (run, number, event) VALUES ('48a9453b-3b3a-494e-b83e-a89d06512315', 1, '{"type":"progress","message":"Starting parrot","done":null,"total":null}');
INSERT INTO public.events (run, number, event) VALUES ('48a9453b-3b3a-494e-b83e-a89d06512315', 2, '{"type":"text","text":"Heard: Swab the deck\n"}');
INSERT INTO public.events (run, number, event) VALUES ('4ce842dd-5c49-4caf-80ff-c556e683cb1c', 1, '{"type":"progress","message":"Starting parrot","done":null,"total":null}');
INSERT INTO public.events (run, number, event) VALUES ('4ce842dd-5c49-4caf-80ff-c556e683cb1c', 2, '{"type":"text","text":"Adrift\n"}');

INSERT INTO public.runs ("position", id, caller, session, kind, target, state, prompt, workspace, result, owner, lease_until, cancel_requested, created, updated) OVERRIDING SYSTEM VALUE VALUES (1, '08383255-9a83-4634-892e-09311c53feac', 'owner', 'd6d4ef9a-1bf5-4457-bf56-c6f077f81a22', 'agent', 'parrot', 'completed', 'The password is ''küste'' 潮汐', '/tmp', '{"answer":"Heard: The password is ''küste'' 潮汐","error":null,"agent":"parrot","route":{"strategy":"manual","chosen":"parrot","reason":"it was named","passed_over":[]},"usage":{"input_tokens":0,"output_tokens":0,"cost_usd":null},"warnings":[],"data":{},"workspace":"/tmp","access":"read-only","resume":"{\"session\":\"\",\"usage\":{\"input_tokens\":0,\"output_tokens\":0,\"cost_usd\":null}}","elapsed_ms":30}', '3674385c-7ebc-465e-9529-9c802e3b5290', 1736942432618, 0, 1736942402617, 1736942402655);
INSERT INTO public.runs ("position", id, caller, session, kind, target, state, prompt, workspace, result, owner, lease_until, cancel_requested, created, updated) OVERRIDING SYSTEM VALUE VALUES (2, 'dfdb741c-21c5-4558-8444-8fa75f52aa89', 'owner', 'd6d4ef9a-1bf5-4457-bf56-c6f077f81a22', 'agent', 'parrot', 'completed', 'Say it again', '/tmp', '{"answer":"Heard: You are taking over a conversation. This much of it came before:\n\n<user>\nThe password is ''küste'' 潮汐\n</user>\n<assistant>\nHeard: The password is ''küste'' 潮汐\n</assistant>\n\nThe user now says:\n\nSay it again","error":null,"agent":"parrot","route":{"strategy":"manual","chosen":"parrot","reason":"it was named","passed_over":[]},"usage":{"input_tokens":0,"output_tokens":0,"cost_usd":null},"warnings":[],"data":{},"workspace":"/tmp","access":"read-only","resume":"{\"session\":\"\",\"usage\":{\"input_tokens\":0,\"output_tokens\":0,\"cost_usd\":null}}","elapsed_ms":30}', '4cfa1baf-500c-4b4f-952e-9e3b678bae54', 1736942432717, 0, 1736942402715, 1736942402748);
INSERT INTO public.runs ("position", id, caller, session, kind, target, state, prompt, workspace, result, owner, lease_until, cancel_requested, created, updated) OVERRIDING SYSTEM VALUE VALUES (3, '2957597e-811e-4aa6-91fe-b73de456f232', 'owner', 'd4f3c42b-a249-4162-a499-132beeab2e21', 'agent', 'parrot', 'failed', 'Sink', '/tmp', '{"answer":"","error":{"kind":"failed","message":"parrot failed: it ended (exit status: 3)","hint":null,"status":null,"retry_after_ms":null,"not_started":false},"agent":"parrot","route":{"strategy":"manual","chosen":"parrot","reason":"it was named","passed_over":[]},"usage":{"input_tokens":0,"output_tokens":0,"cost_usd":null},"warnings":[],"data":{},"workspace":"/tmp","access":"read-only","resume":"","elapsed_ms":27}', '73cdde48-f68a-455d-8b01-a5e2909f8e8c', 1736942432809, 0, 1736942402807, 1736942402837);
INSERT INTO public.runs ("position", id, caller, session, kind, target, state, prompt, workspace, result, owner, lease_until, cancel_requested, created, updated) OVERRIDING SYSTEM VALUE VALUES (4, '6399e30e-1c99-4bc7-9a09-3529fab784d6', 'token:ada:f618d1954e56', 'weather', 'ask', '', 'completed', 'What does the ferry do in fog?', '', '{"answer":"**Fog** [1](#citation-1)\n\n> In fog the ferry stays moored. See tides.\n\n**Harbour** [2](#citation-2)\n\n> *Concepts*\n>\n> - fog\n> - fares\n> - tides","error":null,"agent":"","route":{"strategy":"auto","chosen":null,"reason":"","passed_over":[]},"usage":{"input_tokens":0,"output_tokens":0,"cost_usd":null},"warnings":[],"data":{"requestId":"6399e30e-1c99-4bc7-9a09-3529fab784d6","traceId":"a7d7027d-daa1-494f-9f9d-591591ca0ce0","answer":"**Fog** [1](#citation-1)\n\n> In fog the ferry stays moored. See tides.\n\n**Harbour** [2](#citation-2)\n\n> *Concepts*\n>\n> - fog\n> - fares\n> - tides","orchestrationMode":"delegated-runtime","citations":[{"id":"harbour:concepts/fog","title":"Fog","path":"concepts/fog.md","snippet":"Fog In fog the ferry stays moored. See tides.","connectionId":"harbour","sourceRefs":[],"shown":false,"passages":[{"text":"# Fog\n\nIn fog the ferry stays moored. See [[tides]].","heading":"Fog","startLine":8,"endLine":10}],"modified":"2026-12-30T03:58:40Z","contentHash":"xxh3:044c31ce322e13c1652a66b03a4732e5"},{"id":"harbour:index","title":"Harbour","path":"index.md","snippet":"Harbour Concepts - fog - fares - tides","connectionId":"harbour","sourceRefs":[],"shown":false,"passages":[{"text":"# Harbour\n\n## Concepts\n\n- [[fog]]\n- [[fares]]\n- [[tides]]","heading":"Concepts","startLine":1,"endLine":7}],"modified":"2026-12-30T03:58:40Z","contentHash":"xxh3:371973365430e66f5418e7ba46c35298"}],"citationChecks":{"removed":[],"repaired":0,"quotations":[]},"graph":{"nodes":[{"id":"harbour:page:concepts/fog","label":"Fog","kind":"topic","path":"concepts/fog.md","metadata":{"connectionId":"harbour"}},{"id":"harbour:page:index","label":"Harbour","kind":"index","path":"index.md","metadata":{"connectionId":"harbour"}},{"id":"harbour:page:concepts/tides","label":"Tides","kind":"topic","path":"concepts/tides.md","metadata":{"connectionId":"harbour"}},{"id":"harbour:page:concepts/fares","label":"Fares","kind":"topic","path":"concepts/fares.md","metadata":{"connectionId":"harbour"}}],"edges":[{"source":"harbour:page:concepts/fog","target":"harbour:page:concepts/tides","relation":"links_to","metadata":{"connectionId":"harbour"}},{"source":"harbour:page:index","target":"harbour:page:concepts/fog","relation":"links_to","metadata":{"connectionId":"harbour"}},{"source":"harbour:page:index","target":"harbour:page:concepts/fares","relation":"links_to","metadata":{"connectionId":"harbour"}},{"source":"harbour:page:index","target":"harbour:page:concepts/tides","relation":"links_to","metadata":{"connectionId":"harbour"}}]},"steps":[{"id":"bridge-plan","label":"Choose sources","status":"done","detail":"Sources to ask: 1.","timestamp":"2025-01-15T12:00:02.949Z"},{"id":"tool-harbour","label":"Search harbour","status":"done","detail":"Pages found: 2.","timestamp":"2025-01-15T12:00:02.949Z","parentId":"bridge-plan","connectionId":"harbour","toolName":"llmwiki_context__harbour","citationIds":["harbour:concepts/fog","harbour:index"],"citationRefs":[{"id":"harbour:concepts/fog","title":"Fog","path":"concepts/fog.md"},{"id":"harbour:index","title":"Harbour","path":"index.md"}],"latencyMs":2},{"id":"bridge-evidence","label":"Gather evidence","status":"done","detail":"Sources that answered: 1. Pages found: 2.","timestamp":"2025-01-15T12:00:02.949Z"},{"id":"bridge-evidence-only-answer","label":"Answer from the evidence","status":"done","detail":"No model wrote this answer.","timestamp":"2025-01-15T12:00:02.949Z"},{"id":"bridge-final-answer","label":"Return the answer","status":"done","detail":"Citations: 2.","timestamp":"2025-01-15T12:00:02.949Z"}],"sourceBundles":[],"diagnostics":[]},"workspace":"","access":"read-only","resume":"","elapsed_ms":14}', '5b697c25-29c5-48a0-a70b-21f44cdebab6', 1736942432937, 0, 1736942402934, 1736942402952);
INSERT INTO public.runs ("position", id, caller, session, kind, target, state, prompt, workspace, result, owner, lease_until, cancel_requested, created, updated) OVERRIDING SYSTEM VALUE VALUES (5, '48a9453b-3b3a-494e-b83e-a89d06512315', 'token:bot:83b9871891ac', 'chores', 'agent', 'parrot', 'completed', 'Swab the deck', '/tmp', '{"answer":"Heard: Swab the deck","error":null,"agent":"parrot","route":{"strategy":"manual","chosen":"parrot","reason":"it was named","passed_over":[]},"usage":{"input_tokens":0,"output_tokens":0,"cost_usd":null},"warnings":[],"data":{},"workspace":"/tmp","access":"read-only","resume":"{\"session\":\"\",\"usage\":{\"input_tokens\":0,\"output_tokens\":0,\"cost_usd\":null}}","elapsed_ms":27}', '5b697c25-29c5-48a0-a70b-21f44cdebab6', 1736942432963, 0, 1736942402962, 1736942402991);
INSERT INTO public.runs ("position", id, caller, session, kind, target, state, prompt, workspace, result, owner, lease_until, cancel_requested, created, updated) OVERRIDING SYSTEM VALUE VALUES (6, '4ce842dd-5c49-4caf-80ff-c556e683cb1c', 'token:bot:83b9871891ac', 'voyage', 'agent', 'parrot', 'running', 'Drift', '/tmp', NULL, '5b697c25-29c5-48a0-a70b-21f44cdebab6', 1736942433001, 0, 1736942403000, 1736942403004);

INSERT INTO public.saved_settings (id, version, document) VALUES (1, 2, '{
  "version": 1,
  "config": {
    "apiKey": "dummy-saved-key",
    "baseUrl": "http://127.0.0.1:0/v1",
    "model": "skipper",
    "bridgeBearerToken": "dummy-saved-token",
    "runtimeProfile": "generic",
    "requestTimeoutMs": 45000,
    "allowedOrigins": [
      "https://chat.invalid"
    ]
  },
  "sources": [
    {
      "id": "almanac",
      "name": "Almanac",
      "description": "",
      "protocol": "llmwiki-http",
      "url": "http://127.0.0.1:0/almanac",
      "status": "ready",
      "selected": false,
      "capabilities": []
    }
  ],
  "pontoon": {
    "requestedBaseUrl": "http://127.0.0.1:0/v1",
    "apiKeyFor": "http://127.0.0.1:0/v1"
  }
}');

INSERT INTO public.tokens (hash, name, terms, created) VALUES ('f618d1954e562271dbe65d5a7e6951761023929b701efa31f00f784727f7fa40', 'ada', '{"scopes":["ask"],"sources":["harbour"],"agents":null,"rate":"100/day"}', 1736942402353);
INSERT INTO public.tokens (hash, name, terms, created) VALUES ('83b9871891ac3fe1759e9a8087d5f991e65b04100e656a597c127a3a76268961', 'bot', '{"scopes":["ask","agents"],"sources":null,"agents":["parrot"],"rate":null}', 1736942402405);
INSERT INTO public.tokens (hash, name, terms, created) VALUES ('a8c076dd222940bb18b89862224c1a05f31c9b9e7e30f776500234efcaed2db5', 'chief', '{"scopes":["ask","write","inline-sources","admin"],"sources":null,"agents":null,"rate":"600/minute"}', 1736942402454);
INSERT INTO public.tokens (hash, name, terms, created) VALUES ('55c3dcdf3f959f41c5e63ccd3f88b9d5e2c8778eea8dfebc01cd137a291d743e', NULL, '{"scopes":["ask"],"sources":null,"agents":null,"rate":"600/minute"}', 1736942402504);

SELECT pg_catalog.setval('public.runs_position_seq', 6, true);

ALTER TABLE ONLY public._sqlx_migrations
    ADD CONSTRAINT _sqlx_migrations_pkey PRIMARY KEY (version);

ALTER TABLE ONLY public.events
    ADD CONSTRAINT events_pkey PRIMARY KEY (run, number);

ALTER TABLE ONLY public.runs
    ADD CONSTRAINT runs_id_key UNIQUE (id);

ALTER TABLE ONLY public.runs
    ADD CONSTRAINT runs_pkey PRIMARY KEY ("position");

ALTER TABLE ONLY public.saved_settings
    ADD CONSTRAINT saved_settings_pkey PRIMARY KEY (id);

ALTER TABLE ONLY public.tokens
    ADD CONSTRAINT tokens_name_key UNIQUE (name);

ALTER TABLE ONLY public.tokens
    ADD CONSTRAINT tokens_pkey PRIMARY KEY (hash);

CREATE INDEX runs_by_session ON public.runs USING btree (caller, session, "position");

CREATE INDEX runs_unfinished ON public.runs USING btree (owner) WHERE (result IS NULL);

ALTER TABLE ONLY public.events
    ADD CONSTRAINT events_run_fkey FOREIGN KEY (run) REFERENCES public.runs(id) ON DELETE CASCADE;

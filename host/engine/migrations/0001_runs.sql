-- A session is the runs that share its id and caller, in order of `position`.
CREATE TABLE runs (
    position INTEGER PRIMARY KEY AUTOINCREMENT,
    id TEXT NOT NULL UNIQUE,
    caller TEXT NOT NULL,
    session TEXT NOT NULL,
    kind TEXT NOT NULL,
    -- The agent that was asked for by name, if any.
    target TEXT NOT NULL,
    state TEXT NOT NULL,
    prompt TEXT NOT NULL,
    -- An agent's folder, which a follow-up needs before there is a result.
    workspace TEXT NOT NULL DEFAULT '',
    -- JSON; null until the run has ended.
    result TEXT,
    -- The process that carries it out, and until when that is known to be alive.
    owner TEXT NOT NULL,
    lease_until BIGINT NOT NULL,
    cancel_requested INTEGER NOT NULL DEFAULT 0,
    -- Milliseconds since 1970.
    created BIGINT NOT NULL,
    updated BIGINT NOT NULL
);
CREATE INDEX runs_by_session ON runs (caller, session, position);
CREATE INDEX runs_unfinished ON runs (owner) WHERE result IS NULL;

CREATE TABLE events (
    run TEXT NOT NULL REFERENCES runs (id) ON DELETE CASCADE,
    number BIGINT NOT NULL,
    event TEXT NOT NULL,
    PRIMARY KEY (run, number)
);

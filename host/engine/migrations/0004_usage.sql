-- Calls to runtimes, agents and tools, summed by the hour. No prompt or argument is kept.
CREATE TABLE usage (
    -- The start of the hour, in milliseconds since 1970.
    hour BIGINT NOT NULL,
    -- The process that made the calls. It alone writes the row.
    process TEXT NOT NULL,
    caller TEXT NOT NULL,
    kind TEXT NOT NULL,
    adapter TEXT NOT NULL,
    -- The model or the tool.
    name TEXT NOT NULL,
    -- `ok`, or the kind of the error.
    outcome TEXT NOT NULL,
    calls BIGINT NOT NULL,
    elapsed_ms BIGINT NOT NULL,
    input_tokens BIGINT NOT NULL,
    output_tokens BIGINT NOT NULL,
    -- Calls whose tokens are a guess.
    estimated_calls BIGINT NOT NULL,
    -- Calls that used tokens at an unknown cost.
    unpriced_calls BIGINT NOT NULL,
    -- Billionths of a US dollar.
    cost_nanos BIGINT NOT NULL,
    PRIMARY KEY (hour, process, caller, kind, adapter, name, outcome)
);

CREATE INDEX usage_by_caller ON usage (caller, hour);

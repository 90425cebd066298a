-- The named tokens of HTTP clients.
CREATE TABLE tokens (
    -- SHA-256 of the secret, in hexadecimal.
    hash TEXT PRIMARY KEY,
    -- Null once it is revoked. The row stays, so that importing an older export cannot bring it back.
    name TEXT UNIQUE,
    -- JSON: its scopes and limits.
    terms TEXT NOT NULL,
    -- Milliseconds since 1970.
    created BIGINT NOT NULL
);

-- What the settings page has saved, where hosts share it. There is at most one row.
CREATE TABLE saved_settings (
    id BIGINT PRIMARY KEY CHECK (id = 1),
    -- Counts the saves, so that none is made from an outdated copy.
    version BIGINT NOT NULL,
    document TEXT NOT NULL
);

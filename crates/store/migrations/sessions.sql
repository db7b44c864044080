-- Times are milliseconds since 1970. A `body` is the JSON that the API gives.

CREATE TABLE sessions (
    id TEXT PRIMARY KEY,
    -- Both are null while it runs.
    stopped_at INTEGER,
    log_bytes INTEGER,
    body TEXT NOT NULL
) STRICT;

CREATE TABLE actions (
    session_id TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE,
    position INTEGER NOT NULL,
    body TEXT NOT NULL,
    PRIMARY KEY (session_id, position)
) STRICT;

CREATE TABLE downloads (
    session_id TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE,
    body TEXT NOT NULL
) STRICT;
CREATE INDEX downloads_by_session ON downloads (session_id);

-- The playground's sign-ins, by the SHA-256 of each key.
CREATE TABLE sign_ins (
    key_hash BLOB PRIMARY KEY,
    expires_at INTEGER NOT NULL
) STRICT;

-- The users beside the server's owner. All else of theirs is in a folder of their own.
CREATE TABLE users (
    name TEXT PRIMARY KEY,
    -- The token's SHA-256. Null once it is revoked.
    token_hash BLOB,
    -- Null for the server's default.
    max_sessions INTEGER,
    created_at INTEGER NOT NULL
) STRICT;

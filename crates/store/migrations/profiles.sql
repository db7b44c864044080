-- A `sealed_` column is AES-256-GCM: the nonce, then the text and its tag. Each is bound to its row and column.

-- Which key the rest is sealed with, and where that is kept.
CREATE TABLE vault (
    only_row INTEGER PRIMARY KEY CHECK (only_row = 1),
    key_id TEXT NOT NULL,
    place TEXT NOT NULL
) STRICT;

CREATE TABLE profiles (
    -- `profile:NAME`, or `workspace:FOLDER` for the logins of a workspace's default session.
    -- `user:NAME` holds only the key of that user's own vault.
    owner TEXT PRIMARY KEY,
    created_at INTEGER NOT NULL,
    last_used INTEGER,
    -- What is no secret, as JSON.
    body TEXT NOT NULL,
    -- The credentials and the proxy.
    sealed_secrets BLOB
) STRICT;

-- One domain's cookies, one origin's local storage, or one IndexedDB database.
CREATE TABLE buckets (
    owner TEXT NOT NULL REFERENCES profiles ON DELETE CASCADE,
    kind TEXT NOT NULL,
    -- A keyed hash of the name, so that the file does not tell which sites were visited.
    slot BLOB NOT NULL,
    sealed_name BLOB NOT NULL,
    sealed_entries BLOB NOT NULL,
    PRIMARY KEY (owner, kind, slot)
) STRICT;

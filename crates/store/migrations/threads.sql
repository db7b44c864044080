-- Chat threads. They outlast their sessions.
CREATE TABLE threads (
    id TEXT PRIMARY KEY,
    -- The one that it last ran in.
    session_id TEXT NOT NULL,
    changed_at INTEGER NOT NULL,
    -- Its history may name any ref below this.
    next_ref INTEGER NOT NULL,
    body TEXT NOT NULL
) STRICT;
CREATE INDEX threads_by_change ON threads (changed_at);
CREATE INDEX threads_by_ref ON threads (next_ref);

-- What a person is shown.
CREATE TABLE thread_events (
    position INTEGER PRIMARY KEY,
    thread_id TEXT NOT NULL REFERENCES threads ON DELETE CASCADE,
    -- Its size, if it may be dropped to save room. Otherwise 0.
    bulk INTEGER NOT NULL,
    body TEXT NOT NULL
) STRICT;
CREATE INDEX thread_events_by_thread ON thread_events (thread_id, position, bulk);

-- What the model is sent.
CREATE TABLE thread_history (
    position INTEGER PRIMARY KEY,
    thread_id TEXT NOT NULL REFERENCES threads ON DELETE CASCADE,
    body TEXT NOT NULL
) STRICT;
CREATE INDEX thread_history_by_thread ON thread_history (thread_id);

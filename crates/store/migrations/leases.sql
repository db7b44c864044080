-- What the server holds on other machines, until it has ended that.
CREATE TABLE leases (
    body TEXT PRIMARY KEY,
    created_at INTEGER NOT NULL
) STRICT;

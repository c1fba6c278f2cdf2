-- Text from outside is stored as JSON, which escapes the NUL that PostgreSQL refuses.

CREATE TABLE banister_sessions (
    -- A hash of owner and id, which may be longer than an index allows.
    session TEXT PRIMARY KEY,
    owner TEXT NOT NULL,
    id TEXT NOT NULL,
    messages BIGINT NOT NULL,
    -- Milliseconds since 1970.
    updated BIGINT NOT NULL
);

CREATE TABLE banister_messages (
    session TEXT NOT NULL REFERENCES banister_sessions ON DELETE CASCADE,
    messages_before BIGINT NOT NULL,
    body TEXT NOT NULL,
    PRIMARY KEY (session, messages_before)
);

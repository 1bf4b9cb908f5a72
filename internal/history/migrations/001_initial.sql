-- `record` is the incident as JSON, and is the truth. The other columns are there to be queried.
CREATE TABLE incidents (
    number     INTEGER PRIMARY KEY AUTOINCREMENT,
    uid        TEXT    NOT NULL UNIQUE,
    revision   INTEGER NOT NULL,
    status     TEXT    NOT NULL,
    severity   TEXT    NOT NULL,
    category   TEXT    NOT NULL,
    subject    TEXT    NOT NULL,
    root       TEXT    NOT NULL,
    opened_at  INTEGER NOT NULL, -- Unix seconds
    ended_at   INTEGER,          -- NULL until it is resolved or closed
    record     TEXT    NOT NULL
) STRICT;
CREATE INDEX incidents_by_opening ON incidents (opened_at);
CREATE INDEX incidents_by_end ON incidents (ended_at);
CREATE INDEX incidents_by_root ON incidents (root, opened_at);

-- Its rowid is the incident's number. Trigrams find any part of a path, a unit name or an address.
CREATE VIRTUAL TABLE incident_words USING fts5 (words, tokenize = 'trigram');

CREATE TABLE samples (
    at     INTEGER PRIMARY KEY, -- Unix seconds
    sample TEXT NOT NULL
) STRICT;

-- Small JSON documents, such as the silences and the service map.
CREATE TABLE facts (
    name  TEXT PRIMARY KEY,
    value TEXT NOT NULL
) STRICT;

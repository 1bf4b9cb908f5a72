-- The incident as JSON. It is the truth: the next two tables are made from it.
CREATE TABLE records (
    number INTEGER PRIMARY KEY,
    record TEXT NOT NULL
) STRICT;

-- What incidents are picked and counted by. It stands apart from the records so that it is quick to scan.
CREATE TABLE incidents (
    number          INTEGER PRIMARY KEY AUTOINCREMENT,
    uid             TEXT    NOT NULL UNIQUE,
    revision        INTEGER NOT NULL,
    status          TEXT    NOT NULL,
    severity        TEXT    NOT NULL,
    category        TEXT    NOT NULL,
    subjects        TEXT    NOT NULL, -- the subjects and the culprit, in lower case
    root            TEXT    NOT NULL,
    cause           TEXT    NOT NULL, -- its kind
    opened_at       INTEGER NOT NULL, -- Unix seconds
    ended_at        INTEGER,          -- NULL until it is resolved or closed
    detect_seconds  REAL,
    recover_seconds REAL,
    ending          TEXT    NOT NULL,
    cure            TEXT    NOT NULL, -- the fix that held
    imported        INTEGER NOT NULL,
    fingerprint     INTEGER           -- of the text that it was last imported from
) STRICT;
CREATE INDEX incidents_by_opening ON incidents (opened_at);
CREATE INDEX incidents_by_end ON incidents (ended_at);
CREATE INDEX incidents_by_root ON incidents (root, opened_at);
CREATE INDEX incidents_by_fingerprint ON incidents (fingerprint) WHERE fingerprint IS NOT NULL;

-- Its rowid is the day of opening times 2^32, plus the number, so that hits come newest first whenever they were imported.
-- Letters without case are left out of the index: many of their scripts put no spaces between words.
-- `tags` has a token each for the severity, the category and the status, so that the index can filter by them.
CREATE VIRTUAL TABLE incident_words USING fts5 (
    words, tags, columnsize = 0, tokenize = "unicode61 remove_diacritics 0 categories 'Lu Ll Lt Nd'"
);
-- Fewer and larger segments, merged 16 at a time, halve the work of a large import.
INSERT INTO incident_words (incident_words, rank) VALUES ('hashsize', 8388608);
INSERT INTO incident_words (incident_words, rank) VALUES ('automerge', 16);
INSERT INTO incident_words (incident_words, rank) VALUES ('crisismerge', 48);

CREATE TABLE samples (
    at     INTEGER PRIMARY KEY, -- Unix seconds
    sample TEXT NOT NULL
) STRICT;

-- Small JSON documents, such as the silences and the service map.
CREATE TABLE facts (
    name  TEXT PRIMARY KEY,
    value TEXT NOT NULL
) STRICT;

-- A host's role may be in the wrong hands, so every column that it writes is bounded here. access.sql says who writes what.

CREATE DOMAIN hermes_sre.label AS text CHECK (octet_length(VALUE) <= 2048);
CREATE DOMAIN hermes_sre.moment AS timestamptz CHECK (VALUE >= '1970-01-01Z' AND VALUE < '2300-01-01Z');
CREATE DOMAIN hermes_sre.seconds AS double precision CHECK (VALUE BETWEEN 0 AND 1e11);

-- The members. Only the administrator writes it.
CREATE TABLE hermes_sre.hosts (
    name     text PRIMARY KEY,
    role     name NOT NULL UNIQUE,
    added_at timestamptz NOT NULL DEFAULT now()
);

CREATE TABLE hermes_sre.heartbeats (
    host       text PRIMARY KEY REFERENCES hermes_sre.hosts ON DELETE CASCADE,
    written_at timestamptz NOT NULL,
    state      text NOT NULL CHECK (state IN ('running', 'stopped', 'shutdown')),
    since      hermes_sre.moment NOT NULL CHECK (since <= written_at), -- when this unbroken run of heartbeats began
    beat       interval NOT NULL DEFAULT '15 s' CHECK (beat BETWEEN '0' AND '1 day'), -- the time between two of them
    dead_after interval NOT NULL CHECK (dead_after BETWEEN '0' AND '1 day'),
    release    hermes_sre.label NOT NULL,
    boot_id    hermes_sre.label NOT NULL,
    addresses  inet[] NOT NULL CHECK (
        cardinality(addresses) <= 256 AND coalesce(array_ndims(addresses), 1) = 1 AND array_position(addresses, NULL) IS NULL),
    -- It counts the host's transactions on incidents. If it goes back, the database has lost some of them.
    writes     bigint NOT NULL DEFAULT 0
);
CREATE INDEX heartbeats_by_time ON hermes_sre.heartbeats (written_at) WHERE state = 'running';

-- What a host tells the others about a fault, a page or a fix that is under way.
CREATE TABLE hermes_sre.notes (
    host  text NOT NULL REFERENCES hermes_sre.hosts ON DELETE CASCADE,
    topic hermes_sre.label NOT NULL,
    since hermes_sre.moment NOT NULL DEFAULT clock_timestamp(),
    body  json NOT NULL CHECK (octet_length(body::text) <= 32768),
    PRIMARY KEY (host, topic)
);
CREATE INDEX notes_by_topic ON hermes_sre.notes (topic, since);

-- The key includes the host, so that no host can take another's place by using its uid. The rows outlast a membership.
CREATE TABLE hermes_sre.incidents (
    host            text NOT NULL,
    uid             text COLLATE "C" NOT NULL CHECK (uid ~ '^[0-9A-Za-z_-]+$' AND length(uid) <= 64),
    written_at      timestamptz NOT NULL,
    revision        bigint NOT NULL,
    stamp           hermes_sre.label NOT NULL, -- history.Version.Stamp, or empty once the row no longer follows the host's record
    id              hermes_sre.label NOT NULL,
    status          hermes_sre.label NOT NULL,
    severity        text NOT NULL CHECK (severity IN ('P0', 'P1', 'P2', 'P3')),
    category        hermes_sre.label NOT NULL,
    title           hermes_sre.label NOT NULL,
    subjects        hermes_sre.label NOT NULL, -- the subjects and the culprit, in lower case
    root            hermes_sre.label NOT NULL,
    cause           hermes_sre.label NOT NULL, -- its kind
    cause_uid       hermes_sre.label NOT NULL, -- the incident on another host that is the cause, or empty
    opened_at       hermes_sre.moment NOT NULL,
    ended_at        hermes_sre.moment,         -- NULL until it is resolved or closed
    detect_seconds  hermes_sre.seconds,
    recover_seconds hermes_sre.seconds,
    ending          hermes_sre.label NOT NULL,
    cure            hermes_sre.label NOT NULL, -- the fix that held
    imported        boolean NOT NULL,
    origin          hermes_sre.label NOT NULL, -- the host that the record names: another one after an import, a clone or a rename
    tokens          tsvector NOT NULL,         -- the type itself holds at most 1 MiB
    words           text NOT NULL CHECK (octet_length(words) <= 131072),
    record          json NOT NULL CHECK (octet_length(record::text) <= 262144),
    PRIMARY KEY (host, uid)
) WITH (toast_tuple_target = 1024);
-- The records move out of line first, which keeps a scan of the other columns short.
ALTER TABLE hermes_sre.incidents ALTER tokens SET STORAGE MAIN;

CREATE INDEX incidents_by_uid ON hermes_sre.incidents (uid);
CREATE INDEX incidents_by_opening ON hermes_sre.incidents (opened_at);
CREATE INDEX incidents_by_end ON hermes_sre.incidents (ended_at) WHERE ended_at IS NOT NULL;
CREATE INDEX incidents_by_root ON hermes_sre.incidents (root, opened_at);
CREATE INDEX incidents_by_cause ON hermes_sre.incidents (cause, opened_at);
CREATE INDEX incidents_by_token ON hermes_sre.incidents USING gin (tokens);
CREATE INDEX incidents_open ON hermes_sre.incidents (host) WHERE ended_at IS NULL;
CREATE INDEX incidents_of_victims ON hermes_sre.incidents (cause_uid) WHERE cause_uid <> '';
CREATE INDEX incidents_inherited ON hermes_sre.incidents (host) WHERE imported OR origin <> host;

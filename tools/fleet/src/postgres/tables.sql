-- The tables of format 1, which `format_2.sql` extends.
CREATE EXTENSION IF NOT EXISTS vector;
CREATE SCHEMA IF NOT EXISTS dormouse;

CREATE TABLE dormouse.robots (
    robot text PRIMARY KEY,
    store bigint NOT NULL,
    push bigint NOT NULL,
    first_pushed timestamptz NOT NULL DEFAULT now(),
    last_pushed timestamptz NOT NULL DEFAULT now(),
    faded double precision NOT NULL DEFAULT 0,
    manifest text NOT NULL DEFAULT '',
    checksum bigint NOT NULL DEFAULT 0
);
CREATE INDEX ON dormouse.robots (store);

-- `score` is as it was when the robot's `faded` was this row's, so a night changes no row here.
CREATE TABLE dormouse.pushed (
    robot text,
    id bigint,
    key text,
    score double precision NOT NULL,
    pinned boolean NOT NULL,
    dreamt integer NOT NULL,
    faded double precision NOT NULL,
    revision bigint NOT NULL,
    checksum bigint NOT NULL,
    time timestamptz NOT NULL,
    time_nanos integer NOT NULL,
    x double precision,
    y double precision,
    z double precision,
    episode bigint,
    tags text[] NOT NULL,
    note text,
    source text,
    media_type text,
    payload bytea,
    reaction real,
    night bigint,
    dream_modalities text[],
    dream_sources bigint[],
    PRIMARY KEY (robot, id)
);

CREATE TABLE dormouse.steps (
    robot text,
    number bigint,
    observation real[] NOT NULL,
    action bigint NOT NULL,
    reward real NOT NULL,
    ending text,
    checksum bigint NOT NULL,
    PRIMARY KEY (robot, number)
);

-- The versions of states, in pieces. The manifest names them by checksum.
CREATE TABLE dormouse.states (
    robot text,
    checksum bigint,
    start bigint,
    bytes bytea NOT NULL,
    PRIMARY KEY (robot, checksum, start)
);

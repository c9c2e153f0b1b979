-- Brings the tables of format 1 up to date. Robots that run release 0.1.0 can still push to them,
-- and `fields` is null in exactly the rows that they write.
ALTER TABLE dormouse.pushed
    ADD qx double precision,
    ADD qy double precision,
    ADD qz double precision,
    ADD qw double precision,
    ADD frame text,
    ADD fields json;

ALTER TABLE dormouse.steps
    ADD step_stream bigint,
    ADD step_arrays bytea;

-- The columns that pushes have added to `pushed` for fields.
CREATE TABLE dormouse.fields (
    name text PRIMARY KEY,
    field text NOT NULL,
    type text NOT NULL,
    position integer NOT NULL UNIQUE
);

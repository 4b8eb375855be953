-- The types that the parts of adoption pass to each other.
--
-- Adoption finds the columns to widen (scope.sql) and the objects that depend on them
-- (dependents.sql). From these it makes a plan of steps, blockers and warnings (plan.sql). A dry
-- run returns the plan, and a real run carries it out first (run.sql). All of it runs with the
-- caller's rights.

-- begin released 0.1.0
CREATE TYPE snowflake_adopt_step AS (
    step integer,
    kind text,
    action text,
    object text,
    detail text,
    hint text,
    sql text,
    rewrite_bytes bigint
);
-- end released
COMMENT ON TYPE snowflake_adopt_step IS 'a step, warning or blocker of snowflake_adopt';

CREATE TYPE snowflake_internal.adopt_row AS (
    step integer, kind text, action text, object text, detail text, hint text, sql text,
    rewrite_bytes bigint);

-- A blocker or a warning.
CREATE TYPE snowflake_internal.adopt_finding AS (kind text, object text, detail text, hint text);

-- What a call asks for.
CREATE TYPE snowflake_internal.adopt_request AS (
    schemas name[],
    tables text[],
    also text[],
    skip text[],
    widen_suspects boolean,
    layout snowflake_layout,
    id_function name,
    path name[],  -- the schemas on the caller's search path
    subject text, -- what an error says cannot be adopted
    with_total boolean
);

-- A column, or with no number a whole table.
CREATE TYPE snowflake_internal.adopt_place AS (rel regclass, num smallint);

-- A column that will hold the new IDs.
CREATE TYPE snowflake_internal.adopt_column AS (
    rel regclass,
    num smallint,
    name name,
    label text,
    type regtype,
    wide_type regtype,    -- NULL unless the column must be widened
    inherited boolean,
    is_key boolean,       -- a key itself, in its table or a child
    gets_default boolean, -- a key whose default is not new_default yet
    is_root boolean,      -- a key in its own table
    new_default text,
    by_value boolean      -- of type numeric, float or text, so that a value may not fit
);

-- An object that widening would disturb.
CREATE TYPE snowflake_internal.adopt_dependent AS (
    class regclass,
    id oid,
    sub integer,     -- a column's number, or 0
    depth integer,   -- greater than that of all it depends on; NULL in a cycle
    kind text,       -- as pg_identify_object has it
    identity text,
    label text,
    host regclass,   -- the relation that it is, or is on
    owner oid,       -- NULL if it goes with its host's
    schema oid,      -- NULL if making it needs no right on a schema
    drop_sql text,   -- NULL if it goes with another object
    create_sql text, -- empty if it comes back by itself; NULL if it cannot be remade
    expressions text -- what it computes from a row of its host, as a select list
);

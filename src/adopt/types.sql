-- The types that the steps of adoption pass to each other.
--
-- Adoption surveys the columns to widen and the objects that depend on them (survey/), and follows
-- the keys through the database's code (trace/). From these it learns the blockers and warnings
-- (findings/), and makes a plan of steps, which it carries out under locks (plan/) or leaves to the
-- program pg_snowflake (online/). It runs with the caller's rights, except for users' functions
-- (plan/owners.sql).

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

-- The arguments of snowflake_adopt_all, and the caller's search path.
CREATE TYPE snowflake_internal.request AS (
    schemas name[],
    tables text[],
    also text[],
    skip text[],
    widen_suspects boolean,
    layout snowflake_layout,
    id_function name,
    accept text[],
    widen_only boolean,
    widen_all boolean, -- takes every integer column for a suspect, if those are widened
    path name[],     -- the schemas in which to look for a table
    search_path text -- the setting, under which the user's own expressions run
);

-- A column, or with no number a whole table.
CREATE TYPE snowflake_internal.column_ref AS (rel regclass, num smallint);

-- A column that will hold the new IDs.
CREATE TYPE snowflake_internal.id_column AS (
    rel regclass,
    num smallint,
    name name,
    label text,
    type regtype,
    wide_type regtype,      -- NULL unless the column must be widened
    by_value boolean,       -- of type numeric, float or text, so that a value may not fit
    inherited boolean,
    identity "char",        -- as in pg_attribute
    old_default text,
    uses_sequence boolean,  -- in its old default
    draws_number boolean,   -- its old default uses a sequence, or issues an ID
    is_key boolean,         -- a key itself, in its table or a child
    is_root boolean,        -- a key in its own table
    gets_default boolean,   -- a key whose default is not new_default yet
    new_default text,
    keeps_layout boolean,   -- the old default names a layout, and so the new one does
    layout snowflake_layout -- that of a key's new IDs, unless its default computes it
);

-- An object that widening would disturb.
CREATE TYPE snowflake_internal.dependent AS (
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

-- The sequence that a key is to own, parked.
CREATE TYPE snowflake_internal.key_sequence AS (
    rel regclass,
    num smallint,
    name name,
    identity "char",
    old regclass,  -- the one that numbers the key now; NULL if an earlier release has dropped it
    new text,      -- the name of one that must be made: for an identity, or a key that shares "old"
    is_shared boolean,
    users text[]   -- the labels of whatever else needs "old" as it is
);

-- An adopted key that is to be numbered by a sequence again.
CREATE TYPE snowflake_internal.reverted_key AS (
    rel regclass,
    num smallint,
    name name,
    seq regclass, -- the one that it owns, if any
    target text,  -- the one that will number it
    state jsonb,  -- how that counted before it was parked
    comment text, -- the user's own, on seq
    layout snowflake_layout
);

-- A blocker or a warning. Our code tells one finding from another by its code, and never by its
-- wording. The object is a label, such as "column public.orders.id".
CREATE TYPE snowflake_internal.finding AS (code text, kind text, object text, detail text,
    hint text);

CREATE TYPE snowflake_internal.step_action AS ENUM (
    -- Those of a run with locks, which the manual names.
    'lock', 'drop', 'widen', 'default', 'remake', 'refresh', 'analyze', 'total',
    -- Those that only an online run has.
    'shadow', 'copy', 'index', 'catch_up', 'verify', 'issue', 'swap', 'set_default');

CREATE TYPE snowflake_internal.step AS (
    action snowflake_internal.step_action, object text, detail text, sql text,
    rewrite_bytes bigint);

CREATE TYPE snowflake_internal.plan AS (
    cols snowflake_internal.id_column[],
    deps snowflake_internal.dependent[],
    locks bigint,
    findings snowflake_internal.finding[], -- blockers, then warnings
    steps snowflake_internal.step[]
);

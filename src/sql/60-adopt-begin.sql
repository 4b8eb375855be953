-- snowflake_adopt: its types, and the helpers that all its parts use.
--
-- A call finds the columns to widen (61), and the SQL that drops and remakes (62) each object that
-- depends on them (63). From these it makes a plan: steps (64), and blockers and warnings (65 to
-- 67). A dry run returns the plan, and a real run carries it out first (68).
--
-- Names that begin with _snowflake are internal. All of it runs with the caller's rights.
--
-- Functions with SQL-standard bodies are bound by OID, so they can call each other wherever the
-- extension is moved. Those in PL/pgSQL call none of ours. But a body binds to the best match on
-- the search path, and the extension's schema may hold a stranger's format(text, name). So all is
-- made in an empty schema, and moved when it is bound (69).

CREATE SCHEMA _snowflake_adopt_build;
SET LOCAL search_path = _snowflake_adopt_build, pg_temp;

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
COMMENT ON TYPE snowflake_adopt_step IS 'a step, warning or blocker of snowflake_adopt';

CREATE TYPE _snowflake_adopt_finding AS (kind text, object text, detail text, hint text);
COMMENT ON TYPE _snowflake_adopt_finding IS 'internal: a blocker or a warning';

CREATE TYPE _snowflake_adopt_column AS (
    rel regclass,
    num smallint,
    name name,
    label text,
    type regtype,
    wide_type regtype,   -- NULL unless the column must be widened
    inherited boolean,
    is_key boolean,      -- the key itself, in its table or a child
    gets_default boolean -- a key that does not call snowflake_nextval yet
);
COMMENT ON TYPE _snowflake_adopt_column IS 'internal: a column that will hold the new IDs';

CREATE TYPE _snowflake_adopt_dependent AS (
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
COMMENT ON TYPE _snowflake_adopt_dependent IS 'internal: an object that widening would disturb';

CREATE FUNCTION _snowflake_adopt_schema() RETURNS regnamespace
LANGUAGE sql STABLE
RETURN (SELECT extnamespace FROM pg_extension WHERE extname = 'snowflake');
COMMENT ON FUNCTION _snowflake_adopt_schema IS 'internal: the schema that the extension is in';

CREATE FUNCTION _snowflake_adopt_pattern(identifier text) RETURNS text
LANGUAGE sql IMMUTABLE STRICT
RETURN $$(?<![\w$])"?$$
    || regexp_replace(replace(identifier, '"', '""'), $$[][\\.^$*+?(){}|]$$, $$\\\&$$, 'g')
    || $$"?(?![\w$])$$;
COMMENT ON FUNCTION _snowflake_adopt_pattern IS
    'internal: a regular expression that finds a name in source code';

-- Some questions only the server can answer: would this parse, would that CHECK pass?
CREATE FUNCTION _snowflake_adopt_try(
    statement text, path text DEFAULT 'pg_catalog, pg_temp',
    OUT answer text, OUT error_code text, OUT error_message text)
LANGUAGE plpgsql STRICT
SET search_path = pg_catalog, pg_temp
-- An error is better than an answer from the rows that a policy lets through.
SET row_security = off
AS $$
DECLARE
    is_query CONSTANT boolean := statement !~ '^ALTER';
BEGIN
    PERFORM set_config('search_path', path, true);
    IF is_query THEN
        -- It may call the user's functions, and a rollback would not undo their nextval.
        SET LOCAL transaction_read_only = on;
        EXECUTE statement INTO answer;
    ELSE
        EXECUTE statement;
    END IF;
    RAISE SQLSTATE 'SFUND';
EXCEPTION
    WHEN SQLSTATE 'SFUND' THEN
        RETURN;
    WHEN lock_not_available OR transaction_rollback THEN
        RAISE;
    WHEN OTHERS THEN
        error_code := SQLSTATE;
        error_message := SQLERRM;
END
$$;
COMMENT ON FUNCTION _snowflake_adopt_try IS
    'internal: run a statement, undo it, and return its value or its error';

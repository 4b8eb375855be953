-- Runs a statement, undoes it, and returns its value or its error. Only the server can say whether
-- a definition would parse or a CHECK would pass. A query may call users' functions only if it is
-- given the role that is to run them, which is owner_of its table.
CREATE FUNCTION snowflake_internal.trial(
    statement text, path text DEFAULT 'pg_catalog, pg_temp', role oid DEFAULT 0,
    OUT answer text, OUT error_code text, OUT error_message text)
LANGUAGE plpgsql STRICT
SET search_path = pg_catalog, pg_temp
-- Fail, rather than answer from only the rows that a policy lets through.
SET row_security = off
AS $$
DECLARE
    is_query CONSTANT boolean := statement !~ '^ALTER';
BEGIN
    PERFORM set_config('search_path', path, true);
    IF is_query THEN
        -- It may call the user's functions, and a rollback would not undo their nextval.
        SET LOCAL transaction_read_only = on;
        answer := snowflake_internal.run_as(role, statement);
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

-- A query for one row of a table as it will be, all NULL but for one column. It is called for each
-- trial, so it is in PL/pgSQL, which keeps its plan.
CREATE FUNCTION snowflake_internal.stand_in_query(
    tbl regclass, cols snowflake_internal.id_column[], filled smallint DEFAULT 0,
    value bigint DEFAULT NULL)
RETURNS text
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN 'SELECT ' || string_agg(
        format('%L::%s AS %I', CASE a.attnum WHEN filled THEN value END,
               coalesce(c.wide_type, nullif(t.typbasetype, 0)::regtype, t.oid::regtype), a.attname),
        ', ' ORDER BY a.attnum)
    FROM pg_attribute a
    JOIN pg_type t ON t.oid = a.atttypid
    LEFT JOIN unnest(cols) c ON c.rel = a.attrelid AND c.num = a.attnum
    WHERE a.attrelid = tbl AND a.attnum > 0;
END
$$;

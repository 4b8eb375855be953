-- Helpers that all parts of adoption use.

-- The schema that the extension is in.
CREATE FUNCTION snowflake_internal.adopt_schema() RETURNS regnamespace
LANGUAGE sql STABLE AS $$
    SELECT (SELECT extnamespace FROM pg_extension WHERE extname = 'snowflake');
$$;

-- A regular expression that finds a name in source code.
CREATE FUNCTION snowflake_internal.adopt_pattern(identifier text) RETURNS text
LANGUAGE sql IMMUTABLE STRICT AS $body$
    SELECT $$(?<![\w$])"?$$
        || regexp_replace(replace(identifier, '"', '""'), $$[][\\.^$*+?(){}|]$$, $$\\\&$$, 'g')
        || $$"?(?![\w$])$$;
$body$;

-- pg_depend has an index on either end. Until the catalogs are analyzed after a restore, the query
-- planner cannot tell which is better, and the wrong one makes our time grow with the square of the
-- schema. OFFSET hides the caller's other conditions from it, which leaves it only the right one.

-- What an object depends on.
CREATE FUNCTION snowflake_internal.adopt_depends_from(class oid, id oid)
RETURNS TABLE (sub integer, ref_class oid, ref_id oid, ref_sub integer, type "char")
LANGUAGE sql STABLE AS $$
    SELECT objsubid, refclassid, refobjid, refobjsubid, deptype
    FROM pg_depend WHERE classid = class AND objid = id OFFSET 0;
$$;

-- What depends on an object.
CREATE FUNCTION snowflake_internal.adopt_depends_on(ref_class oid, ref_id oid)
RETURNS TABLE (class oid, id oid, sub integer, ref_sub integer, type "char")
LANGUAGE sql STABLE AS $$
    SELECT classid, objid, objsubid, refobjsubid, deptype
    FROM pg_depend WHERE refclassid = ref_class AND refobjid = ref_id OFFSET 0;
$$;

-- Run a statement, undo it, and return its value or its error.
-- Only the server can say whether a definition would parse or a CHECK would pass, so we try it in a
-- subtransaction that is always rolled back.
CREATE FUNCTION snowflake_internal.adopt_try(
    statement text, path text DEFAULT 'pg_catalog, pg_temp',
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

-- Make every connection plan its statements again after this transaction.
CREATE FUNCTION snowflake_internal.adopt_discard_plans() RETURNS void
    AS 'MODULE_PATHNAME', 'snowflake_discard_plans' LANGUAGE c;

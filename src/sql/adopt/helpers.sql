-- Helpers that all parts of adoption use.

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

-- pg_depend has an index on either end. Until the catalogs are analyzed after a restore, the query
-- planner cannot tell which is better, and the wrong one makes our time grow with the square of the
-- schema. OFFSET hides the caller's other conditions from it, which leaves it only the right one.

CREATE FUNCTION _snowflake_adopt_depends_from(class oid, id oid)
RETURNS TABLE (sub integer, ref_class oid, ref_id oid, ref_sub integer, type "char")
LANGUAGE sql STABLE
BEGIN ATOMIC
    SELECT objsubid, refclassid, refobjid, refobjsubid, deptype
    FROM pg_depend WHERE classid = class AND objid = id OFFSET 0;
END;
COMMENT ON FUNCTION _snowflake_adopt_depends_from IS 'internal: what an object depends on';

CREATE FUNCTION _snowflake_adopt_depends_on(ref_class oid, ref_id oid)
RETURNS TABLE (class oid, id oid, sub integer, ref_sub integer, type "char")
LANGUAGE sql STABLE
BEGIN ATOMIC
    SELECT classid, objid, objsubid, refobjsubid, deptype
    FROM pg_depend WHERE refclassid = ref_class AND refobjid = ref_id OFFSET 0;
END;
COMMENT ON FUNCTION _snowflake_adopt_depends_on IS 'internal: what depends on an object';

-- Only the server can say whether a definition would parse or a CHECK would pass, so we try it in a
-- subtransaction that is always rolled back.
CREATE FUNCTION _snowflake_adopt_try(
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
COMMENT ON FUNCTION _snowflake_adopt_try IS
    'internal: run a statement, undo it, and return its value or its error';

CREATE FUNCTION _snowflake_adopt_discard_plans() RETURNS void
    AS 'MODULE_PATHNAME', 'snowflake_discard_plans' LANGUAGE c;
COMMENT ON FUNCTION _snowflake_adopt_discard_plans IS
    'internal: make every connection plan its statements again after this transaction';

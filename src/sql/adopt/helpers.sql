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

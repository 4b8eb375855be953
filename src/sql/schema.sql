-- requires: from_plain.sql
-- The schema snowflake_internal, which holds all that the manual does not name.
--
-- A script runs as a superuser, with the extension's schema on its search path, and another role
-- may have put a better match for a function or an operator there. So the scripts bind no name
-- that way: CONTRIBUTING.md has the rules, under "Changing the SQL".

-- A Rails schema.rb makes this schema before it creates the extension. Dropping it also rids it of
-- its owner, grants and default privileges.
DO $$
DECLARE
    contents pg_catalog.text;
BEGIN
    IF pg_catalog.current_schema() OPERATOR(pg_catalog.=) 'snowflake_internal' THEN
        RAISE reserved_name USING
            MESSAGE = 'extension "snowflake" cannot be in schema "snowflake_internal"',
            DETAIL = 'The extension keeps that schema for its internal objects.';
    END IF;
    DROP SCHEMA IF EXISTS snowflake_internal RESTRICT;
EXCEPTION WHEN dependent_objects_still_exist THEN
    GET STACKED DIAGNOSTICS contents = PG_EXCEPTION_DETAIL;
    RAISE duplicate_schema USING
        MESSAGE = 'schema "snowflake_internal" already exists and is not empty',
        DETAIL = contents, HINT = 'Rename that schema. The extension needs the name for its own.';
END
$$;

CREATE SCHEMA snowflake_internal;
COMMENT ON SCHEMA snowflake_internal IS 'the internal objects of the extension snowflake';

-- Default privileges may have let other roles create objects here, which our functions would call.
DO $$
DECLARE
    grantee pg_catalog.regrole;
BEGIN
    FOR grantee IN
        SELECT acl.grantee FROM pg_catalog.pg_namespace, pg_catalog.aclexplode(nspacl) acl
        WHERE nspname OPERATOR(pg_catalog.=) 'snowflake_internal'
            AND acl.grantee OPERATOR(pg_catalog.<>) ALL (ARRAY[nspowner, '0'])
    LOOP
        EXECUTE pg_catalog.format('REVOKE ALL ON SCHEMA snowflake_internal FROM %s', grantee);
    END LOOP;
END
$$;
REVOKE ALL ON SCHEMA snowflake_internal FROM PUBLIC;
GRANT USAGE ON SCHEMA snowflake_internal TO PUBLIC;

-- Connections that still run an older library could not call what the script is about to make, so
-- this asks for a restart. It also notes the worker ids in the data directory.
CREATE FUNCTION snowflake_internal.begin_script() RETURNS void
    AS 'MODULE_PATHNAME', 'snowflake_begin_script' LANGUAGE c;
SELECT snowflake_internal.begin_script();

-- The server makes a table, view or row type in pg_catalog only under this setting. It would
-- outlast the script, so last/reset.sql resets it.
SELECT pg_catalog.set_config('allow_system_table_mods', 'on', true)
WHERE pg_catalog.current_schema() OPERATOR(pg_catalog.=) 'pg_catalog';

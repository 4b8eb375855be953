-- A database that has the plain SQL edition moves to the extension. Its documented functions become
-- members, which the script then replaces, so defaults, views and all else that uses them go on.
-- last/from_plain.sql does the rest. A plain role made the edition, so nothing of it is run.

-- An update skips this.
-- begin released 0.1.0
DO $$
DECLARE
    edition_owner pg_catalog.oid := (
        SELECT relowner FROM pg_catalog.pg_class
        WHERE oid OPERATOR(pg_catalog.=) pg_catalog.to_regclass('snowflake_internal.open_block'));
    signature pg_catalog.text;
    existing pg_catalog.regprocedure;
    owner pg_catalog.oid;
BEGIN
    IF NOT (SELECT pg_catalog.pg_has_role(extowner, edition_owner, 'USAGE')
            FROM pg_catalog.pg_extension WHERE extname OPERATOR(pg_catalog.=) 'snowflake') THEN
        RAISE insufficient_privilege USING
            MESSAGE = 'must be owner of the plain SQL edition to replace it with the extension';
    END IF;

    FOREACH signature IN ARRAY ARRAY[
        'nextval()', 'id()', 'currval()', 'decode(bigint)', 'timestamp(bigint)', 'advance(bigint)',
        'make(timestamp with time zone, integer, integer)',
        'min_id(timestamp with time zone)', 'max_id(timestamp with time zone)',
        'in_range(bigint, timestamp with time zone, timestamp with time zone)']
    LOOP
        existing := pg_catalog.to_regprocedure(
            pg_catalog.format('%I.snowflake_%s', pg_catalog.current_schema(), signature));
        SELECT proowner INTO owner FROM pg_catalog.pg_proc
        WHERE oid OPERATOR(pg_catalog.=) existing;
        IF owner OPERATOR(pg_catalog.=) edition_owner THEN
            EXECUTE pg_catalog.format('ALTER FUNCTION %s OWNER TO CURRENT_USER', existing);
            EXECUTE pg_catalog.format('ALTER EXTENSION snowflake ADD FUNCTION %s', existing);
        ELSIF existing IS NOT NULL THEN
            -- Before 14.5, the server would replace it, and leave it to its owner.
            RAISE duplicate_function USING
                MESSAGE = pg_catalog.format('function %s already exists', existing);
        ELSIF edition_owner IS NOT NULL THEN
            RAISE invalid_schema_name USING
                MESSAGE = pg_catalog.format('the plain SQL edition is not in schema "%s"',
                                            pg_catalog.current_schema()),
                HINT = 'Name the schema of its functions in CREATE EXTENSION snowflake SCHEMA.';
        END IF;
    END LOOP;

    IF edition_owner IS NOT NULL THEN
        ALTER SCHEMA snowflake_internal RENAME TO snowflake_plain_edition;
    END IF;
END
$$;
-- end released

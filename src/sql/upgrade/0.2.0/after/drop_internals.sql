-- The old internal functions and types, now that no documented object uses them.
DO $$
DECLARE
    statement pg_catalog.text;
BEGIN
    FOR statement IN
        SELECT pg_catalog.format('DROP %s %s', o.type, pg_catalog.string_agg(o.identity, ', '))
        FROM pg_catalog.pg_extension e
        JOIN pg_catalog.pg_depend d ON d.refobjid OPERATOR(pg_catalog.=) e.oid
            AND d.refclassid OPERATOR(pg_catalog.=) e.tableoid
            AND d.deptype OPERATOR(pg_catalog.=) 'e',
            pg_catalog.pg_identify_object(d.classid, d.objid, 0) o,
            pg_catalog.pg_identify_object_as_address(d.classid, d.objid, 0) a
        WHERE e.extname OPERATOR(pg_catalog.=) 'snowflake' AND pg_catalog.array_to_string(
            a.object_names, '.') OPERATOR(pg_catalog.~) '(^|[.])_snowflake_[a-z_]+$'
        GROUP BY o.type ORDER BY o.type
    LOOP
        EXECUTE statement;
    END LOOP;
END
$$;

DROP FUNCTION snowflake_read_status();

-- snowflake_adopt and snowflake_adopt_all gain arguments, so they are made anew. The old ones step
-- aside until after/adopt_grants.sql has copied their grants. 0.1.0 has only the first.
DO $$
DECLARE
    old pg_catalog.regprocedure;
BEGIN
    FOR old IN
        SELECT p.oid FROM pg_catalog.pg_proc p, pg_catalog.pg_depend d, pg_catalog.pg_extension e
        WHERE p.proname OPERATOR(pg_catalog.=) ANY ('{snowflake_adopt, snowflake_adopt_all}')
            AND e.extname OPERATOR(pg_catalog.=) 'snowflake'
            AND (d.classid, d.objid, d.refclassid, d.refobjid, d.deptype)
                OPERATOR(pg_catalog.=) (p.tableoid, p.oid, e.tableoid, e.oid, 'e')
    LOOP
        EXECUTE pg_catalog.format('ALTER FUNCTION %s SET SCHEMA snowflake_internal', old);
    END LOOP;
END
$$;

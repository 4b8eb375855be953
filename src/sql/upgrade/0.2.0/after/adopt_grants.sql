-- Gives the new snowflake_adopt and snowflake_adopt_all the old ones' grants, and drops the old.
CREATE FUNCTION snowflake_internal.replacing_statements() RETURNS SETOF pg_catalog.text
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    pair record;
BEGIN
    FOR pair IN
        SELECT old.oid::regprocedure AS old, new.oid::regprocedure AS new, old.proacl AS acl,
            old.proowner AS owner
        FROM pg_proc old JOIN pg_proc new USING (proname)
        JOIN pg_depend d ON (d.classid, d.objid, d.deptype) = (new.tableoid, new.oid, 'e')
        JOIN pg_extension e ON e.oid = d.refobjid AND e.extname = 'snowflake'
        WHERE proname IN ('snowflake_adopt', 'snowflake_adopt_all') AND new.oid <> old.oid
            AND old.pronamespace = 'snowflake_internal'::regnamespace
    LOOP
        RETURN QUERY
            SELECT format('REVOKE ALL ON FUNCTION %s FROM PUBLIC', pair.new)
            WHERE pair.acl IS NOT NULL
            UNION ALL
            SELECT format('GRANT EXECUTE ON FUNCTION %s TO %s %s', pair.new,
                coalesce(nullif(grantee, 0)::regrole::text, 'PUBLIC'),
                CASE WHEN is_grantable THEN 'WITH GRANT OPTION' END)
            FROM aclexplode(pair.acl) WHERE grantee <> pair.owner;
        -- The server takes a script's grants for the extension's own, which a dump leaves out.
        RETURN NEXT format('DELETE FROM pg_catalog.pg_init_privs'
            ' WHERE classoid OPERATOR(pg_catalog.=) %L AND objoid OPERATOR(pg_catalog.=) %L',
            'pg_proc'::regclass::oid, pair.new::oid);
        RETURN NEXT format('DROP FUNCTION %s', pair.old);
    END LOOP;
END
$$;

-- They run out here, where the database's event triggers have their usual search path.
DO $$
DECLARE
    statement pg_catalog.text;
BEGIN
    FOR statement IN SELECT * FROM snowflake_internal.replacing_statements() LOOP
        EXECUTE statement;
    END LOOP;
END
$$;

DROP FUNCTION snowflake_internal.replacing_statements;

-- Gives the new snowflake_adopt and snowflake_adopt_all the old ones' grants, and drops the old.
CREATE PROCEDURE snowflake_internal.replace_old_functions()
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    pair record;
    statement text;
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
        FOR statement IN
            SELECT format('REVOKE ALL ON FUNCTION %s FROM PUBLIC', pair.new)
            WHERE pair.acl IS NOT NULL
            UNION ALL
            SELECT format('GRANT EXECUTE ON FUNCTION %s TO %s %s', pair.new,
                coalesce(nullif(grantee, 0)::regrole::text, 'PUBLIC'),
                CASE WHEN is_grantable THEN 'WITH GRANT OPTION' END)
            FROM aclexplode(pair.acl) WHERE grantee <> pair.owner
        LOOP
            EXECUTE statement;
        END LOOP;
        -- The server takes a script's grants for the extension's own, which a dump leaves out.
        DELETE FROM pg_init_privs WHERE (classoid, objoid) = ('pg_proc'::regclass, pair.new);
        EXECUTE format('DROP FUNCTION %s', pair.old);
    END LOOP;
END
$$;

CALL snowflake_internal.replace_old_functions();
DROP PROCEDURE snowflake_internal.replace_old_functions;

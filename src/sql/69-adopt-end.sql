-- snowflake_adopt: moving its objects, now that they are bound, into the extension's schema.

DO $$
DECLARE
    home CONSTANT regnamespace := _snowflake_adopt_schema();
    member record;
BEGIN
    FOR member IN
        SELECT o.type, d.objid
        FROM pg_depend d, pg_identify_object(d.classid, d.objid, 0) o
        WHERE d.refclassid = 'pg_namespace'::regclass
            AND d.refobjid = '_snowflake_adopt_build'::regnamespace
    LOOP
        EXECUTE format('ALTER %s %s SET SCHEMA %s', member.type,
            CASE member.type WHEN 'type' THEN member.objid::regtype::text
                ELSE member.objid::regprocedure::text END, home);
    END LOOP;
    PERFORM set_config('search_path', format('%s, pg_temp', home), true);
END
$$;

ALTER EXTENSION snowflake DROP SCHEMA _snowflake_adopt_build;
DROP SCHEMA _snowflake_adopt_build;

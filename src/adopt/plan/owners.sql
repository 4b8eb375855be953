-- A function in a CHECK or an index runs as its table's owner, never as whoever adopts or checks
-- the table. src/pg/base/users_code.cpp says what happens where there is no such role.
CREATE FUNCTION snowflake_internal.run_as(role oid, statements text) RETURNS text
    AS 'MODULE_PATHNAME', 'snowflake_run_as' LANGUAGE c STRICT;

-- These tables, and all their partitions and children.
CREATE FUNCTION snowflake_internal.with_children(tables oid[]) RETURNS SETOF oid
LANGUAGE sql STABLE ROWS 1 AS $$
    WITH RECURSIVE family (rel) AS (
        SELECT unnest(tables)
        UNION
        SELECT i.inhrelid FROM family f, LATERAL (
            SELECT inhrelid FROM pg_inherits WHERE inhparent = f.rel OFFSET 0) i
    )
    SELECT rel FROM family;
$$;

-- The one role that owns these tables and their children, if it can read them. Otherwise 0.
CREATE FUNCTION snowflake_internal.owner_of(VARIADIC tables oid[]) RETURNS oid
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN (
        SELECT CASE WHEN count(DISTINCT t.relowner) = 1 AND bool_and(
                has_schema_privilege(t.relowner, t.relnamespace, 'USAGE')
                AND has_table_privilege(t.relowner, t.oid, 'SELECT'))
            THEN min(t.relowner) ELSE 0 END
        FROM pg_class t WHERE t.oid = ANY (ARRAY(SELECT * FROM with_children(tables))));
END
$$;

-- Whether reading or altering these tables could call a user's function, or a volatile one.
-- Without OFFSET, the query planner would read a whole catalog into a hash table at each call.
CREATE FUNCTION snowflake_internal.has_code(VARIADIC tables oid[]) RETURNS boolean
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN EXISTS (
        SELECT FROM with_children(tables) rel
        WHERE EXISTS (
            SELECT FROM (
                SELECT 'pg_class'::regclass::oid, rel
                UNION
                SELECT class, id FROM dependencies_on('pg_class'::regclass, rel)
                WHERE type = 'a' AND class = ANY (
                    '{pg_class,pg_constraint,pg_statistic_ext,pg_attrdef}'::regclass[])
            ) part (class, id)
            JOIN dependencies_of(part.class, part.id) d ON d.sub = 0
            -- A default is parsed again, but not computed.
            WHERE d.ref_class = 'pg_type'::regclass OR part.class <> 'pg_attrdef'::regclass
                AND d.ref_class = ANY ('{pg_proc,pg_operator}'::regclass[])
        ) OR EXISTS (
            -- No dependency is recorded on the server's own functions, or on a foreign key's casts.
            SELECT FROM pg_constraint k, regexp_matches(k.conbin::text, ':funcid (\d+)', 'g') id
            WHERE k.conrelid = rel
                AND (SELECT p.provolatile = 'v' FROM pg_proc p WHERE p.oid = id[1]::oid)
            OFFSET 0
        ) OR EXISTS (
            SELECT FROM pg_attribute a JOIN pg_cast c ON c.castsource = a.atttypid
            WHERE a.attrelid = rel AND c.castfunc >= 16384 OFFSET 0));
END
$$;

-- The statements of a step on these tables, made to run as their owner if that matters.
CREATE FUNCTION snowflake_internal.as_owner_sql(statements text, VARIADIC tables oid[]) RETURNS text
LANGUAGE sql STABLE AS $$
    SELECT CASE WHEN has_code(VARIADIC tables)
        THEN run_as_sql(owner_of(VARIADIC tables), statements) ELSE statements END;
$$;

CREATE FUNCTION snowflake_internal.run_as_sql(role oid, statements text) RETURNS text
LANGUAGE sql STABLE AS $$
    SELECT format('SELECT snowflake_internal.run_as(%L::regrole, %L);', role::regrole, statements);
$$;

-- The SQL that makes a dependent again. A foreign key reads both of its tables, and an index or a
-- trigger has the server simplify its table's expressions. Any other object is only parsed, which
-- checks the domains inside a constant array, row or range.
CREATE FUNCTION snowflake_internal.remaking_sql(dep snowflake_internal.dependent) RETURNS text
LANGUAGE plpgsql STABLE AS $$
DECLARE
    tables CONSTANT oid[] := dep.host::oid || ARRAY(
        SELECT confrelid FROM pg_constraint WHERE (tableoid, oid) = (dep.class, dep.id));
    owner oid;
BEGIN
    IF dep.create_sql = '' THEN
        RETURN NULL;
    ELSIF dep.kind IN ('table constraint', 'index', 'trigger') AND has_code(VARIADIC tables)
        OR EXISTS (SELECT FROM pg_constraint WHERE contypid >= 16384) AND EXISTS (
            SELECT FROM used_objects(dep.class, dep.id) u
            JOIN pg_type t ON (t.tableoid, t.oid) = (u.class, u.id)
            WHERE t.typcategory IN ('A', 'C', 'R'))
    THEN
        owner := coalesce(dep.owner, owner_of(VARIADIC tables));
        RETURN run_as_sql(CASE WHEN NOT has_schema_privilege(owner, dep.schema, 'CREATE') THEN 0
            ELSE owner END, dep.create_sql);
    END IF;
    RETURN dep.create_sql;
END
$$;

-- All that depends, however indirectly, on the columns that are widened.
CREATE FUNCTION snowflake_internal.dependents(cols snowflake_internal.id_column[])
RETURNS SETOF snowflake_internal.dependent
LANGUAGE sql STABLE AS $$
    WITH RECURSIVE edge AS (
        SELECT * FROM dependency_edges(cols)
    ), bound (longest) AS (
        -- Only a path that goes round a cycle can be longer than this.
        SELECT count(DISTINCT (e.used_class, e.used_id)) FROM edge e
    ), reached (class, id, sub, depth) AS (
        SELECT e.class, e.id, e.sub, 0 FROM edge e WHERE e.used_id = 0
        UNION
        SELECT e.class, e.id, e.sub, r.depth + 1
        FROM reached r JOIN edge e ON (e.used_class, e.used_id) = (r.class, r.id)
        WHERE r.sub = 0 AND r.depth < 2 * (TABLE bound)
    ), deepest AS (
        SELECT class, id, sub, CASE WHEN max(depth) < (TABLE bound) THEN max(depth) END AS depth
        FROM reached WHERE depth > 0
        GROUP BY class, id, sub
    )
    SELECT d.class::regclass, d.id, d.sub, d.depth, o.type, o.identity,
        o.type || ' ' || o.identity, def.*
    FROM deepest d,
        pg_identify_object(d.class, d.id, d.sub) o,
        definition(d.id, o.type, o.identity) def
    WHERE o.identity IS NOT NULL; -- or it has been dropped since this statement began
$$;

-- Which object uses which, starting from the widened tables. Those use nothing, which is 0.
CREATE FUNCTION snowflake_internal.dependency_edges(cols snowflake_internal.id_column[])
RETURNS TABLE (class oid, id oid, sub integer, used_class oid, used_id oid)
LANGUAGE sql STABLE AS $$
    WITH RECURSIVE edge (class, id, sub, used_class, used_id, nums) AS (
        -- Of a table, only the widened columns count.
        SELECT 'pg_class'::regclass::oid, c.rel::oid, 0, 0::oid, 0::oid, array_agg(c.num::integer)
        FROM unnest(cols) c WHERE c.wide_type IS NOT NULL GROUP BY c.rel
        UNION
        SELECT u.class, u.id, u.sub, e.class, e.id, NULL
        FROM edge e, direct_dependents(e.class, e.id) u
        WHERE e.sub = 0 AND ((u.class, u.id) <> (e.class, e.id) OR u.sub NOT IN (0, u.used_sub))
            -- ALTER TABLE looks after a column's own sequence, NOT NULL and default.
            AND (e.nums IS NULL OR u.used_sub = ANY (e.nums) AND CASE u.class::regclass
                WHEN 'pg_class'::regclass THEN
                    (SELECT s.relkind <> 'S' FROM pg_class s WHERE s.oid = u.id)
                WHEN 'pg_constraint'::regclass THEN
                    (SELECT k.contype <> 'n' FROM pg_constraint k WHERE k.oid = u.id)
                WHEN 'pg_attrdef'::regclass THEN
                    (SELECT (d.adrelid, d.adnum) <> (e.id, u.used_sub) FROM pg_attrdef d
                     WHERE d.oid = u.id)
                ELSE true END)
    )
    SELECT class, id, sub, used_class, used_id FROM edge;
$$;

-- The tables and views that will change.
CREATE FUNCTION snowflake_internal.changed_relations(
    cols snowflake_internal.id_column[], deps snowflake_internal.dependent[])
RETURNS SETOF regclass
LANGUAGE sql STABLE AS $$
    SELECT c.rel FROM unnest(cols) c WHERE c.wide_type IS NOT NULL OR c.gets_default
    UNION
    SELECT d.host FROM unnest(deps) d WHERE d.host IS NOT NULL;
$$;

-- A table, or the root of its partitions.
CREATE FUNCTION snowflake_internal.partition_root(rel regclass) RETURNS regclass
LANGUAGE sql STABLE AS $$
    SELECT coalesce(pg_partition_root(rel), rel);
$$;

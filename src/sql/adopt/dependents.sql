-- The objects that depend on the columns that are widened.
--
-- requires: adopt/definitions.sql

-- What depends directly on an object.
-- pg_depend records the parts of an object apart from it: a view's rule and row type, an index's
-- constraint, a generated column's expression. Here each part stands for its whole.
CREATE FUNCTION snowflake_internal.adopt_users(used_class oid, used_id oid)
RETURNS TABLE (class oid, id oid, sub integer, used_sub integer)
LANGUAGE sql STABLE AS $$
    SELECT CASE WHEN whole.id IS NULL THEN d.class ELSE 'pg_class'::regclass::oid END,
        coalesce(whole.id, d.id), coalesce(whole.sub, d.sub), d.ref_sub
    FROM (
        SELECT used_class, used_id
        UNION ALL
        SELECT t.tableoid, unnest(ARRAY[t.oid, t.typarray])
        FROM pg_class c JOIN pg_type t ON t.oid = c.reltype
        WHERE (c.tableoid, c.oid) = (used_class, used_id) AND c.relkind IN ('v', 'm')
        UNION ALL
        SELECT d.ref_class, d.ref_id FROM adopt_depends_from(used_class, used_id) d
        WHERE used_class = 'pg_class'::regclass
            AND (d.ref_class, d.type) = ('pg_constraint'::regclass, 'i')
    ) part (class, id)
    CROSS JOIN adopt_depends_on(part.class, part.id) d
    LEFT JOIN LATERAL (
        SELECT r.ev_class, 0 FROM pg_rewrite r
        WHERE d.class = 'pg_rewrite'::regclass AND r.oid = d.id AND r.rulename = '_RETURN'
        UNION ALL
        SELECT v.oid, 0 FROM pg_class v
        WHERE d.class = 'pg_class'::regclass AND v.oid = d.id AND v.relkind IN ('v', 'm')
        UNION ALL
        SELECT k.conindid, 0 FROM pg_constraint k
        WHERE d.class = 'pg_constraint'::regclass AND k.oid = d.id AND k.contype IN ('p', 'u', 'x')
        UNION ALL
        SELECT e.adrelid, e.adnum
        FROM pg_attrdef e JOIN pg_attribute a ON (a.attrelid, a.attnum) = (e.adrelid, e.adnum)
        WHERE d.class = 'pg_attrdef'::regclass AND e.oid = d.id AND a.attgenerated <> ''
        OFFSET 0
    ) whole (id, sub) ON true
    WHERE d.type IN ('n', 'a', 'P')
        -- What is internal to a constraint, such as a foreign key's triggers, goes with it.
        AND (d.class = 'pg_class'::regclass OR NOT EXISTS (
            SELECT FROM adopt_depends_from(d.class, d.id) i
            WHERE (i.ref_class, i.type) = ('pg_constraint'::regclass, 'i')))
    OFFSET 0;
$$;

-- All that depends, however indirectly, on the columns that are widened.
CREATE FUNCTION snowflake_internal.adopt_dependents(cols snowflake_internal.adopt_column[])
RETURNS SETOF snowflake_internal.adopt_dependent
LANGUAGE sql STABLE AS $$
    WITH RECURSIVE edge (class, id, sub, used_class, used_id, nums) AS (
        -- The walk starts from the tables, each with the numbers of its widened columns.
        SELECT 'pg_class'::regclass::oid, c.rel::oid, 0, 0::oid, 0::oid, array_agg(c.num::integer)
        FROM unnest(cols) c WHERE c.wide_type IS NOT NULL GROUP BY c.rel
        UNION
        SELECT u.class, u.id, u.sub, e.class, e.id, NULL
        FROM edge e, adopt_users(e.class, e.id) u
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
    ), bound (longest) AS MATERIALIZED (
        -- Only a path that goes round a cycle can be longer than this.
        SELECT count(DISTINCT (e.used_class, e.used_id)) FROM edge e
    ), reached (class, id, sub, depth) AS (
        SELECT e.class, e.id, e.sub, 0 FROM edge e WHERE e.nums IS NOT NULL
        UNION
        SELECT e.class, e.id, e.sub, r.depth + 1
        FROM reached r JOIN edge e ON (e.used_class, e.used_id) = (r.class, r.id)
        WHERE r.sub = 0 AND r.depth < 2 * (TABLE bound)
    ), dependent AS (
        SELECT class, id, sub, CASE WHEN max(depth) < (TABLE bound) THEN max(depth) END AS depth
        FROM reached WHERE depth > 0
        GROUP BY class, id, sub
    )
    SELECT d.class::regclass, d.id, d.sub, d.depth, o.type, o.identity,
        o.type || ' ' || o.identity, def.*
    FROM dependent d,
        pg_identify_object(d.class, d.id, d.sub) o,
        adopt_definition(d.id, o.type, o.identity) def
    WHERE o.identity IS NOT NULL; -- or it has been dropped since this statement began
$$;

-- The tables and views that will change.
CREATE FUNCTION snowflake_internal.adopt_relations(
    cols snowflake_internal.adopt_column[], deps snowflake_internal.adopt_dependent[])
RETURNS SETOF regclass
LANGUAGE sql STABLE AS $$
    SELECT c.rel FROM unnest(cols) c WHERE c.wide_type IS NOT NULL OR c.gets_default
    UNION
    SELECT d.host FROM unnest(deps) d WHERE d.host IS NOT NULL;
$$;

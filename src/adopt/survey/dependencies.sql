-- Reading pg_depend.
--
-- It has an index on either end. Until the catalogs are analyzed after a restore, the query planner
-- cannot tell which is better, and the wrong one makes our time grow with the square of the schema.
-- OFFSET hides the caller's other conditions from it, which leaves it only the right one.

-- What an object depends on.
CREATE FUNCTION snowflake_internal.dependencies_of(class oid, id oid)
RETURNS TABLE (sub integer, ref_class oid, ref_id oid, ref_sub integer, type "char")
LANGUAGE sql STABLE AS $$
    SELECT objsubid, refclassid, refobjid, refobjsubid, deptype
    FROM pg_depend WHERE classid = class AND objid = id OFFSET 0;
$$;

-- What depends on an object.
CREATE FUNCTION snowflake_internal.dependencies_on(ref_class oid, ref_id oid)
RETURNS TABLE (class oid, id oid, sub integer, ref_sub integer, type "char")
LANGUAGE sql STABLE AS $$
    SELECT classid, objid, objsubid, refobjsubid, deptype
    FROM pg_depend WHERE refclassid = ref_class AND refobjid = ref_id OFFSET 0;
$$;

-- Whether an object belongs to neither PostgreSQL, whose OIDs are below 16384, nor an extension.
CREATE FUNCTION snowflake_internal.is_users_own(class oid, id oid) RETURNS boolean
LANGUAGE sql STABLE AS $$
    SELECT id >= 16384 AND NOT is_extension_member(class, id);
$$;

CREATE FUNCTION snowflake_internal.is_extension_member(class oid, id oid) RETURNS boolean
LANGUAGE sql STABLE AS $$
    SELECT EXISTS (SELECT FROM dependencies_of(class, id) d WHERE d.type = 'e');
$$;

-- The objects that depend directly on an object.
--
-- pg_depend records the parts of an object apart from it: a view's rule and row type, an index's
-- constraint, a generated column's expression. Here each part stands for its whole.
CREATE FUNCTION snowflake_internal.direct_dependents(used_class oid, used_id oid)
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
        SELECT d.ref_class, d.ref_id FROM dependencies_of(used_class, used_id) d
        WHERE used_class = 'pg_class'::regclass
            AND (d.ref_class, d.type) = ('pg_constraint'::regclass, 'i')
    ) part (class, id)
    CROSS JOIN dependencies_on(part.class, part.id) d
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
            SELECT FROM dependencies_of(d.class, d.id) i
            WHERE (i.ref_class, i.type) = ('pg_constraint'::regclass, 'i')))
    OFFSET 0;
$$;

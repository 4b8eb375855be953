-- The objects that depend on the columns that are widened.
--
-- requires: adopt/definitions.sql

CREATE FUNCTION _snowflake_adopt_dependencies()
RETURNS TABLE (class oid, id oid, sub integer, ref_class oid, ref_id oid, ref_sub integer)
LANGUAGE sql STABLE
BEGIN ATOMIC
    WITH part (class, id, whole, sub) AS (
        SELECT r.tableoid, r.oid, r.ev_class, 0 FROM pg_rewrite r WHERE r.rulename = '_RETURN'
        UNION ALL
        SELECT t.tableoid, unnest(ARRAY[t.oid, t.typarray]), c.oid, 0
        FROM pg_type t JOIN pg_class c ON c.oid = t.typrelid
        WHERE c.relkind IN ('v', 'm')
        UNION ALL
        SELECT k.tableoid, k.oid, k.conindid, 0
        FROM pg_constraint k WHERE k.contype IN ('p', 'u', 'x')
        UNION ALL
        SELECT d.tableoid, d.oid, d.adrelid, d.adnum
        FROM pg_attrdef d JOIN pg_attribute a ON a.attrelid = d.adrelid AND a.attnum = d.adnum
        WHERE a.attgenerated <> ''
    )
    SELECT CASE WHEN p.whole IS NULL THEN d.classid ELSE 'pg_class'::regclass::oid END,
        coalesce(p.whole, d.objid),
        CASE WHEN v.oid IS NULL THEN coalesce(p.sub, d.objsubid) ELSE 0 END,
        CASE WHEN ref.whole IS NULL THEN d.refclassid ELSE 'pg_class'::regclass::oid END,
        coalesce(ref.whole, d.refobjid),
        d.refobjsubid
    FROM pg_depend d
    LEFT JOIN part p ON p.class = d.classid AND p.id = d.objid
    LEFT JOIN part ref ON ref.class = d.refclassid AND ref.id = d.refobjid
    LEFT JOIN pg_class v ON v.tableoid = d.classid AND v.oid = d.objid AND v.relkind IN ('v', 'm')
    WHERE d.deptype IN ('n', 'a', 'P')
        -- What is internal to another object, such as a foreign key's triggers, comes and goes
        -- with it.
        AND NOT EXISTS (
            SELECT FROM pg_depend i
            WHERE i.classid = d.classid AND i.objid = d.objid AND i.deptype = 'i'
                AND i.refclassid = 'pg_constraint'::regclass AND i.classid <> 'pg_class'::regclass);
END;
COMMENT ON FUNCTION _snowflake_adopt_dependencies IS
    'internal: pg_depend, with each part, such as a view''s rule, replaced by its whole';

CREATE FUNCTION _snowflake_adopt_dependents(cols _snowflake_adopt_column[])
RETURNS SETOF _snowflake_adopt_dependent
LANGUAGE sql STABLE
BEGIN ATOMIC
    WITH RECURSIVE edge AS MATERIALIZED (
        SELECT * FROM _snowflake_adopt_dependencies() e
        WHERE (e.class, e.id) <> (e.ref_class, e.ref_id) OR e.sub NOT IN (0, e.ref_sub)
    ), bound (max_depth) AS (
        VALUES (100)
    ), reached (class, id, sub, depth) AS (
        SELECT e.class, e.id, e.sub, 1
        FROM unnest(cols) c
        JOIN edge e ON (e.ref_class, e.ref_id, e.ref_sub) = ('pg_class'::regclass, c.rel, c.num)
        WHERE c.wide_type IS NOT NULL
            -- ALTER TABLE looks after a column's own sequence, NOT NULL and default.
            AND NOT EXISTS (
                SELECT FROM pg_class s WHERE (s.tableoid, s.oid, s.relkind) = (e.class, e.id, 'S'))
            AND NOT EXISTS (
                SELECT FROM pg_constraint k
                WHERE (k.tableoid, k.oid, k.contype) = (e.class, e.id, 'n'))
            AND NOT EXISTS (
                SELECT FROM pg_attrdef d
                WHERE (d.tableoid, d.oid, d.adrelid, d.adnum) = (e.class, e.id, c.rel, c.num))
        UNION
        SELECT e.class, e.id, e.sub, r.depth + 1
        FROM bound, reached r JOIN edge e ON (e.ref_class, e.ref_id) = (r.class, r.id)
        WHERE r.sub = 0 AND r.depth < max_depth
    ), dependent AS (
        -- A cycle goes round until it meets the bound.
        SELECT class, id, sub, CASE WHEN max(depth) < max_depth / 2 THEN max(depth) END AS depth
        FROM bound, reached
        GROUP BY class, id, sub, max_depth
    )
    SELECT d.class::regclass, d.id, d.sub, d.depth, o.type, o.identity,
        o.type || ' ' || o.identity, def.*
    FROM dependent d,
        pg_identify_object(d.class, d.id, d.sub) o,
        _snowflake_adopt_definition(d.id, o.type, o.identity) def
    WHERE o.identity IS NOT NULL; -- or it has been dropped since this statement began
END;
COMMENT ON FUNCTION _snowflake_adopt_dependents IS
    'internal: all that depends, however indirectly, on the columns that are widened';

CREATE FUNCTION _snowflake_adopt_relations(
    cols _snowflake_adopt_column[], deps _snowflake_adopt_dependent[])
RETURNS SETOF regclass
LANGUAGE sql STABLE
BEGIN ATOMIC
    SELECT c.rel FROM unnest(cols) c WHERE c.wide_type IS NOT NULL OR c.gets_default
    UNION
    SELECT d.host FROM unnest(deps) d WHERE d.host IS NOT NULL;
END;
COMMENT ON FUNCTION _snowflake_adopt_relations IS 'internal: the tables and views that will change';

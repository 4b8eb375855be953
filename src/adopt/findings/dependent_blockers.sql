-- Objects that could not be made again as they were.
CREATE FUNCTION snowflake_internal.dependent_blockers(
    cols snowflake_internal.id_column[], deps snowflake_internal.dependent[])
RETURNS SETOF snowflake_internal.finding
LANGUAGE sql STABLE AS $$
    WITH changed (class, id, label) AS (
        SELECT d.class, d.id, d.label FROM unnest(deps) d
        UNION
        SELECT 'pg_class'::regclass, c.rel::oid, format('table %s', c.rel) FROM unnest(cols) c
        WHERE c.wide_type IS NOT NULL OR c.gets_default
    )
    SELECT 'cannot_remake', 'blocker', d.label,
        'It depends on a column that is widened, or on a view of one, and cannot be made again.',
        CASE WHEN a.attgenerated <> '' THEN
            format('Drop it, and add it again afterwards: ALTER TABLE %s DROP COLUMN %I;',
                   a.attrelid::regclass, a.attname)
        ELSE 'Drop it or change its type, and undo that afterwards.' END
    FROM unnest(deps) d
    LEFT JOIN pg_attribute a ON d.sub > 0 AND a.attrelid = d.id AND a.attnum = d.sub
    WHERE d.create_sql IS NULL
        -- An index or CHECK that is left to ALTER TABLE would hold on to what must be dropped.
        OR d.create_sql = '' AND (d.class, d.id) IN (
            SELECT u.class, u.id
            FROM unnest(deps) held, direct_dependents(held.class, held.id) u
            WHERE held.kind IN ('function', 'view', 'materialized view'))
    UNION ALL
    SELECT 'dependency_cycle', 'blocker', d.label, 'It depends on a cycle of views or functions.',
        'Break the cycle with CREATE OR REPLACE, and close it again afterwards.'
    FROM unnest(deps) d WHERE d.depth IS NULL
    UNION ALL
    SELECT 'extension_member', 'blocker', c.label,
        format('It is tied to the extension %I.', x.extname),
        'Undo the tie with ALTER EXTENSION ... DROP, or ALTER ... NO DEPENDS ON EXTENSION.'
    FROM changed c
    JOIN pg_depend d ON d.classid = c.class AND d.objid = c.id AND d.deptype IN ('e', 'x')
    JOIN pg_extension x ON x.oid = d.refobjid
    UNION ALL
    SELECT DISTINCT 'security_label', 'blocker', d.label,
        'It has a security label, which would be lost.',
        'Drop it, and create and label it again afterwards.'
    FROM unnest(deps) d JOIN pg_seclabel l ON l.classoid = d.class AND l.objoid = d.id
    WHERE d.drop_sql IS NOT NULL
    UNION ALL
    SELECT 'row_type_properties', 'blocker', d.label,
        'Its row type has a comment or privileges, which would be lost.',
        'Drop it, and create it again afterwards.'
    FROM unnest(deps) d JOIN pg_type t ON t.typrelid = d.id
    WHERE d.kind IN ('view', 'materialized view')
        AND (t.typacl IS NOT NULL OR obj_description(t.oid, 'pg_type') IS NOT NULL)
    UNION ALL
    SELECT DISTINCT 'disabled_foreign_key', 'blocker', d.label,
        'Its triggers have been disabled or set to another mode.',
        'Enable them with ALTER TABLE ... ENABLE TRIGGER ALL, or drop the constraint.'
    FROM unnest(deps) d JOIN pg_trigger t ON t.tgconstraint = d.id
    WHERE d.kind = 'table constraint' AND t.tgenabled <> 'O';
$$;

-- Materialized views that could not be filled again, because they read one that is not populated.
CREATE FUNCTION snowflake_internal.refresh_blockers(deps snowflake_internal.dependent[])
RETURNS SETOF snowflake_internal.finding
LANGUAGE sql STABLE AS $$
    WITH RECURSIVE reads (label, rel, is_expanded) AS (
        SELECT d.label, d.id, true FROM unnest(deps) d JOIN pg_class c ON c.oid = d.id
        WHERE d.kind = 'materialized view' AND c.relispopulated
        UNION
        SELECT r.label, c.oid, c.relkind = 'v'
        FROM reads r
        JOIN pg_rewrite w ON w.ev_class = r.rel AND w.rulename = '_RETURN'
        JOIN pg_depend d ON d.classid = w.tableoid AND d.objid = w.oid
        JOIN pg_class c ON c.tableoid = d.refclassid AND c.oid = d.refobjid
        WHERE r.is_expanded
    )
    SELECT 'unpopulated_source', 'blocker', r.label,
        format('It cannot be filled again, because %s is not populated.', c.oid::regclass),
        format('Populate it: REFRESH MATERIALIZED VIEW %s;', c.oid::regclass)
    FROM reads r JOIN pg_class c ON c.oid = r.rel
    WHERE NOT c.relispopulated;
$$;

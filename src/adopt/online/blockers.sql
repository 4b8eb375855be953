-- What stands in the way of an online run, besides what stands in the way of any.

-- What can have no twin.
CREATE FUNCTION snowflake_internal.twin_blockers(
    cols snowflake_internal.id_column[], deps snowflake_internal.dependent[])
RETURNS TABLE (kind text, object text, detail text, hint text)
LANGUAGE sql STABLE AS $$
    WITH twinned AS MATERIALIZED (
        SELECT c.rel, c.num, c.label, c.inherited FROM unnest(twinned_columns()) c
    ), col AS MATERIALIZED (
        SELECT c.*, a.attacl, a.attgenerated, t.relowner, t.relkind, t.relispartition
        FROM unnest(cols) c
        JOIN pg_attribute a ON (a.attrelid, a.attnum) = (c.rel, c.num)
        JOIN pg_class t ON t.oid = c.rel
        WHERE c.wide_type IS NOT NULL
    ), problem (object, detail, hint) AS (
        SELECT c.label, format('It is %s, and only integers are widened online.', c.type), NULL
        FROM col c WHERE c.by_value AND NOT c.inherited
        UNION ALL
        SELECT c.label, 'It is a generated column, which cannot be added without a rewrite.', NULL
        FROM col c WHERE c.attgenerated <> ''
        UNION ALL
        SELECT format('table %s', c.rel),
            'It is a foreign table, or inherits without being a partition.', NULL
        FROM col c WHERE c.relkind = 'f' OR c.inherited AND NOT c.relispartition
        UNION ALL
        SELECT c.label, 'It has a security label, or a grant that is not the owner''s.',
            'Remove that, and give it again afterwards.'
        FROM col c
        WHERE EXISTS (SELECT FROM aclexplode(c.attacl) g WHERE g.grantor <> c.relowner)
            OR (c.rel, c.num) IN (SELECT l.objoid, l.objsubid FROM pg_seclabel l)
        UNION ALL
        SELECT format('sequence %s', s.oid::regclass),
            'It is made anew with its identity column, and has grants, a comment or other users.',
            NULL
        FROM col c
        JOIN pg_depend d ON (d.refclassid, d.refobjid, d.refobjsubid, d.deptype)
            = ('pg_class'::regclass, c.rel, c.num, 'i')
        JOIN pg_class s ON (s.tableoid, s.oid, s.relkind) = (d.classid, d.objid, 'S')
        WHERE NOT c.gets_default AND (
            s.relacl IS NOT NULL OR obj_description(s.oid, 'pg_class') IS NOT NULL OR EXISTS (
                SELECT FROM pg_depend u WHERE (u.refclassid, u.refobjid) = (s.tableoid, s.oid)))
        UNION ALL
        SELECT c.label, format('The name of its twin, %I, is taken.', a.attname),
            'Rename or drop that column.'
        FROM col c
        JOIN pg_attribute a
            ON (a.attrelid, a.attname) = (c.rel, twin_column(c.name))
        WHERE (c.rel, c.num) NOT IN (SELECT t.rel, t.num FROM twinned t)
            AND (c.rel, a.attnum) NOT IN (SELECT m.rel, m.num FROM marked_twins() m)
        UNION ALL
        SELECT t.label, 'An earlier run began to widen it, and this one would leave it half done.',
            'Repeat that run''s options, add the column with --also, or undo that run with --abort.'
        FROM twinned t
        WHERE NOT t.inherited AND (t.rel, t.num) NOT IN (SELECT c.rel, c.num FROM col c)
        UNION ALL
        SELECT format('table %s', c.rel), 'No name is left for a trigger that fires after its own.',
            'Shorten the name of the trigger that sorts last.'
        FROM col c WHERE NOT c.inherited AND octet_length(copier_name(c.rel)) > 63
        UNION ALL
        SELECT d.label, CASE
                WHEN i.indisexclusion THEN 'An exclusion constraint cannot be built concurrently.'
                ELSE 'It is deferrable, but its twin would refuse duplicates at once.' END,
            'Drop the constraint, and add it again afterwards.'
        FROM unnest(deps) d JOIN pg_index i ON i.indexrelid = d.id
        WHERE d.kind = 'index' AND (i.indisexclusion OR NOT i.indimmediate)
        UNION ALL
        SELECT format('index %s', i.indexrelid::regclass),
            'It reads whole rows, which change shape.', 'Drop it, and create it again afterwards.'
        FROM pg_index i
        WHERE i.indrelid IN (SELECT c.rel FROM col c)
            AND concat(i.indexprs, i.indpred) ~ ':varattno 0 '
        UNION ALL
        SELECT d.label, 'It would have to be filled again while its tables are locked.',
            format('Empty it with REFRESH MATERIALIZED VIEW %s WITH NO DATA, and refresh it '
                   'afterwards.', d.identity)
        FROM unnest(deps) d JOIN pg_class m ON m.oid = d.id
        WHERE d.kind = 'materialized view' AND m.relispopulated
    )
    SELECT 'blocker', p.object, p.detail, coalesce(p.hint, 'Adopt this table without --online.')
    FROM problem p;
$$;

-- What would stop the update of every row, or be set off by it.
CREATE FUNCTION snowflake_internal.fill_findings(
    cols snowflake_internal.id_column[], deps snowflake_internal.dependent[])
RETURNS TABLE (kind text, object text, detail text, hint text)
LANGUAGE sql AS $$
    WITH tbl AS MATERIALIZED (
        SELECT h.*, format('table %s', h.rel) AS label, t.relname, t.relnamespace, t.relreplident,
            EXISTS (
                SELECT FROM pg_index i WHERE i.indrelid = h.rel AND CASE t.relreplident
                    WHEN 'i' THEN i.indisreplident ELSE i.indisprimary END) AS has_key
        FROM update_hooks(cols) h JOIN pg_class t ON t.oid = h.rel
    ), published AS MATERIALIZED (
        SELECT t.oid::regclass AS rel, p.pubupdate, p.pubdelete
        FROM pg_publication p
        JOIN pg_publication_tables pt USING (pubname)
        JOIN pg_namespace n ON n.nspname = pt.schemaname
        JOIN pg_class t ON (t.relnamespace, t.relname) = (n.oid, pt.tablename)
    ), parent (rel) AS (
        SELECT k.confrelid::regclass
        FROM unnest(deps) d
        JOIN pg_constraint k ON (k.tableoid, k.oid, k.contype) = (d.class, d.id, 'f')
    ), lacking (rel, privilege, target) AS (
        SELECT c.rel, p, format('TABLE %s', c.rel)
        FROM unnest(cols) c, unnest('{SELECT,UPDATE,TRIGGER}'::text[]) p
        WHERE NOT has_table_privilege(c.rel, p)
        UNION
        SELECT p.rel, 'UPDATE', format('TABLE %s', p.rel) FROM parent p
        WHERE NOT has_table_privilege(p.rel, 'UPDATE, DELETE, TRUNCATE')
        UNION
        SELECT c.rel, 'CREATE', format('SCHEMA %s', t.relnamespace::regnamespace)
        FROM unnest(cols) c JOIN pg_class t ON t.oid = c.rel
        WHERE NOT has_schema_privilege(t.relnamespace, 'CREATE')
        UNION
        SELECT min(c.rel::oid)::regclass, 'TEMPORARY', format('DATABASE %I', current_database())
        FROM unnest(cols) c
        HAVING count(*) > 0 AND NOT has_database_privilege(current_database(), 'TEMPORARY')
    )
    SELECT 'blocker', format('table %s', l.rel),
        format('To change it online, you need %s on %s.', l.privilege, l.target),
        format('Allow that for now: GRANT %s ON %s TO %I;', l.privilege, l.target, current_user)
    FROM lacking l
    UNION ALL
    SELECT 'blocker', format('table %s', r.rel), 'Row security hides some of its rows from you.',
        'Connect as a role with BYPASSRLS, or as a superuser.'
    FROM (SELECT c.rel FROM unnest(cols) c UNION SELECT p.rel FROM parent p) r
    WHERE row_security_active(r.rel)
    UNION ALL
    SELECT CASE WHEN t.has_rule THEN 'blocker' ELSE 'warning' END, t.label,
        format('The fill updates every row, and so fires %s.', t.firing),
        'A role that may set session_replication_role avoids that, unless something on the table '
        'is set to ENABLE ALWAYS or ENABLE REPLICA.'
    FROM tbl t WHERE t.firing IS NOT NULL
    UNION ALL
    SELECT 'blocker', format('table constraint %I on %s', k.conname, t.rel),
        'It is NOT VALID, and the fill could not update the old rows that break it.',
        'Correct those rows, or drop it and add it again afterwards.'
    FROM tbl t
    JOIN pg_constraint k ON k.conrelid = t.rel AND k.contype IN ('c', 'n') AND NOT k.convalidated
    CROSS JOIN trial(format('SELECT true FROM ONLY %s WHERE NOT (%s) LIMIT 1', t.rel,
        coalesce(pg_get_expr(k.conbin, k.conrelid),
                 twin_list(t.rel, k.conkey, '{}') || ' IS NOT NULL'))) broken
    WHERE NOT is_online_object(k.conname::text) AND broken.answer IS NOT NULL
        AND pg_get_constraintdef(k.oid) !~ ' NOT ENFORCED$'
    UNION ALL
    SELECT 'blocker', t.label, CASE t.relreplident
            WHEN 'f' THEN 'It is published and has no key, so a subscriber would compare twins '
                'too, and skip updates and deletes.'
            ELSE 'Its updates are published, but it has no replica identity.' END,
        'Give it a primary key as its replica identity, or adopt it without --online.'
    FROM tbl t JOIN published p ON p.rel IN (t.rel, partition_root(t.rel))
    WHERE (p.pubupdate OR p.pubdelete AND t.relreplident = 'f')
        AND (t.relreplident = 'n' OR NOT t.has_key)
    UNION ALL
    SELECT 'blocker', t.label,
        'It is subscribed and has no key, so a filled row would no longer match the publisher''s.',
        'Give it a primary key, or adopt it without --online.'
    FROM tbl t JOIN pg_subscription_rel s ON s.srrelid IN (t.rel, partition_root(t.rel))
    WHERE NOT t.has_key
    UNION ALL
    SELECT 'warning', c.label,
        'Its twin is published too, unless a column list leaves it out. A subscriber waits until '
        'it has that column.',
        format('On each subscriber, run ALTER TABLE %s ADD COLUMN %I %s; and drop the column when '
               'it has caught up with the swap.', c.rel, twin_column(c.name),
               c.wide_type)
    FROM unnest(cols) c WHERE c.rel IN (SELECT p.rel FROM published p);
$$;

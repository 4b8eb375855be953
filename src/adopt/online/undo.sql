-- Removing twins: all of them for --abort, or those of each table that has an orphan.
--
-- requires: adopt/online/twins.sql

-- The steps that remove twins.
-- Dropping a twin takes its indexes and CHECKs along. Functions may have outlived their triggers.
CREATE FUNCTION snowflake_internal.undo_tasks(only_orphans boolean)
RETURNS SETOF snowflake_internal.online_task
LANGUAGE sql STABLE AS $$
    WITH tbl (rel, drops) AS MATERIALIZED (
        SELECT m.rel, string_agg(
            format('ALTER TABLE %s DROP COLUMN %I;', m.rel, m.name), E'\n' ORDER BY m.num)
        FROM marked_twins() m WHERE NOT m.inherited
        GROUP BY m.rel HAVING bool_or(m.is_orphan) OR NOT only_orphans
    )
    SELECT * FROM removal_tasks(ARRAY(
        SELECT k.conname FROM pg_constraint k
        WHERE k.contype = 'c' OR only_orphans AND NOT EXISTS (
            SELECT FROM tbl
            WHERE tbl.rel IN (partition_root(k.conrelid), k.confrelid))
        UNION
        SELECT c.relname FROM pg_class c WHERE c.relkind = 'i')) t
    WHERE t.lock_mode IS NOT NULL
    UNION ALL
    SELECT 'drop_twins'::step_action, format('table %s', tbl.rel),
        'Drop them with all that is on them.',
        concat(CASE WHEN t.id IS NOT NULL THEN
            format(E'DROP TRIGGER %I ON %s;\nDROP FUNCTION %s;\n', t.name, t.rel, t.routine) END,
            tbl.drops),
        NULL, ARRAY[tbl.rel], 'ACCESS EXCLUSIVE', NULL
    FROM tbl LEFT JOIN copiers() t ON t.rel = tbl.rel
    UNION ALL
    SELECT 'drop'::step_action, format('function %s', p.oid::regprocedure), 'Its trigger is gone.',
        format('DROP FUNCTION %s;', p.oid::regprocedure), NULL, NULL, NULL, NULL
    FROM pg_proc p
    WHERE is_online_object(p.proname::text)
        AND p.oid NOT IN (SELECT t.routine::oid FROM copiers() t);
$$;

-- The user's objects that have come to depend on a twin.
-- A swapped table's foreign key may refer to a twin, which is no harm unless that must be dropped.
CREATE FUNCTION snowflake_internal.twin_user_blockers()
RETURNS TABLE (kind text, object text, detail text, hint text)
LANGUAGE sql STABLE AS $$
    SELECT DISTINCT 'blocker', o.type || ' ' || o.identity,
        format('It uses the twin %s.%I, perhaps through a *.', m.rel, m.name),
        'Drop it, and make it again with the names of the table''s own columns.'
    FROM (SELECT *, bool_or(is_orphan) OVER (PARTITION BY rel) AS must_go
          FROM marked_twins()) m
    JOIN LATERAL direct_dependents('pg_class'::regclass, m.rel) u ON u.used_sub = m.num
    CROSS JOIN pg_identify_object(u.class, u.id, u.sub) o
    LEFT JOIN pg_constraint k ON (k.tableoid, k.oid) = (u.class, u.id)
    WHERE NOT is_online_object(o.identity) AND o.type <> 'index'
        AND (k.oid IS NULL OR k.confrelid = m.rel AND m.must_go);
$$;

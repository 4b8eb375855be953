-- The plan of an online run, in its order:
--
-- 1. Each column gets a bigint twin, and a trigger that keeps the two equal (prepare.sql).
-- 2. The twins of the old rows are filled in batches (execute.sql).
-- 3. Indexes and constraints get twins, which are built and validated while writes go on.
-- 4. The twins take their originals' places, and the keys get their new defaults (swap.sql).
-- 5. The few foreign keys that could have no twin are validated (late_keys.sql).
--
-- Only what is not done yet is planned, so a run that was stopped goes on by planning again.
--
-- requires: adopt/online/twins.sql

-- The SQL to give each key its default.
CREATE FUNCTION snowflake_internal.default_statements(cols snowflake_internal.id_column[])
RETURNS TABLE (place bigint, rel regclass, name name, label text, sql text)
LANGUAGE sql AS $$
    WITH own AS MATERIALIZED (
        SELECT s.rel, s.num, s.identity <> '' AS is_identity,
            (SELECT p.sql FROM parking_steps(ARRAY[s]) p) AS parks
        FROM key_sequences(NULL, cols) s
    )
    SELECT row_number() OVER (ORDER BY c.label), c.rel, c.name, c.label,
        concat_ws(E'\n', CASE WHEN own.is_identity THEN target || ' DROP IDENTITY;' END,
                  format('%s SET DEFAULT %s;', target, c.new_default), own.parks)
    FROM unnest(cols) c LEFT JOIN own USING (rel, num),
        format('ALTER TABLE %s ALTER COLUMN %I', c.rel, c.name) target
    WHERE c.gets_default AND c.is_root;
$$;

-- The steps from the first swap to the end, and how many objects each swap changes.
-- A small plan is swapped in one transaction, and so can be undone until its very end. A large one
-- would hold its locks for too long, and seldom get them all.
CREATE FUNCTION snowflake_internal.swap_tasks(
    cols snowflake_internal.id_column[], narrow snowflake_internal.id_column[],
    deps snowflake_internal.dependent[], in_parts boolean)
RETURNS TABLE (task snowflake_internal.online_task, objects bigint)
LANGUAGE sql AS $$
    WITH new_default AS MATERIALIZED (
        SELECT * FROM default_statements(cols)
    ), whole (tables, at_once) AS MATERIALIZED (
        SELECT array_agg(DISTINCT c.rel), count(*) > 0 AND NOT in_parts
            AND count(*) + (SELECT count(*) FROM new_default)
                + (SELECT count(*) FROM unnest(deps) d WHERE NOT is_online_object(d.label))
                <= 100
        FROM unnest(narrow) c WHERE NOT c.inherited
    ), part (place, tables, defaults, keys) AS (
        SELECT 0::bigint, w.tables,
            (SELECT string_agg(d.sql, E'\n' ORDER BY d.place) FROM new_default d),
            ARRAY(SELECT d.rel FROM new_default d)
        FROM whole w WHERE w.at_once
        UNION ALL
        SELECT p.place, p.tables, NULL, '{}' FROM widening_groups(narrow) p
        WHERE NOT (SELECT w.at_once FROM whole w)
    ), swap AS MATERIALIZED (
        SELECT p.place, p.tables, p.defaults, s.sql, s.late, s.objects,
            ARRAY(SELECT DISTINCT unnest(s.relations || p.keys) ORDER BY 1) AS relations
        FROM part p, swap_plan(p.tables, narrow) s
    ), step (phase, place, action, object, detail, sql, bytes, relations, lock_mode, command) AS (
        SELECT 0, 0::bigint, 'issue'::step_action, 'a first ID',
            'The first one writes to the disk, which no client should wait for.',
            format('SELECT %s;', min(c.new_default)), NULL::bigint, NULL::regclass[], NULL, NULL
        FROM unnest(cols) c WHERE c.gets_default
        HAVING count(*) > 0 AND (
            SELECT bool_and(has_function_privilege(p.oid, 'EXECUTE')) FROM pg_proc p
            WHERE p.proname IN ('snowflake_nextval', 'snowflake_id')
                AND p.pronamespace = extension_schema())
        UNION ALL
        SELECT 1, s.place, 'swap'::step_action,
            concat('table ', s.tables[1],
                   ' and ' || nullif(cardinality(s.tables) - 1, 0) || ' more'),
            format('Put the twins in place. The transaction changes %s objects.', s.objects),
            concat_ws(E'\n', s.sql, s.defaults), NULL::bigint, s.relations, 'ACCESS EXCLUSIVE',
            format('SELECT snowflake_internal.require_twins(%1$L, %2$L); '
                   'SELECT snowflake_internal.swap_twins(%3$L, %4$L, %5$L);',
                   own.rels, own.names,
                   s.tables, s.relations, s.defaults)
        FROM swap s, LATERAL (
            SELECT array_agg(c.rel), array_agg(c.name) FROM unnest(cols) c
            WHERE c.rel = ANY (s.tables) OR s.defaults IS NOT NULL) own (rels, names)
        UNION ALL
        SELECT 2, d.place, 'set_default'::step_action, d.label,
            'New rows get Snowflake IDs from now on.',
            d.sql, NULL, ARRAY[d.rel], 'ACCESS EXCLUSIVE',
            format('SELECT snowflake_internal.require_twins(%1$L, %2$L); '
                   'SELECT snowflake_internal.run_briefly(%1$L, %3$L, %4$L);',
                   ARRAY[d.rel], ARRAY[d.name],
                   'ACCESS EXCLUSIVE', d.sql)
        FROM new_default d WHERE NOT (SELECT w.at_once FROM whole w)
        UNION ALL
        SELECT 3, t.ordinality, t.action, t.object, t.detail, t.sql, t.bytes, t.relations,
            t.lock_mode, t.command
        FROM finishing_tasks(ARRAY(
            SELECT DISTINCT ON (l.rel, l.name) l FROM unnest(
                ARRAY(SELECT k FROM swap s, unnest(s.late) k)
                || ARRAY(SELECT k FROM late_keys() k)) l
            ORDER BY l.rel, l.name, l.is_valid)) WITH ORDINALITY t
        UNION ALL
        SELECT DISTINCT 4, 0, 'analyze'::step_action, format('table %s', d.host),
            'Gather its extended statistics again.', format('ANALYZE %s;', d.host), NULL::bigint,
            NULL::regclass[], NULL, NULL
        FROM unnest(deps) d WHERE d.kind = 'statistics object'
    )
    SELECT ROW(s.action, s.object, s.detail, s.sql, s.bytes, s.relations, s.lock_mode,
               s.command)::online_task, swap.objects
    FROM step s LEFT JOIN swap ON (s.action, s.place) = ('swap', swap.place)
    ORDER BY s.phase, s.place;
$$;

-- The blockers and warnings that only an online run has.
CREATE FUNCTION snowflake_internal.online_findings(
    cols snowflake_internal.id_column[], narrow snowflake_internal.id_column[],
    deps snowflake_internal.dependent[])
RETURNS SETOF snowflake_internal.finding
LANGUAGE sql AS $$
    SELECT 'no_twin', * FROM twin_blockers(cols, deps)
    UNION
    SELECT 'twin_in_use', * FROM twin_user_blockers()
    UNION
    SELECT 'fill', * FROM fill_findings(narrow, deps)
    UNION
    SELECT 'by_position', * FROM position_blockers(narrow, deps)
    UNION
    SELECT 'application', 'warning', 'the application', detail, hint
    FROM (VALUES
        ('Widened columns move to the end of their table. Until then, * includes their twins.',
         'Name the columns in each INSERT and COPY, and do not read results by position.'),
        ('Prepared statements that use a widened column, or *, must be prepared again. Their '
         'results change type, and their parameters stay integer, and so refuse new IDs.',
         'Stop preparing statements for the length of the run, or have clients connect again '
         'after the swap.')) v (detail, hint)
    WHERE narrow <> '{}'
    UNION
    SELECT 'remade_function', 'warning', d.label,
        'The swap makes it anew, so a call at that moment can fail.',
        'Have its callers try again, or give it a body in quotes instead of '
        'BEGIN ATOMIC or RETURN.'
    FROM unnest(deps) d WHERE d.kind IN ('function', 'procedure');
$$;

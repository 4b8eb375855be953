-- Trials of whether a new ID would fit: above the old keys, in the CHECKs, and in a partition.
-- They issue no ID.
--
-- requires: adopt/other_layouts.sql adopt/type_trials.sql

-- About what an ID would be now, in a layout or for NULL in the setting's.
CREATE FUNCTION snowflake_internal.adopt_new_id(layout snowflake_layout) RETURNS bigint
LANGUAGE sql AS $$
    SELECT (adopt_try(format('SELECT %s.snowflake_min_id(clock_timestamp()%s)',
        adopt_schema(), ', ' || quote_literal(layout::text)))).answer::bigint;
$$;

-- Whether new IDs can be issued, and will lie above the old.
CREATE FUNCTION snowflake_internal.adopt_check_generator(
    cols snowflake_internal.adopt_column[], layout snowflake_layout, new_id bigint)
RETURNS SETOF snowflake_internal.adopt_finding
LANGUAGE sql AS $body$
    WITH highest AS MATERIALIZED (
        SELECT c.rel, c.name, c.label, t.answer::bigint AS id, t.error_code, t.error_message
        FROM unnest(cols) c, adopt_try(CASE
            WHEN c.gets_default AND c.is_root
                AND (c.type = 'int8'::regtype OR c.wide_type = 'int8'::regtype
                     AND (c.by_value OR new_id < 2 ^ 31))
                -- A key that keeps a layout of its own is not to be measured by this one.
                AND c.new_default !~ $$snowflake_layout\)\Z$$
            THEN format('SELECT pg_catalog.max(%I::bigint) FROM %s', c.name, c.rel) END,
            -- To plan any query of a table, the server expands the SQL functions in its indexes,
            -- and those may count on the usual search path.
            (SELECT reset_val FROM pg_settings WHERE name = 'search_path')) t
    ), generator (problem) AS (
        -- A table's owner need not be allowed to read the status, but can read the settings.
        SELECT coalesce(t.answer, t.error_message)
        FROM adopt_schema() home, adopt_try(format(CASE
            WHEN has_table_privilege(format('%s.snowflake_status', home), 'SELECT') THEN
                $$SELECT concat('its state is "', state, '". ', rtrim(detail, '.'))
                  FROM %s.snowflake_status WHERE state NOT IN ('ready', 'waiting')$$
            WHEN coalesce(current_setting('snowflake.worker_source', true), 'setting') = 'setting'
            THEN $$SELECT NULL WHERE 0 > %s.snowflake_make(
                       now(), current_setting('snowflake.worker_id')::integer, 0)$$
            END, home)) t
    )
    SELECT 'blocker', 'the generator', format('It cannot issue IDs here: %s.', g.problem),
        format('Check snowflake.worker_id. The database''s owner can see more: '
               'SELECT * FROM %s.snowflake_status;', adopt_schema())
    FROM generator g WHERE g.problem IS NOT NULL
    UNION ALL
    SELECT 'blocker', 'the layout',
        format('It cannot issue IDs here: %s.', coalesce(t.answer, t.error_message)),
        'Choose a layout that is in its life, and has room for this server''s worker id.'
    FROM adopt_schema() home,
        concat(CASE WHEN has_table_privilege(format('%s.snowflake_status', home), 'SELECT')
            THEN format('(SELECT coalesce(worker_id, 0) FROM %s.snowflake_status)', home)
            ELSE $$greatest(current_setting('snowflake.worker_id')::integer, 0)$$ END) worker,
        adopt_try(CASE WHEN layout IS NOT NULL THEN format(
            $$SELECT 'it can only be read' FROM %1$s.snowflake_capacity(%2$L)
              WHERE NOT issuable OR 0 > %1$s.snowflake_make(now(), %3$s, 0, %2$L)$$,
            home, layout, worker) END) t
    WHERE coalesce(t.answer, t.error_message) IS NOT NULL
    UNION ALL
    SELECT 'blocker', h.label,
        format('It holds %s, and new IDs would start below that, near %s.', h.id, new_id),
        'Use the layout of the existing IDs, or one with an earlier epoch: set the database''s '
        'snowflake.layout, or give "layout" to snowflake_adopt_all.'
    FROM highest h
    -- The pause lets the clock pass an ID of the current millisecond, which is no obstacle.
    WHERE CASE WHEN h.id >= new_id THEN
        h.id >= (SELECT adopt_new_id(layout) FROM pg_sleep(0.001)) END
    UNION ALL
    -- Whoever has chosen a layout is troubled only with a match, and not with guesses.
    SELECT 'warning', h.label, doubt,
        'To read the times of old and new IDs alike, use their layout: set the database''s '
        'snowflake.layout, or give "layout" to snowflake_adopt_all.'
    FROM highest h, LATERAL (
        SELECT adopt_other_layout(h.rel, h.name, layout, proof_only => layout IS NOT NULL
            OR layout_ne(current_setting('snowflake.layout')::layout, 'default'))
        WHERE h.id > 2 ^ 32 OFFSET 0
    ) guess (doubt)
    WHERE doubt IS NOT NULL
    UNION ALL
    SELECT 'blocker', h.label, format('Its highest value could not be read: %s.', h.error_message),
        'Call as a role that can read every row.'
    -- A value that does not fit is reported as that, by the check of values.
    FROM highest h WHERE h.error_code NOT LIKE '22%';
$body$;

-- Each column with those of its table, so that a trial need not search them all.
CREATE FUNCTION snowflake_internal.adopt_by_table(cols snowflake_internal.adopt_column[])
RETURNS TABLE (col snowflake_internal.adopt_column, siblings snowflake_internal.adopt_column[])
LANGUAGE sql STABLE AS $$
    SELECT c, array_agg(c) OVER (PARTITION BY c.rel) FROM unnest(cols) c;
$$;

-- CHECK constraints that new IDs would fail.
CREATE FUNCTION snowflake_internal.adopt_check_constraints(cols snowflake_internal.adopt_column[], new_id bigint)
RETURNS SETOF snowflake_internal.adopt_finding
LANGUAGE sql AS $body$
    WITH tried AS MATERIALIZED (
        SELECT format('table constraint %I on %s', k.conname, c.rel) AS label, c.rel, c.name,
            k.conname, cardinality(k.conkey) = 1 AS alone,
            c.inherited AND NOT c.is_root AS on_child, expression, verdict.of_small, verdict.of_new
        FROM adopt_by_table(cols) own
        CROSS JOIN LATERAL (SELECT (own.col).*) c
        JOIN pg_constraint k ON k.conrelid = c.rel AND k.contype = 'c' AND c.num = ANY (k.conkey)
        CROSS JOIN pg_get_expr(k.conbin, k.conrelid) expression
        CROSS JOIN LATERAL (
            SELECT min(outcome) FILTER (WHERE id = 1), min(outcome) FILTER (WHERE id > 1)
            FROM unnest(ARRAY[1, new_id, new_id + 1]) id,
                adopt_try(format('SELECT %s FROM (%s) stand_in',
                    expression, adopt_stand_in(c.rel, own.siblings, c.num, id))) t,
                coalesce(t.answer, CASE WHEN t.error_code LIKE '22%' THEN 'false' END) outcome
        ) verdict (of_small, of_new)
        WHERE (k.coninhcount = 0 OR c.is_root) AND coalesce(c.wide_type, c.type) = 'int8'::regtype
            AND pg_get_constraintdef(k.oid) !~ ' NOT ENFORCED$'
    ), judged AS (
        -- The other columns are NULL in the trial. If a small ID fails too, they may be the cause.
        SELECT t.label, t.rel, t.name, t.conname, t.expression, t.on_child, t.of_new,
            t.of_new = 'false' AND (t.alone OR t.of_small IS DISTINCT FROM 'false') AS fails
        FROM tried t
    )
    -- A child table may be meant for old rows only.
    SELECT CASE WHEN j.fails AND NOT j.on_child THEN 'blocker' ELSE 'warning' END, j.label,
        format('A new ID in %I, such as %s, %s fail CHECK %s.',
               j.name, new_id, CASE WHEN j.fails THEN 'would' ELSE 'may' END, j.expression),
        format('Loosen it, or drop it: ALTER TABLE %s DROP CONSTRAINT %I;', j.rel, j.conname)
    FROM judged j
    WHERE j.fails OR (j.of_new IS DISTINCT FROM 'true' AND j.expression ~ $$\m\d\d|\w\($$);
$body$;

-- Indexes and generated columns that new IDs would overflow.
CREATE FUNCTION snowflake_internal.adopt_check_overflow(cols snowflake_internal.adopt_column[], new_id bigint)
RETURNS SETOF snowflake_internal.adopt_finding
LANGUAGE sql AS $$
    SELECT 'blocker', e.label,
        format('It cannot be computed for a new ID in %I, such as %s: %s.',
               c.name, new_id, t.error_message),
        'Drop it, and write it anew with a wider type, such as numeric.'
    FROM adopt_by_table(cols) own, LATERAL (SELECT (own.col).*) c, LATERAL (
        SELECT format('index %s', i.indexrelid::regclass), pg_get_expr(i.indexprs, c.rel)
        FROM pg_index i WHERE i.indrelid = c.rel AND i.indexprs IS NOT NULL AND i.indpred IS NULL
        UNION ALL
        SELECT format('table column %s.%I', c.rel, a.attname),
            format('(%s)::%s', pg_get_expr(d.adbin, c.rel), format_type(a.atttypid, a.atttypmod))
        FROM pg_attrdef d JOIN pg_attribute a ON a.attrelid = d.adrelid AND a.attnum = d.adnum
        WHERE d.adrelid = c.rel AND a.attgenerated <> '' AND c.wide_type IS NULL
    ) e (label, list), adopt_try(format('SELECT ROW(%s) FROM (%s) stand_in',
        e.list, adopt_stand_in(c.rel, own.siblings, c.num, new_id))) t
    WHERE NOT c.inherited AND t.error_code = '22003';
$$;

-- Partitioned tables that have no place for new IDs.
CREATE FUNCTION snowflake_internal.adopt_check_partitions(cols snowflake_internal.adopt_column[], new_id bigint)
RETURNS SETOF snowflake_internal.adopt_finding
LANGUAGE sql
SET enable_partition_pruning = on
SET constraint_exclusion = off
AS $$
    WITH partition_key (root, name, is_plain) AS MATERIALIZED (
        SELECT pg_partition_root(c.rel), c.name, bool_and(c.num = ANY (p.partattrs))
        FROM unnest(cols) c
        JOIN pg_depend d ON (d.classid, d.objid, d.objsubid) = ('pg_class'::regclass, c.rel, c.num)
        JOIN pg_partitioned_table p ON p.partrelid = c.rel
        WHERE d.deptype = 'i' AND c.type = 'int8'::regtype AND p.partstrat <> 'h'
        GROUP BY 1, 2
    ), pruned AS (
        -- The planner leaves out each partition that cannot hold the ID.
        SELECT k.root, k.name, k.is_plain AND t.answer IS NOT NULL AS is_known,
            t.answer::jsonb #>> '{0,Plan,One-Time Filter}' = 'false' AS none_left
        FROM partition_key k, adopt_try(format(
            'EXPLAIN (FORMAT JSON) SELECT FROM %s WHERE %I = %s', k.root, k.name, new_id)) t
    )
    SELECT CASE WHEN p.none_left THEN 'blocker' ELSE 'warning' END, format('table %s', p.root),
        format('%s partition for a new ID in %I, such as %s.',
               CASE WHEN p.none_left THEN 'It has no' ELSE 'It may have no' END, p.name, new_id),
        'Add one. snowflake_min_id gives the bounds for a span of time.'
    FROM pruned p WHERE p.none_left OR NOT p.is_known;
$$;

-- The plans that the program pg_snowflake asks for. It carries them out because a function cannot
-- commit between its steps, or build an index concurrently.
--
-- requires: adopt/run.sql adopt/online/plan.sql

-- A row of a plan for pg_snowflake.
CREATE TYPE snowflake_internal.adopt_instruction AS (
    kind text, -- blocker, warning, step, total or call
    action text,
    object text,
    detail text,
    hint text,
    sql text,
    relations text, -- a regclass[], printed here so that its names are qualified
    lock_mode text,
    command text -- what to send; NULL for a step that is only shown
);

-- The request that a command line makes.
CREATE FUNCTION snowflake_internal.adopt_ask(
    schemas name[], tables text[], also text[], skip text[], widen_suspects boolean,
    layout snowflake_layout, id_function name)
RETURNS snowflake_internal.adopt_request
LANGUAGE sql STABLE AS $$
    SELECT ROW(schemas, tables, also, skip, widen_suspects, layout, id_function,
               pg_catalog.current_schemas(true),
               'these keys', true)::snowflake_internal.adopt_request;
$$;

-- Findings, then steps to send.
CREATE FUNCTION snowflake_internal.adopt_instruct(
    findings snowflake_internal.adopt_finding[], tasks snowflake_internal.adopt_task[])
RETURNS SETOF snowflake_internal.adopt_instruction
LANGUAGE sql STABLE AS $$
    (SELECT f.kind, NULL, f.object, f.detail, f.hint, NULL, NULL, NULL, NULL
     FROM unnest(findings) f ORDER BY f.kind, f.object, f.detail)
    UNION ALL
    SELECT 'step', t.action, t.object, t.detail, NULL, t.sql, t.relations::text, t.lock_mode,
        CASE WHEN t.lock_mode IS NULL THEN coalesce(t.command, t.sql)
            ELSE format('SELECT snowflake_internal.adopt_hold(%L); %s', t.relations,
                coalesce(t.command, format('SELECT snowflake_internal.adopt_briefly(%L, %L, %L);',
                                           t.relations, t.lock_mode, t.sql))) END
    FROM unnest(tasks) t;
$$;

-- The plan of adopt --online.
CREATE FUNCTION snowflake_internal.adopt_online_plan(request snowflake_internal.adopt_request, in_parts boolean)
RETURNS SETOF snowflake_internal.adopt_instruction
LANGUAGE sql
-- The program has set the rest of what snowflake_internal.adopt_plan sets, for its whole connection.
SET search_path = snowflake_internal, pg_temp
AS $$
    WITH found (cols) AS MATERIALIZED (
        SELECT adopt_scope(request.schemas, request.tables, request.also, request.skip,
            request.widen_suspects, request.layout, request.id_function, request.path)
    ), given (cols, narrow, deps) AS MATERIALIZED (
        SELECT cols, (
                SELECT adopt_to_widen(array_agg(c.rel), array_agg(c.num))
                FROM unnest(cols) c WHERE c.wide_type IS NOT NULL),
            ARRAY(SELECT d FROM adopt_dependents(cols) d)
        FROM found
    ), finding AS MATERIALIZED (
        SELECT p.kind, p.object, p.detail, p.hint FROM unnest(adopt_plan(request)) p
        WHERE p.kind <> 'step' AND p.object <> 'the lock table'
            AND NOT adopt_is_ours(p.object)
        UNION ALL
        SELECT f.* FROM given, adopt_check_online(cols, narrow, deps) f
    ), orphans (drops) AS MATERIALIZED (
        SELECT ARRAY(SELECT t FROM adopt_undo(only_orphans => true) t)
    ), verdict (is_blocked) AS MATERIALIZED (
        SELECT EXISTS (SELECT FROM finding f WHERE f.kind = 'blocker')
    ), swap AS MATERIALIZED (
        SELECT s.* FROM given, adopt_swaps(cols, narrow, deps, in_parts) s
        WHERE NOT (TABLE verdict) AND (TABLE orphans) = '{}'
    ), made (tasks) AS MATERIALIZED (
        SELECT CASE
            WHEN is_blocked THEN NULL
            WHEN drops <> '{}' THEN drops || ROW('plan', 'the rest',
                'The other steps are known once these leftovers of a migration are gone.',
                NULL, NULL, NULL, NULL, NULL)::adopt_task
            ELSE ARRAY(SELECT t FROM adopt_prepare(narrow, deps) t)
                || ARRAY(SELECT s.task FROM swap s) END
        FROM given, orphans, verdict
    )
    SELECT i.* FROM made, adopt_instruct(ARRAY(
        SELECT f::adopt_finding FROM finding f
        UNION ALL
        SELECT ROW('warning', (s.task).object,
            format('Its swap changes %s objects, which may stop clients for over 0.5 s.',
                   s.objects),
            'Run this at a quiet time.')::adopt_finding
        FROM swap s WHERE s.objects > 200), tasks) i
    UNION ALL
    SELECT 'total', NULL, NULL,
        format('Disk needed: up to %s, besides the WAL. Each filled row is written anew.',
               pg_size_pretty(coalesce(sum(t.bytes), 0))),
        NULL, NULL, NULL, NULL, NULL
    FROM made, unnest(tasks) t HAVING count(*) > 0 AND (TABLE orphans) = '{}';
$$;

-- The plan of adopt --abort.
CREATE FUNCTION snowflake_internal.adopt_abort_plan() RETURNS SETOF snowflake_internal.adopt_instruction
LANGUAGE sql STABLE
SET search_path = snowflake_internal, pg_temp
AS $$
    WITH late (keys) AS (
        SELECT ARRAY(SELECT k FROM adopt_late_keys() k)
    ), finding (kind, object, detail, hint) AS (
        SELECT DISTINCT 'blocker', format('table %s', k.conrelid::regclass),
            format('It is swapped, and refers to a twin in %s. That cannot be undone.', c.rel),
            'Finish the run, with the command that began it.'
        FROM unnest(adopt_twinned()) c
        JOIN pg_attribute a
            ON (a.attrelid, a.attname) = (c.rel, adopt_twin_column(c.name))
        JOIN pg_constraint k ON k.confrelid = c.rel AND a.attnum = ANY (k.confkey)
        WHERE NOT adopt_is_ours(k.conname::text)
        UNION ALL
        SELECT * FROM adopt_check_twin_users()
        UNION ALL
        SELECT DISTINCT 'warning', format('table %s', k.rel),
            'A swap has widened it or a table that it refers to. That cannot be undone.',
            'Its foreign keys are validated now, so that the run leaves nothing half done.'
        FROM late, unnest(keys) k
    )
    SELECT i.* FROM late, adopt_instruct(
        ARRAY(SELECT f::adopt_finding FROM finding f),
        ARRAY(SELECT t FROM adopt_undo(only_orphans => false) t)
            || ARRAY(SELECT t FROM adopt_finish(keys) t)) i;
$$;

-- The arguments of several calls of snowflake_adopt_all that do the work of one.
-- Each call is to fill about half of the lock table, which other connections use too.
CREATE FUNCTION snowflake_internal.adopt_split(cols snowflake_internal.adopt_column[])
RETURNS TABLE (place bigint, tables text[], also text[], locks bigint)
LANGUAGE sql STABLE AS $$
    WITH narrow (place, cols) AS MATERIALIZED (
        SELECT p.place, array_agg(c)
        FROM adopt_parts(cols) p
        CROSS JOIN unnest(p.tables) root
        JOIN unnest(cols) c ON adopt_root(c.rel) = root
        WHERE c.wide_type IS NOT NULL
        GROUP BY p.place
    ), item (is_key, place, names, locks) AS MATERIALIZED (
        SELECT false, n.place,
            ARRAY(SELECT format('%s.%I', c.rel, c.name)
                  FROM unnest(n.cols) c WHERE NOT c.inherited),
            adopt_locks(
                n.cols, ARRAY(SELECT d FROM adopt_dependents(n.cols) d))
        FROM narrow n
        UNION ALL
        SELECT true, row_number() OVER (ORDER BY c.label), ARRAY[format('%s.%I', c.rel, c.name)], 4
        FROM unnest(cols) c WHERE c.gets_default AND c.is_root
    ), batched AS (
        SELECT i.*, div(sum(i.locks) OVER (PARTITION BY i.is_key ORDER BY i.place),
                        (SELECT adopt_lock_room() / 2)) AS batch
        FROM item i
    )
    SELECT row_number() OVER (ORDER BY b.is_key, b.batch),
        coalesce(array_agg(n.name) FILTER (WHERE b.is_key), '{}'),
        coalesce(array_agg(n.name) FILTER (WHERE NOT b.is_key), '{}'),
        (sum(b.locks) FILTER (WHERE n.number = 1))::bigint
    FROM batched b, unnest(b.names) WITH ORDINALITY n (name, number)
    GROUP BY b.is_key, b.batch;
$$;

-- The plan of adopt without --online, and the calls that carry it out.
CREATE FUNCTION snowflake_internal.adopt_locking_plan(request snowflake_internal.adopt_request)
RETURNS SETOF snowflake_internal.adopt_instruction
LANGUAGE sql
SET search_path = snowflake_internal, pg_temp
AS $$
    WITH plan AS MATERIALIZED (
        SELECT * FROM unnest(adopt_plan(request))
    ), part AS MATERIALIZED (
        SELECT * FROM adopt_split(adopt_scope(
            request.schemas, request.tables, request.also, request.skip, request.widen_suspects,
            request.layout, request.id_function, request.path))
        WHERE EXISTS (SELECT FROM plan p WHERE p.object = 'the lock table')
    ), call (place, arguments) AS (
        SELECT p.place, format('tables => %L, also => %L', p.tables, p.also) FROM part p
        UNION ALL
        SELECT 1, format(
            'schemas => %L, tables => %L, also => %L, skip => %L, widen_suspects => %L',
            request.schemas, request.tables, request.also, request.skip, request.widen_suspects)
        WHERE NOT EXISTS (TABLE part) AND EXISTS (SELECT FROM plan p WHERE p.kind = 'step')
    ), finding (kind, object, detail, hint) AS (
        SELECT p.kind, p.object, p.detail, p.hint FROM plan p
        WHERE p.kind <> 'step' AND p.object <> 'the lock table'
            AND NOT adopt_is_ours(p.object)
        UNION ALL
        SELECT 'warning', 'the lock table',
            format('It is too small for one transaction, so the run takes %s.', count(*)),
            'If the run stops, what is committed stays, and the same command does the rest.'
        FROM part HAVING count(*) > 0
        UNION ALL
        SELECT f.kind, f.object, 'One table''s part cannot be split further. ' || f.detail,
            'Raise max_locks_per_transaction and restart, or use --online.'
        FROM adopt_check_locks((SELECT max(p.locks) FROM part p)) f
        UNION ALL
        SELECT DISTINCT 'blocker', format('table %s', t.rel),
            'An online run has begun to widen it.',
            'Finish that run with --online, or undo it with --abort.'
        FROM adopt_marked() t
        WHERE NOT t.inherited AND format('table %s', t.rel) IN (SELECT p.object FROM plan p)
    )
    SELECT * FROM adopt_instruct(
        ARRAY(SELECT f::adopt_finding FROM finding f), '{}')
    UNION ALL
    (SELECT CASE p.action WHEN 'total' THEN 'total' ELSE 'step' END, p.action, p.object, p.detail,
         NULL, p.sql, NULL, NULL, NULL
     FROM plan p WHERE p.kind = 'step' ORDER BY p.step)
    UNION ALL
    (SELECT 'call', NULL, NULL, NULL, NULL, NULL, NULL, NULL,
         format('SELECT FROM %s.snowflake_adopt_all(%s, layout => %L, id_function => %L)',
                adopt_schema(), c.arguments, request.layout, request.id_function)
     FROM call c ORDER BY c.place);
$$;

-- What the program pg_snowflake asks for without --online. src/cli/plan.cpp reads these rows.

CREATE TYPE snowflake_internal.instruction_kind AS ENUM ('blocker', 'warning', 'step', 'total',
    'call');

CREATE TYPE snowflake_internal.instruction AS (
    kind snowflake_internal.instruction_kind,
    action snowflake_internal.step_action,
    title text,     -- a step's action and object, in words; for a finding, its remedy
    object text,
    detail text,
    hint text,
    sql text,
    relations text, -- a regclass[], printed here so that its names are qualified
    lock_mode text,
    command text    -- what to send; NULL for a step that is only shown
);

-- The findings, the steps to show, and the calls of snowflake_adopt_all that carry them out.
CREATE FUNCTION snowflake_internal.locking_instructions(request snowflake_internal.request)
RETURNS SETOF snowflake_internal.instruction
LANGUAGE plpgsql STABLE SET search_path = snowflake_internal, pg_temp AS $$
DECLARE
    plan CONSTANT plan := locking_plan(request);
    findings finding[] := program_findings(plan) || ARRAY(SELECT half_done_blockers(plan));
    calls text[];
    most_locks bigint;
BEGIN
    IF EXISTS (SELECT FROM unnest(plan.findings) f WHERE f.code = 'lock_table') THEN
        SELECT array_agg(format('tables => %L, also => %L, widen_only => %L',
                                c.tables, c.also, c.tables = '{}') ORDER BY c.place),
            max(c.locks)
        INTO calls, most_locks FROM split_calls(plan.cols) c;
        findings := findings || ARRAY(SELECT split_findings(cardinality(calls), most_locks));
    ELSIF cardinality(plan.steps) > 0 THEN
        calls := ARRAY[format(
            'schemas => %L, tables => %L, also => %L, widen_suspects => %L, widen_only => %L, '
            'widen_all => %L', request.schemas, request.tables, request.also,
            request.widen_suspects, request.widen_only, request.widen_all)];
    END IF;

    RETURN QUERY SELECT * FROM finding_instructions(findings);
    RETURN QUERY
        SELECT CASE s.action WHEN 'total' THEN 'total' ELSE 'step' END::instruction_kind, s.action,
            format('%s %s', s.action, s.object), s.object, s.detail, NULL, s.sql, NULL, NULL, NULL
        FROM unnest(plan.steps || ARRAY(SELECT total_step(plan))) s;
    RETURN QUERY
        SELECT 'call'::instruction_kind, NULL::step_action,
            NULL, NULL, NULL, NULL, NULL, NULL, NULL,
            format('SELECT FROM %s.snowflake_adopt_all(%s, skip => %L, accept => %L, '
                   'layout => %L, id_function => %L)', extension_schema(), arguments,
                   request.skip, request.accept, request.layout, request.id_function)
        FROM unnest(calls) arguments;
END
$$;

-- The program has its own answer to a small lock table.
CREATE FUNCTION snowflake_internal.program_findings(plan snowflake_internal.plan)
RETURNS snowflake_internal.finding[]
LANGUAGE sql STABLE AS $$
    SELECT ARRAY(
        SELECT f FROM unnest(plan.findings) f
        WHERE f.code <> 'lock_table');
$$;

CREATE FUNCTION snowflake_internal.finding_instructions(findings snowflake_internal.finding[])
RETURNS SETOF snowflake_internal.instruction
LANGUAGE sql STABLE AS $$
    SELECT f.kind::instruction_kind, NULL::step_action,
        CASE WHEN f.code IN ('suspect', 'code_suspect') THEN 'widen'
            WHEN is_about_code(f.code) THEN 'accept' ELSE 'mend' END,
        f.object, f.detail, f.hint, NULL, NULL, NULL, NULL
    FROM unnest(findings) f ORDER BY f.kind, f.object, f.detail;
$$;

CREATE FUNCTION snowflake_internal.split_findings(calls integer, most_locks bigint)
RETURNS SETOF snowflake_internal.finding
LANGUAGE sql STABLE AS $$
    SELECT 'split_run', 'warning', 'the lock table',
        format('It is too small for one transaction, so the run takes %s.', calls),
        'If the run stops, what is committed stays, and the same command does the rest.'
    UNION ALL
    SELECT f.code, f.kind, f.object, 'One table''s part cannot be split further. ' || f.detail,
        'Raise max_locks_per_transaction and restart, or use --online.'
    FROM lock_table_findings(most_locks) f;
$$;

-- The arguments of several calls of snowflake_adopt_all that do the work of one. Each is to fill
-- about half of the lock table, which other connections use too.
CREATE FUNCTION snowflake_internal.split_calls(cols snowflake_internal.id_column[])
RETURNS TABLE (place bigint, tables text[], also text[], locks bigint)
LANGUAGE sql STABLE AS $$
    WITH narrow (place, cols) AS (
        SELECT p.place, array_agg(c)
        FROM widening_groups(cols) p
        CROSS JOIN unnest(p.tables) root
        JOIN unnest(cols) c ON partition_root(c.rel) = root
        WHERE c.wide_type IS NOT NULL
        GROUP BY p.place
    ), item (is_key, place, names, locks) AS (
        SELECT false, n.place,
            ARRAY(SELECT format('%s.%I', c.rel, c.name)
                  FROM unnest(n.cols) c WHERE NOT c.inherited),
            lock_estimate(
                n.cols, ARRAY(SELECT d FROM dependents(n.cols) d))
        FROM narrow n
        UNION ALL
        SELECT true, row_number() OVER (ORDER BY c.label), ARRAY[format('%s.%I', c.rel, c.name)], 4
        FROM unnest(cols) c WHERE c.gets_default AND c.is_root
    ), batched AS (
        SELECT i.*, div(sum(i.locks) OVER (PARTITION BY i.is_key ORDER BY i.place),
                        (SELECT lock_room() / 2)) AS batch
        FROM item i
    )
    SELECT row_number() OVER (ORDER BY b.is_key, b.batch),
        coalesce(array_agg(n.name) FILTER (WHERE b.is_key), '{}'),
        coalesce(array_agg(n.name) FILTER (WHERE NOT b.is_key), '{}'),
        (sum(b.locks) FILTER (WHERE n.number = 1))::bigint
    FROM batched b, unnest(b.names) WITH ORDINALITY n (name, number)
    GROUP BY b.is_key, b.batch;
$$;

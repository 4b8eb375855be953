-- What the program pg_snowflake asks for with --online or --abort. It carries the steps out because
-- a function cannot commit between them, or build an index concurrently. It has also made the
-- settings of make_plan, for its whole connection.
--
-- requires: adopt/online/twins.sql adopt/plan/locking_instructions.sql

CREATE FUNCTION snowflake_internal.online_instructions(
    request snowflake_internal.request, in_parts boolean)
RETURNS SETOF snowflake_internal.instruction
LANGUAGE plpgsql STABLE SET search_path = snowflake_internal,
pg_temp SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    plan CONSTANT plan := make_plan(request);
    narrow CONSTANT id_column[] := (
        SELECT columns_to_widen(array_agg(c.rel), array_agg(c.num))
        FROM unnest(plan.cols) c WHERE c.wide_type IS NOT NULL);
    findings CONSTANT finding[] :=
        program_findings(plan) || ARRAY(SELECT online_findings(plan.cols, narrow, plan.deps));
    tasks online_task[] := ARRAY(SELECT undo_tasks(only_orphans => true));
    large_swaps finding[];
BEGIN
    IF EXISTS (SELECT FROM unnest(findings) f WHERE f.kind = 'blocker') THEN
        RETURN QUERY SELECT * FROM finding_instructions(findings);
        RETURN;
    ELSIF cardinality(tasks) > 0 THEN
        RETURN QUERY SELECT * FROM finding_instructions(findings);
        RETURN QUERY SELECT * FROM task_instructions(tasks || ROW('replan', 'the rest',
            'The other steps are known once these leftovers of a migration are gone.',
            NULL, NULL, NULL, NULL, NULL)::online_task);
        RETURN;
    END IF;

    SELECT ARRAY(SELECT preparation_tasks(narrow, plan.deps)) || array_agg(s.task),
        array_agg(ROW('large_swap', 'warning', (s.task).object,
            format('Its swap changes %s objects, which may stop clients for over 0.5 s.',
                s.objects),
            'Run this at a quiet time.')::finding) FILTER (WHERE s.objects > 200)
    INTO tasks, large_swaps
    FROM swap_tasks(plan.cols, narrow, plan.deps, in_parts) s;

    RETURN QUERY SELECT * FROM finding_instructions(findings || large_swaps);
    RETURN QUERY SELECT * FROM task_instructions(tasks);
    RETURN QUERY
        SELECT 'total'::instruction_kind, 'total'::step_action, NULL, NULL,
            format('Disk needed: up to %s, besides the WAL. Each filled row is written anew.',
                   pg_size_pretty(coalesce(sum(t.bytes), 0))),
            NULL, NULL, NULL, NULL, NULL
        FROM unnest(tasks) t HAVING count(*) > 0;
END
$$;

CREATE FUNCTION snowflake_internal.abort_instructions() RETURNS SETOF snowflake_internal.instruction
LANGUAGE sql STABLE SET search_path = snowflake_internal, pg_temp AS $$
    SELECT * FROM finding_instructions(ARRAY(SELECT abort_findings()))
    UNION ALL
    SELECT * FROM task_instructions(ARRAY(SELECT undo_tasks(only_orphans => false))
        || ARRAY(SELECT finishing_tasks(ARRAY(SELECT late_keys()))));
$$;

CREATE FUNCTION snowflake_internal.abort_findings() RETURNS SETOF snowflake_internal.finding
LANGUAGE sql STABLE AS $$
    SELECT DISTINCT 'partly_swapped', 'blocker', format('table %s', k.conrelid::regclass),
        format('It is swapped, and refers to a twin in %s. That cannot be undone.', c.rel),
        'Finish the run, with the command that began it.'
    FROM unnest(twinned_columns()) c
    JOIN pg_attribute a ON (a.attrelid, a.attname) = (c.rel, twin_column(c.name))
    JOIN pg_constraint k ON k.confrelid = c.rel AND a.attnum = ANY (k.confkey)
    WHERE NOT is_online_object(k.conname::text)
    UNION ALL
    SELECT 'twin_in_use', * FROM twin_user_blockers()
    UNION ALL
    SELECT DISTINCT 'swapped', 'warning', format('table %s', k.rel),
        'A swap has widened it or a table that it refers to. That cannot be undone.',
        'Its foreign keys are validated now, so that the run leaves nothing half done.'
    FROM late_keys() k;
$$;

-- The tables of a plan with locks on which an online run has begun.
CREATE FUNCTION snowflake_internal.half_done_blockers(plan snowflake_internal.plan)
RETURNS SETOF snowflake_internal.finding
LANGUAGE sql STABLE AS $$
    SELECT DISTINCT 'half_done', 'blocker', format('table %s', t.rel),
        'An online run has begun to widen it.',
        'Finish that run with --online, or undo it with --abort.'
    FROM marked_twins() t
    WHERE NOT t.inherited AND t.rel IN (SELECT changed_relations(plan.cols, plan.deps));
$$;

CREATE FUNCTION snowflake_internal.task_instructions(tasks snowflake_internal.online_task[])
RETURNS SETOF snowflake_internal.instruction
LANGUAGE sql STABLE AS $$
    SELECT 'step'::instruction_kind, t.action,
        CASE t.action
            WHEN 'add_twins' THEN 'add twins to' WHEN 'drop_twins' THEN 'drop the twins of'
            WHEN 'build_twin' THEN 'build a twin of' WHEN 'add_twin' THEN 'add a twin of'
            WHEN 'validate_twin' THEN 'validate the twin of' WHEN 'wait' THEN 'wait for'
            WHEN 'set_default' THEN 'set the default of' WHEN 'replan' THEN 'plan'
            ELSE t.action::text END || ' ' || t.object,
        t.object, t.detail, NULL, t.sql, t.relations::text, t.lock_mode,
        CASE WHEN t.lock_mode IS NULL THEN coalesce(t.command, t.sql)
            ELSE format('SELECT snowflake_internal.hold_relations(%L); %s', t.relations,
                coalesce(t.command, format('SELECT snowflake_internal.run_briefly(%L, %L, %L);',
                                           t.relations, t.lock_mode, t.sql))) END
    FROM unnest(tasks) t;
$$;

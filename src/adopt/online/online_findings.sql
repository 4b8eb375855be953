-- The blockers and warnings that only an online run has.
CREATE FUNCTION snowflake_internal.online_findings(plan snowflake_internal.plan)
RETURNS SETOF snowflake_internal.finding
LANGUAGE sql STABLE AS $$
    WITH col AS (
        SELECT c.*, t.relkind, am.amhandler
        FROM unnest(plan.cols) c
        JOIN pg_class t ON t.oid = c.rel
        LEFT JOIN pg_am am ON am.oid = t.relam
        WHERE c.wide_type IS NOT NULL
    )
    SELECT 'no_shadow', 'blocker', c.label,
        format('It is %s, and only integers are widened online.', c.type),
        'Adopt this table without --online.'
    FROM col c WHERE c.by_value AND NOT c.inherited
    UNION
    SELECT 'no_shadow', 'blocker', format('table %s', c.rel),
        'It is a foreign table, or is not stored as a heap.', 'Adopt this table without --online.'
    FROM col c WHERE c.relkind = 'f' OR c.amhandler <> 'heap_tableam_handler'::regproc
    UNION
    SELECT 'no_shadow', 'blocker', format('index %s', i.indexrelid::regclass),
        'It reads whole rows, whose type a copy of the table does not have.',
        'Drop it, and create it again afterwards.'
    FROM pg_index i
    WHERE i.indrelid IN (SELECT c.rel FROM col c) AND concat(i.indexprs, i.indpred) ~ ':varattno 0 '
    UNION
    SELECT 'populated', 'blocker', d.label,
        'It would have to be filled again while its tables are locked.',
        format('Empty it with REFRESH MATERIALIZED VIEW %s WITH NO DATA, and refresh it '
               'afterwards.', d.identity)
    FROM unnest(plan.deps) d JOIN pg_class m ON m.oid = d.id
    WHERE d.kind = 'materialized view' AND m.relispopulated
    UNION
    SELECT 'cannot_lock', 'blocker', format('table %s', t.oid::regclass),
        'To lock it, you need UPDATE on it.',
        format('Allow that for now: GRANT UPDATE ON %s TO %I;', t.oid::regclass, current_user)
    FROM unnest(locked_relations(plan.cols, plan.deps)) rel JOIN pg_class t ON t.oid = rel
    WHERE t.relkind IN ('r', 'p') AND NOT has_table_privilege(t.oid, 'UPDATE, DELETE, TRUNCATE')
    UNION
    SELECT 'prepared_statements', 'warning', 'the application',
        'Prepared statements that use a widened column must be prepared again. Their results '
        'change type, and their parameters stay integer, and so refuse new IDs.',
        'Stop preparing statements for the length of the run, or have clients connect again '
        'after the swap.'
    WHERE EXISTS (SELECT FROM col)
    UNION
    SELECT 'remade_function', 'warning', d.label,
        'The swap makes it anew, so a call at that moment can fail.',
        'Have its callers try again, or give it a body in quotes instead of BEGIN ATOMIC or RETURN.'
    FROM unnest(plan.deps) d WHERE d.kind IN ('function', 'procedure');
$$;

-- The tables of a plan with locks on which an online run has begun.
CREATE FUNCTION snowflake_internal.half_done_blockers(plan snowflake_internal.plan)
RETURNS SETOF snowflake_internal.finding
LANGUAGE sql STABLE AS $$
    SELECT 'half_done', 'blocker', format('table %s', s.rel),
        'An online run has begun to widen it.',
        'Finish that run with --online, or undo it with --abort.'
    FROM shadows() s WHERE s.rel IN (SELECT changed_relations(plan.cols, plan.deps));
$$;

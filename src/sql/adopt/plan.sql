-- The planner, which gathers the findings and the steps for a set of keys.
--
-- requires: adopt/blockers.sql adopt/caller.sql adopt/conversions.sql adopt/findings.sql
-- requires: adopt/locks.sql adopt/scope.sql adopt/steps.sql adopt/value_trials.sql

-- Each blocker and warning once, but for those about locks and "skip".
-- It is STABLE so that its checks read the catalogs as of the moment when deps was made.
CREATE FUNCTION snowflake_internal.adopt_obstacles(
    cols snowflake_internal.adopt_column[], deps snowflake_internal.adopt_dependent[], layout snowflake_layout)
RETURNS SETOF snowflake_internal.adopt_finding
LANGUAGE sql STABLE AS $$
    WITH trial (new_id) AS MATERIALIZED (
        SELECT adopt_new_id(layout)
    ), changing AS MATERIALIZED (
        SELECT FROM unnest(cols) c WHERE c.wide_type IS NOT NULL OR c.gets_default LIMIT 1
    )
    SELECT * FROM adopt_check_columns(cols)
    UNION
    SELECT * FROM (
        SELECT * FROM adopt_check_dependents(cols, deps)
        UNION ALL SELECT * FROM adopt_check_indexes(cols, deps)
        UNION ALL SELECT * FROM adopt_check_roles(cols, deps)
        UNION ALL SELECT * FROM adopt_check_rights(cols, deps)
        UNION ALL SELECT * FROM adopt_check_session(cols, deps)
        UNION ALL SELECT * FROM adopt_check_values(cols)
            WHERE EXISTS (SELECT FROM unnest(cols) c WHERE c.by_value)
        UNION ALL SELECT * FROM adopt_check_generator(cols, layout, (TABLE trial))
        UNION ALL SELECT * FROM adopt_check_constraints(cols, (TABLE trial))
        UNION ALL SELECT * FROM adopt_check_overflow(cols, (TABLE trial))
        UNION ALL SELECT * FROM adopt_check_partitions(cols, (TABLE trial))
        UNION ALL SELECT * FROM adopt_findings(cols, deps)
    ) finding
    WHERE EXISTS (TABLE changing);
$$;

-- The last row of a plan that has steps.
CREATE FUNCTION snowflake_internal.adopt_total(
    cols snowflake_internal.adopt_column[], steps snowflake_internal.adopt_row[], locks bigint)
RETURNS SETOF snowflake_internal.adopt_row
LANGUAGE sql STABLE AS $$
    SELECT max(s.step) + 1, 'step', 'total', 'the plan',
        format('Keys: %s. Tables to rewrite: %s, with %s. Locks: about %s.',
            count(*) FILTER (WHERE s.action = 'default'),
            (SELECT count(DISTINCT c.rel) FROM unnest(cols) c WHERE c.wide_type IS NOT NULL
                AND (SELECT t.relkind FROM pg_class t WHERE t.oid = c.rel) = 'r'),
            pg_size_pretty(coalesce(sum(s.rewrite_bytes), 0)), locks),
        NULL, NULL, coalesce(sum(s.rewrite_bytes), 0)::bigint
    FROM unnest(steps) s
    HAVING count(*) > 0;
$$;

-- Blockers, then warnings, then steps.
CREATE FUNCTION snowflake_internal.adopt_plan(request snowflake_internal.adopt_request)
RETURNS snowflake_internal.adopt_row[]
LANGUAGE sql
-- Definitions must print with every name qualified, and with constants that read back the same.
SET search_path = snowflake_internal, pg_temp
SET quote_all_identifiers = off
SET standard_conforming_strings = on
SET datestyle = iso
SET intervalstyle = postgres
SET extra_float_digits = 1
-- The planner takes each function for a thousand rows, and would compile for seconds.
SET jit = off
AS $$
    WITH found (cols) AS MATERIALIZED (
        SELECT adopt_scope(request.schemas, request.tables, request.also, request.skip,
            request.widen_suspects, request.layout, request.id_function, request.path)
    ), given (cols, deps) AS MATERIALIZED (
        SELECT cols, ARRAY(SELECT d FROM adopt_dependents(cols) d) FROM found
    ), sized (locks) AS MATERIALIZED (
        SELECT adopt_locks(cols, deps) FROM given
    ), skipped (label) AS MATERIALIZED (
        SELECT s.label
        FROM adopt_skipped(request.skip, request.schemas || request.path) s
    ), finding AS (
        SELECT f.* FROM given, adopt_obstacles(cols, deps, request.layout) f
        WHERE f.kind = 'blocker' OR f.object NOT IN (
            TABLE skipped EXCEPT SELECT c.label FROM found, unnest(found.cols) c)
        UNION ALL
        SELECT 'warning', c.label, 'It is in "skip", but must be widened to hold a key''s new IDs.',
            'To leave it as it is, skip the key that it refers to as well.'
        FROM found, unnest(cols) c WHERE c.wide_type IS NOT NULL AND c.label IN (TABLE skipped)
        UNION ALL
        SELECT f.* FROM sized, adopt_check_locks(locks) f
    ), made (steps) AS MATERIALIZED (
        SELECT ARRAY(
            SELECT ROW(s.ordinality, 'step', s.action, s.object, s.detail, NULL, s.sql,
                       s.rewrite_bytes)::adopt_row
            FROM given, adopt_steps(cols, deps) WITH ORDINALITY s
            ORDER BY s.ordinality)
    )
    SELECT ARRAY(
            SELECT ROW(NULL, f.kind, NULL, f.object, f.detail, f.hint, NULL, NULL)
                ::adopt_row
            FROM finding f ORDER BY f.kind, f.object, f.detail)
        || steps
        || ARRAY(
            SELECT t FROM found, sized, adopt_total(cols, steps, locks) t
            WHERE request.with_total)
    FROM made;
$$;

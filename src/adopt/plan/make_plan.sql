-- Surveys the database, and finds the blockers, warnings and steps of a request. It is STABLE so
-- that all of that sees the catalogs as of one moment.
CREATE FUNCTION snowflake_internal.make_plan(request snowflake_internal.request)
RETURNS snowflake_internal.plan
LANGUAGE plpgsql STABLE
-- Definitions must print with every name qualified, and with constants that read back the same.
SET quote_all_identifiers = off
SET standard_conforming_strings = on
SET datestyle = iso
SET intervalstyle = postgres
SET extra_float_digits = 1
-- The query planner is to copy no large array into a plan, and to compile nothing for seconds.
SET plan_cache_mode = force_generic_plan
SET jit = off
AS $$
DECLARE
    cols CONSTANT id_column[] := requested_columns(request);
    deps CONSTANT dependent[] := ARRAY(SELECT d FROM dependents(cols) d);
    seqs CONSTANT key_sequence[] := ARRAY(
        SELECT s FROM key_sequences(request, cols) s WHERE NOT request.widen_only);
    locks CONSTANT bigint := lock_estimate(cols, deps);
BEGIN
    RETURN ROW(cols, deps, locks, plan_findings(request, cols, deps, seqs, locks),
               ARRAY(SELECT s FROM locking_steps(cols, deps, seqs) s)
                   || ARRAY(SELECT sequence_widening_steps(cols) WHERE request.widen_only));
END
$$;

-- The row that sums up a plan, unless that has no steps.
CREATE FUNCTION snowflake_internal.total_step(plan snowflake_internal.plan)
RETURNS SETOF snowflake_internal.step
LANGUAGE sql STABLE AS $$
    SELECT 'total'::step_action, 'the plan',
        format('Keys: %s. Tables to rewrite: %s, with %s. Locks: about %s.',
            count(*) FILTER (WHERE s.action = 'default'),
            (SELECT count(DISTINCT c.rel) FROM unnest(plan.cols) c WHERE c.wide_type IS NOT NULL
                AND (SELECT t.relkind FROM pg_class t WHERE t.oid = c.rel) = 'r'),
            pg_size_pretty(coalesce(sum(s.rewrite_bytes), 0)), plan.locks),
        NULL, coalesce(sum(s.rewrite_bytes), 0)::bigint
    FROM unnest(plan.steps) s
    HAVING count(*) > 0;
$$;

-- requires: adopt/trace/trace_keys.sql

-- Functions that no longer resolve.
CREATE FUNCTION snowflake_internal.broken_function_findings(hazards snowflake_internal.hazard[])
RETURNS SETOF snowflake_internal.finding
LANGUAGE sql STABLE AS $$
    SELECT 'broken_function', CASE WHEN bool_or(h.certain) THEN 'blocker' ELSE 'warning' END,
        h.object,
        format('It fails when it is called: %s.', string_agg(DISTINCT h.what, '; ')),
        'Change the statement, or make a version of what it calls that takes bigint.'
    FROM unnest(hazards) h WHERE h.kind = 'broken' GROUP BY h.object;
$$;

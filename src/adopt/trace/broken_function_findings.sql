-- requires: adopt/trace/trace_keys.sql

-- Functions that no longer resolve.
CREATE FUNCTION snowflake_internal.broken_function_findings(hazards snowflake_internal.hazard[])
RETURNS SETOF snowflake_internal.finding
LANGUAGE sql AS $$
    WITH checked AS (
        SELECT c.label, c.certain, t.answer::jsonb AS errors
        FROM pg_extension x, user_code() c, trial(CASE
            WHEN c.language = 'plpgsql' AND x.extname = 'plpgsql_check' THEN format(
                'SELECT pg_catalog.json_agg(e) FROM %s.plpgsql_check_function_tb('
                '%s::pg_catalog.regprocedure, %s::pg_catalog.regclass, fatal_errors => false, '
                'oldtable => %L, newtable => %L) e',
                x.extnamespace::regnamespace, c.routine, coalesce(c.host, 0), c.old_table,
                c.new_table) END, c.path) t
        WHERE x.extname = 'plpgsql_check' AND c.language = 'plpgsql' AND t.error_code IS NULL
    ), failure (label, message, certain) AS (
        SELECT c.label, full_message.message, c.certain
        FROM checked c,
            jsonb_to_recordset(c.errors) e (level text, sqlstate text, message text, detail text),
            concat(e.message, ' (' || rtrim(e.detail, '.') || ')') full_message (message)
        WHERE e.level = 'error' AND full_message.message ~ CASE
            WHEN e.sqlstate IN ('42883', '42725', '42804', '42846') THEN 'bigint'
            WHEN e.sqlstate = '42P01' THEN '_seq' END
        UNION ALL
        SELECT h.object, h.what, h.certain FROM unnest(hazards) h
        WHERE h.kind = 'broken' AND h.object NOT IN (SELECT c.label FROM checked c)
    )
    SELECT 'broken_function', CASE WHEN bool_or(f.certain) THEN 'blocker' ELSE 'warning' END,
        f.label,
        format('It fails when it is called: %s.', string_agg(DISTINCT f.message, '; ')),
        'Change the statement, or make a version of what it calls that takes bigint.'
    FROM failure f GROUP BY f.label;
$$;

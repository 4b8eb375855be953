-- snowflake_read_status() gains two columns at its end. No command can add them, and to drop the
-- function would lose users' grants on it and their views on snowflake_status.
UPDATE pg_proc
SET proallargtypes = proallargtypes || ARRAY['integer[]'::regtype, 'bigint'::regtype]::oid[],
    proargmodes = proargmodes || ARRAY['o', 'o']::"char"[],
    proargnames = proargnames || ARRAY['worker_ids', 'clock_switches']
WHERE oid = 'snowflake_read_status()'::regprocedure;

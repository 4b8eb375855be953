-- A table that is rewritten under locks looks empty to every snapshot from before the commit, as
-- after any ALTER TABLE. These are the signs that a client would go on using such a snapshot.
CREATE FUNCTION snowflake_internal.snapshot_blockers() RETURNS SETOF snowflake_internal.finding
LANGUAGE sql AS $$
    WITH client AS (SELECT * FROM other_clients()), cause (code, object, detail, cure) AS (
        SELECT 'old_snapshot', format('connection %s', c.pid),
            'It has held a snapshot for over 5 s.', 'wait until its transaction ends'
        FROM client c WHERE c.has_old_snapshot
        UNION ALL
        SELECT 'default_isolation', 'setting default_transaction_isolation',
            'It lets the transactions of other clients keep their first snapshot.',
            'disconnect the other clients'
        WHERE EXISTS (SELECT FROM client) AND snapshots_last_by_default()
    )
    SELECT code, 'blocker', object,
        detail || ' A table that is rewritten under locks looks empty to an older snapshot.',
        format('Use pg_snowflake adopt --online, or %s.', cure)
    FROM cause;
$$;

-- A table's owner cannot see when another role's transaction began, or the server's files. So these
-- two run with their maker's rights, and tell no more than the blockers do.

CREATE FUNCTION snowflake_internal.other_clients()
RETURNS TABLE (pid integer, has_old_snapshot boolean)
LANGUAGE sql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
    SELECT pg_stat_clear_snapshot();
    -- The time for which a statement has queued behind our locks is not held against it.
    SELECT pid, backend_xmin IS NOT NULL AND coalesce(xact_start, backend_start) + interval '5 s' <
        CASE WHEN wait_event_type = 'Lock' AND pg_backend_pid() = ANY (pg_blocking_pids(pid))
            THEN query_start ELSE clock_timestamp() END
    FROM pg_stat_activity
    WHERE datname = current_database() AND backend_type = 'client backend'
        AND pid <> pg_backend_pid()
        AND application_name <> 'pg_snowflake'; -- which watches its run from a second connection
$$;

CREATE FUNCTION snowflake_internal.snapshots_last_by_default() RETURNS boolean
LANGUAGE sql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
    WITH stored AS (
        SELECT s.setrole AS role, s.setdatabase AS database, o.option_value AS level
        FROM pg_db_role_setting s, pg_options_to_table(s.setconfig) o
        WHERE o.option_name = 'default_transaction_isolation'
            AND s.setdatabase IN (0, (
                SELECT oid FROM pg_database WHERE datname = current_database()))
    )
    SELECT bool_or(lower(level) IN ('repeatable read', 'serializable'))
    FROM (
        (SELECT DISTINCT ON (role) level FROM stored ORDER BY role, database DESC)
        UNION ALL
        -- The caller's own setting may hide that of the files.
        SELECT coalesce((SELECT f.setting FROM pg_file_settings f WHERE lower(f.name) = s.name
                         ORDER BY f.seqno DESC LIMIT 1), s.reset_val)
        FROM pg_settings s
        WHERE s.name = 'default_transaction_isolation'
            AND NOT EXISTS (SELECT FROM stored WHERE role = 0)
    ) defaults;
$$;

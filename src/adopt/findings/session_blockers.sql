-- What this transaction, or another connection, has in the way.
CREATE FUNCTION snowflake_internal.session_blockers(
    cols snowflake_internal.id_column[], deps snowflake_internal.dependent[])
RETURNS SETOF snowflake_internal.finding
LANGUAGE sql AS $$
    WITH changed (rel) AS (
        SELECT r::oid FROM changed_relations(cols, deps) r
        UNION
        SELECT f.confrelid
        FROM unnest(deps) d JOIN pg_constraint f ON f.tableoid = d.class AND f.oid = d.id
    ), in_use (rel) AS (
        SELECT DISTINCT c.oid::regclass
        FROM changed
        JOIN pg_class c ON c.oid = changed.rel
        JOIN pg_locks l ON l.relation = c.oid
        WHERE l.pid = pg_backend_pid() AND c.relkind = 'r'
            AND (l.mode = 'RowExclusiveLock' OR EXISTS (SELECT FROM pg_cursors WHERE name <> ''))
    )
    -- No catalog shows pending events or a cursor's tables, but any ALTER TABLE is refused for
    -- them. This one is undone, and its lock lets reads and writes through.
    SELECT 'table_in_use', 'blocker', format('table %s', u.rel),
        format('This transaction is still using it: %s.', t.error_message),
        'Commit first, or close cursors and fire pending trigger events: '
        'SET CONSTRAINTS ALL IMMEDIATE;'
    FROM in_use u, trial(format('ALTER TABLE %s RESET (fillfactor)', u.rel)) t
    WHERE t.error_code = '55006'
    UNION ALL
    SELECT 'other_connection', 'blocker', format('%s %s', o.type, o.identity),
        'It belongs to another connection.',
        'Drop it there, or close that connection.'
    FROM changed JOIN pg_class c ON c.oid = changed.rel, pg_identify_object(c.tableoid, c.oid, 0) o
    WHERE pg_is_other_temp_schema(c.relnamespace)
    UNION ALL
    SELECT 'isolation_level', 'blocker', 'this transaction',
        'Its snapshot would hide rows and objects that others commit before the locks are granted.',
        'Begin with: BEGIN ISOLATION LEVEL READ COMMITTED;'
    WHERE current_setting('transaction_isolation') IN ('repeatable read', 'serializable')
        AND EXISTS (SELECT FROM changed);
$$;

-- A plan that is too big for the server's lock table. That can grow into spare shared memory, so a
-- plan that is somewhat too big may still run.
CREATE FUNCTION snowflake_internal.lock_table_findings(locks bigint)
RETURNS SETOF snowflake_internal.finding
LANGUAGE sql STABLE AS $$
    SELECT 'lock_table', CASE WHEN locks > room * 1.5 THEN 'blocker' ELSE 'warning' END,
        'the lock table',
        format('The plan takes about %s locks, and max_locks_per_transaction makes room for %s.',
               locks, room),
        format('Set max_locks_per_transaction to %s and restart, or let "pg_snowflake adopt" '
               'split the plan.',
               ceil(current_setting('max_locks_per_transaction')::integer * 1.25 * locks / room))
    FROM lock_room() room
    WHERE locks > room;
$$;

-- How many locks the server is sized for.
CREATE FUNCTION snowflake_internal.lock_room() RETURNS bigint
LANGUAGE sql STABLE AS $$
    SELECT current_setting('max_locks_per_transaction')::bigint
        * sum(current_setting(name)::integer)
    FROM unnest(ARRAY['max_connections', 'autovacuum_max_workers', 'max_worker_processes',
                      'max_wal_senders', 'max_prepared_transactions']) name;
$$;

-- About how many locks a plan takes. A transaction keeps one on each object that it rewrites, drops
-- or makes.
CREATE FUNCTION snowflake_internal.lock_estimate(
    cols snowflake_internal.id_column[], deps snowflake_internal.dependent[])
RETURNS bigint
LANGUAGE sql STABLE AS $$
    SELECT coalesce(sum(locks), 0)::bigint FROM (
        SELECT count(*) FROM changed_relations(cols, deps)
        UNION ALL
        -- A rewrite makes a second table, with its types, and builds every index. Either table may
        -- have a TOAST table, which has an index.
        SELECT 5 + (SELECT count(*) FROM pg_index i WHERE i.indrelid = t.oid)
            + CASE t.reltoastrelid WHEN 0 THEN 0 ELSE 4 END
        FROM pg_class t
        WHERE t.oid IN (SELECT c.rel FROM unnest(cols) c WHERE c.wide_type IS NOT NULL)
        UNION ALL
        -- A key loses its default and its sequence.
        SELECT 2 * count(*) FROM unnest(cols) c WHERE c.gets_default
        UNION ALL
        -- Both the old object and the new one count, with their parts: a foreign key has four
        -- triggers, and a view has a rule and two types.
        SELECT CASE d.kind
            WHEN 'table constraint' THEN CASE d.create_sql WHEN '' THEN 1 ELSE 6 END
            WHEN 'view' THEN 5
            WHEN 'materialized view' THEN 14
            ELSE 3 END
        FROM unnest(deps) d
    ) parts (locks);
$$;

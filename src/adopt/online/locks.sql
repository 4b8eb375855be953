-- Taking locks without holding the application up.

-- This lock stops schema changes and vacuum, but no read or write, even while it is waited for.
-- Autovacuum gives way only to a wait of deadlock_timeout, which a stronger lock could not afford.
CREATE FUNCTION snowflake_internal.hold_relations(
    relations regclass[], shadowed regclass[] DEFAULT '{}')
RETURNS void
LANGUAGE plpgsql
SET search_path = pg_catalog, pg_temp
AS $$
DECLARE
    callers_timeout CONSTANT text := current_setting('lock_timeout');
    statement text;
BEGIN
    PERFORM set_config('lock_timeout', (setting::integer + 2000)::text, true)
    FROM pg_settings WHERE name = 'deadlock_timeout';
    -- LOCK on a view would take all of its tables too. Resetting an option that it lacks does not.
    FOR statement IN
        SELECT format(CASE WHEN relkind IN ('v', 'm') THEN 'ALTER TABLE %s RESET (snowflake)'
            ELSE 'LOCK TABLE %s IN SHARE UPDATE EXCLUSIVE MODE' END, oid::regclass)
        FROM pg_class WHERE oid = ANY (relations) ORDER BY oid
    LOOP
        EXECUTE statement;
    END LOOP;
    PERFORM snowflake_internal.hold_shadow(rel) FROM unnest(shadowed) rel;
    PERFORM set_config('lock_timeout', callers_timeout, true);
END
$$;

-- Locks these relations within lock_timeout.
-- Clients queue behind a lock that is waited for, so all the locks together get one lock_timeout.
-- Clients also take tables in any order, and one may hold the next table while it waits for ours.
-- So only the first lock is waited for at length. If another is busy, we let go of all, and start
-- again with that one. No wait lasts until a client looks for a deadlock and is chosen to fail.
CREATE FUNCTION snowflake_internal.lock_briefly(relations regclass[], mode text) RETURNS void
LANGUAGE plpgsql
SET search_path = pg_catalog, pg_temp
AS $$
DECLARE
    limit_ms CONSTANT numeric := (
        SELECT min(setting::numeric / CASE name WHEN 'lock_timeout' THEN 1 ELSE 2 END)
        FROM pg_settings WHERE name IN ('lock_timeout', 'deadlock_timeout'));
    started CONSTANT timestamptz := clock_timestamp();
    patience_ms numeric := 2;
    left_ms numeric;
    statement text;
    -- One LOCK of a partitioned table would wait for a whole lock_timeout at each partition.
    locks text[] := ARRAY(
        WITH RECURSIVE tree (rel, level) AS (
            SELECT unnest(relations), 0
            UNION
            SELECT i.inhrelid::regclass, t.level + 1
            FROM tree t JOIN pg_inherits i ON i.inhparent = t.rel
            WHERE has_table_privilege(i.inhrelid, 'UPDATE, DELETE, TRUNCATE')
        )
        SELECT CASE WHEN relkind IN ('v', 'm')
            THEN format('ALTER TABLE %s SET SCHEMA %s', rel, relnamespace::regnamespace)
            ELSE format('LOCK TABLE ONLY %s IN %s MODE', rel, mode) END
        FROM tree JOIN pg_class ON oid = rel WHERE relkind <> 'f'
        ORDER BY relkind NOT IN ('v', 'm'), level, random());
BEGIN
    LOOP
        BEGIN
            FOREACH statement IN ARRAY locks LOOP
                left_ms := limit_ms - 1000 * extract(epoch FROM clock_timestamp() - started);
                PERFORM set_config('lock_timeout', ceil(greatest(1, least(left_ms,
                    CASE WHEN statement <> locks[1] THEN patience_ms END)))::text, true);
                EXECUTE statement;
            END LOOP;
            EXIT;
        EXCEPTION WHEN lock_not_available THEN
            IF clock_timestamp() >= started + limit_ms * interval '1 ms' THEN
                RAISE;
            END IF;
            locks := statement || array_remove(locks, statement);
            patience_ms := least(patience_ms * 1.5, 10);
        END;
    END LOOP;
    -- What follows may still meet a lock on something else, such as a sequence.
    PERFORM set_config('lock_timeout', ceil(limit_ms / 4)::text, true);
END
$$;

-- What the online run calls to carry its steps out without holding the application up.

-- Keep schema changes and vacuum away.
-- This lock stops schema changes and vacuum, but no read or write, even while it is waited for.
-- Autovacuum gives way only to a wait of deadlock_timeout, which a stronger lock could not afford.
CREATE FUNCTION snowflake_internal.hold_relations(relations regclass[]) RETURNS void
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
    PERFORM set_config('lock_timeout', callers_timeout, true);
END
$$;

-- Lock these relations within lock_timeout, and run the statements.
-- Clients queue behind a lock that is waited for, so all the locks together get one lock_timeout.
-- Clients also take tables in any order, and one may hold the next table while it waits for ours.
-- So only the first lock is waited for at length. If another is busy, we let go of all, and start
-- again with that one. No wait lasts until a client looks for a deadlock and is chosen to fail.
CREATE FUNCTION snowflake_internal.run_briefly(relations regclass[], mode text, statements text)
RETURNS void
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
    -- The statements may still meet a lock on something else, such as a sequence.
    PERFORM set_config('lock_timeout', ceil(limit_ms / 4)::text, true);
    EXECUTE statements;
END
$$;

-- Fill twins for about budget_ms.
-- The fill walks the table's pages, so it needs no index. Rows that are written meanwhile get their
-- twins from the trigger, wherever they land. Only a rewrite, such as VACUUM FULL, moves a row
-- without that, and it gives the table a new file. The caller passes back what the last batch
-- returned, or NULLs. A new run starts from the place that is noted on the proof.
CREATE FUNCTION snowflake_internal.fill_twins(
    rel regclass, proof name, statement text, leftovers text, as_replica boolean, budget_ms integer,
    INOUT file oid, INOUT page bigint, INOUT pages bigint, OUT filled bigint)
LANGUAGE plpgsql
SET search_path = pg_catalog, pg_temp
-- A client may be waiting for a row of this batch, while it holds the row that we want next.
SET lock_timeout = '5ms'
SET enable_seqscan = off
SET enable_tidscan = on
SET row_security = off
AS $$
DECLARE
    pages_between_notes CONSTANT integer := 4096;
    budget CONSTANT interval := budget_ms * interval '1 ms';
    started CONSTANT timestamptz := clock_timestamp();
    first_page bigint;
    stride integer := 1;
    stride_started timestamptz;
    low tid;
    high tid;
    changed bigint;
    has_skipped boolean;
BEGIN
    EXECUTE format('LOCK TABLE ONLY %s IN ROW EXCLUSIVE MODE', rel);
    IF file IS DISTINCT FROM pg_relation_filenode(rel) THEN
        file := pg_relation_filenode(rel);
        pages := pg_relation_size(rel) / current_setting('block_size')::integer;
        SELECT coalesce(min(substring(obj_description(oid, 'pg_constraint')
            FROM format('^filled to page (\d+) of file %s$', file))::bigint), 0)
        INTO page FROM pg_constraint WHERE conrelid = rel AND conname = proof;
    END IF;

    -- A batch that a crash loses is simply done again, so its rows need not wait for the disk.
    SET LOCAL synchronous_commit = off;
    IF as_replica THEN
        SET LOCAL session_replication_role = replica;
    END IF;
    -- At the commit, the table's deferred triggers would not have the usual path.
    SET CONSTRAINTS ALL IMMEDIATE;

    first_page := page;
    filled := 0;
    WHILE page < pages LOOP
        stride_started := clock_timestamp();
        low := format('(%s,0)', page);
        page := least(page + stride, pages);
        high := format('(%s,0)', page);
        -- The table's own triggers and CHECKs may count on the usual path.
        SET LOCAL search_path TO DEFAULT;
        EXECUTE statement USING low, high;
        GET DIAGNOSTICS changed = ROW_COUNT;
        EXECUTE leftovers INTO has_skipped USING low, high;
        SET LOCAL search_path = pg_catalog, pg_temp;
        -- The noted place must not pass such a row, or no later run would fill it.
        IF has_skipped THEN
            RAISE triggered_action_exception USING
                MESSAGE = format('a trigger keeps the fill from updating rows of table %s', rel),
                HINT = 'Disable the BEFORE UPDATE trigger that returns NULL, or have it let '
                    'the fill through.';
        END IF;
        filled := filled + changed;
        EXIT WHEN clock_timestamp() - started >= budget;
        IF changed > 0 AND clock_timestamp() - stride_started < budget / 10 THEN
            stride := least(stride * 2, 16);
        END IF;
    END LOOP;

    IF page / pages_between_notes > first_page / pages_between_notes THEN
        EXECUTE format('COMMENT ON CONSTRAINT %I ON %s IS %L', proof, rel,
                       format('filled to page %s of file %s', page, file));
    END IF;
END
$$;

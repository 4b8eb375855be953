-- Removing expired partitions.

-- Whether a partition may hold numbers that are no IDs. Those have no time, so they never expire.
CREATE FUNCTION snowflake_internal.partitions_holds_old_keys(
    tbl regclass, partition text, from_id numeric, layout snowflake_layout)
RETURNS boolean
LANGUAGE plpgsql VOLATILE SET row_security = off AS $$
DECLARE
    old_key bigint;
BEGIN
    IF from_id > last_non_id(layout) THEN
        RETURN false;
    END IF;
    EXECUTE format('SELECT %1$I FROM %2$s WHERE %1$I <= $1 ORDER BY 1 LIMIT 1',
                   (partitions_key(tbl)).name, partition)
    INTO old_key USING last_non_id(layout);
    IF old_key IS NOT NULL THEN
        RAISE NOTICE 'keeping partition %, which holds keys that have no time', partition
            USING DETAIL = format('One is %s.', old_key),
                  HINT = 'Delete those rows, or drop the partition yourself.';
    END IF;
    RETURN old_key IS NOT NULL;
EXCEPTION WHEN insufficient_privilege THEN
    RAISE NOTICE 'keeping partition %, which may hold keys that have no time: %',
        partition, SQLERRM;
    RETURN true;
END $$;

-- Detaching first makes sure that no foreign key refers to the rows. A table that stays loses its
-- own foreign keys, which would keep the rows that they refer to from expiring. Some versions
-- drop a key that refers to its own table as they detach.
CREATE FUNCTION snowflake_internal.partitions_remove_sql(
    tbl regclass, partition text, detach boolean)
RETURNS text
LANGUAGE sql STABLE AS $$
    SELECT concat_ws(E'\n',
        format('ALTER TABLE %s DETACH PARTITION %s;', tbl, partition),
        format(CASE WHEN detach THEN 'COMMENT ON TABLE %s IS NULL;' ELSE 'DROP TABLE %s;' END,
               partition),
        (SELECT string_agg(
             format('ALTER TABLE %s DROP CONSTRAINT IF EXISTS %I;', relid, c.conname), E'\n')
         FROM pg_partition_tree(partition::regclass)
         JOIN pg_constraint c ON c.conrelid = relid AND c.contype = 'f'
         -- A constraint goes with its parent, unless that stays behind.
         LEFT JOIN pg_constraint parent ON parent.oid = c.conparentid
         WHERE detach AND (parent.oid IS NULL OR parent.conrelid IN (
             SELECT relid FROM pg_partition_ancestors(tbl)))));
$$;

-- Removes each partition that can be removed, and returns those. A row tends to refer to older
-- ones, so the newest goes first. A failure is only a warning if the call achieves something else.
CREATE FUNCTION snowflake_internal.partitions_remove(
    tbl regclass, plan snowflake_partition_change[], layout snowflake_layout, caller_path text)
RETURNS SETOF snowflake_partition_change
LANGUAGE plpgsql VOLATILE AS $$
DECLARE
    change record;
    untried integer := (SELECT count(*) FROM unnest(plan) WHERE action <> 'create');
    achieves_something boolean := untried < cardinality(plan);
BEGIN
    FOR change IN SELECT * FROM unnest(plan) WHERE action <> 'create' ORDER BY to_id DESC LOOP
        untried := untried - 1;
        BEGIN
            -- An old key may have come since the plan was made.
            EXECUTE format('LOCK TABLE ONLY %s, %s IN ACCESS EXCLUSIVE MODE',
                           tbl, change.partition);
            CONTINUE WHEN partitions_holds_old_keys(tbl, change.partition, change.from_id, layout);
            PERFORM partitions_execute(change.sql, caller_path);
            achieves_something := true;
            RETURN NEXT change;
        EXCEPTION WHEN OTHERS THEN
            -- The next partition would wait for the same lock.
            IF SQLSTATE = '55P03' THEN
                untried := 0;
            END IF;
            IF untried = 0 AND NOT achieves_something THEN
                RAISE;
            END IF;
            RAISE WARNING 'could not remove the expired partition %: %', change.partition, SQLERRM
                USING ERRCODE = SQLSTATE, HINT = 'The next call will try again.';
            EXIT WHEN untried = 0;
        END;
    END LOOP;
END $$;

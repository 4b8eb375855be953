-- Runs statements on the caller's search path, which the database's event triggers may need.
CREATE FUNCTION snowflake_internal.partitions_execute(statements text, caller_path text)
RETURNS void
LANGUAGE plpgsql VOLATILE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    EXECUTE format('SELECT pg_catalog.set_config(''search_path'', %L, true); %s',
                   caller_path, statements);
END $$;

-- Check a plan, and carry it out.
CREATE FUNCTION snowflake_internal.partitions_run(
    tbl regclass, plan snowflake_partition_change[], layout snowflake_layout, dry_run boolean,
    caller_path text)
RETURNS SETOF snowflake_partition_change
LANGUAGE plpgsql VOLATILE AS $$
DECLARE
    new record;
    default_partition regclass := (
        SELECT nullif(partdefid, 0) FROM pg_partitioned_table WHERE partrelid = tbl);
    stray_id bigint;
BEGIN
    SELECT count(*), min(from_id) AS first_id, string_agg(sql, E'\n') AS sql,
           max(coalesce(to_id - 1, 9223372036854775807)) AS last_id,
           min(partition) FILTER (WHERE to_regclass(partition) IS NOT NULL) AS taken_name
    INTO new FROM unnest(plan) WHERE action = 'create';

    IF new.count > 1000 THEN
        RAISE program_limit_exceeded USING
            MESSAGE = format('cannot make %s partitions in one call', new.count),
            HINT = 'Make at most 1000 at a time, with a later "since" or a smaller "ahead".';
    ELSIF new.taken_name IS NOT NULL THEN
        RAISE duplicate_table USING
            MESSAGE = format('cannot make partition %s because its name is taken', new.taken_name),
            HINT = 'Rename the relation that has this name.';
    END IF;

    IF new.count > 0 AND default_partition IS NOT NULL THEN
        -- An INSERT that was already on its way to the default partition would otherwise fail.
        IF NOT dry_run THEN
            EXECUTE format('LOCK TABLE ONLY %s IN ACCESS EXCLUSIVE MODE', tbl);
        END IF;
        EXECUTE format('SELECT %1$I FROM %2$s WHERE %1$I BETWEEN $1 AND $2 LIMIT 1',
                       (partitions_key(tbl)).name, default_partition)
        INTO stray_id USING new.first_id, new.last_id;
        IF stray_id IS NOT NULL THEN
            RAISE check_violation USING
                MESSAGE = format('default partition %s holds rows that belong in a new partition',
                                 default_partition),
                DETAIL = format('One has the ID %s.', stray_id),
                HINT = 'In one transaction, detach the default partition, repeat this call, move '
                       'the rows to the table, and attach it again.';
        END IF;
    END IF;

    -- Removal comes first so that we wait for its strong lock while holding no other. If it fails,
    -- the new partitions are still made, because inserts depend on them.
    IF NOT dry_run THEN
        plan := ARRAY(SELECT done FROM partitions_remove(tbl, plan, layout, caller_path) AS done)
            || ARRAY(SELECT change FROM unnest(plan) AS change WHERE action = 'create');
        PERFORM partitions_execute(new.sql, caller_path) WHERE new.count > 0;
    END IF;
    RETURN QUERY SELECT * FROM unnest(plan) ORDER BY from_id NULLS FIRST;
END $$;

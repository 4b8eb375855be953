-- What is known of a table: its key, the key's layout, and its partitions.

CREATE FUNCTION snowflake_internal.partitions_key(tbl regclass, OUT name name, OUT number smallint)
LANGUAGE sql STABLE AS $$
    SELECT attname, attnum FROM pg_partitioned_table
    JOIN pg_attribute ON attrelid = partrelid AND attnum = partattrs[0] WHERE partrelid = tbl;
$$;

-- Check the kind of a table, and lock it.
-- The lock lets reads and writes go on, and makes two calls take turns.
CREATE FUNCTION snowflake_internal.partitions_open(tbl regclass, dry_run boolean) RETURNS void
LANGUAGE plpgsql VOLATILE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF NOT EXISTS (
        SELECT FROM pg_partitioned_table
        JOIN pg_attribute ON attrelid = partrelid AND attnum = partattrs[0]
        JOIN pg_type t ON t.oid = atttypid
        WHERE partrelid = tbl AND partstrat = 'r' AND partnatts = 1
          AND 'bigint'::regtype IN (t.oid, t.typbasetype))
    THEN
        RAISE wrong_object_type USING
            MESSAGE = format('cannot maintain the partitions of %s', tbl),
            DETAIL = coalesce('It is partitioned by ' || pg_get_partkeydef(tbl) || '.',
                              'It is not a partitioned table.'),
            HINT = 'The table must be partitioned by range on one bigint column of snowflake IDs.';
    END IF;
    IF dry_run THEN
        RETURN;
    END IF;
    IF NOT pg_has_role((SELECT relowner FROM pg_class WHERE oid = tbl), 'USAGE') THEN
        RAISE insufficient_privilege USING MESSAGE = format('must be owner of table %s', tbl);
    END IF;
    EXECUTE format('LOCK TABLE ONLY %s IN SHARE UPDATE EXCLUSIVE MODE', tbl);
END $$;

-- The layout of the key. Bounds that are read in another could make a live partition look expired.
CREATE FUNCTION snowflake_internal.partitions_layout(tbl regclass, given snowflake_layout)
RETURNS snowflake_layout
LANGUAGE sql VOLATILE AS $$
    SELECT partitions_refuse('SF004',
        format('the partition key of %s has another layout', tbl),
        format('Its default names "%s", and the call names "%s".', named, given),
        'Leave out the argument "layout".')
    FROM default_layout(tbl, (partitions_key(tbl)).number, true) AS named
    WHERE layout_ne(named::layout, given);

    WITH key AS MATERIALIZED (
        SELECT coalesce(given, default_layout(tbl, (partitions_key(tbl)).number, false)::layout)
            AS layout
    ), problem AS MATERIALIZED (
        SELECT partitions_refuse('42809',
            format('cannot tell the layout of the partition key of %s', tbl),
            'Its default is not snowflake_nextval(), with or without a constant layout.',
            'Give it that default. If its snowflake IDs are made elsewhere, pass their layout, as '
            'in layout => ''default''.')
        FROM key WHERE layout IS NULL
        UNION ALL
        SELECT partitions_refuse('55000',
            format('partition %s was made for another layout', partition),
            format('Its layout is "%s", and the key''s is "%s".', made_for, layout),
            'Correct the key''s default or snowflake.layout. If the layout was meant to change, '
            'remove the comments of the old partitions, and drop those yourself.')
        FROM key, partitions_existing(tbl) WHERE layout_ne(made_for::layout, layout)
    )
    SELECT layout FROM key WHERE NOT EXISTS (SELECT FROM problem);
$$;

-- A table's partitions, with bounds.
-- made_for is NULL unless the partition is one of ours.
CREATE FUNCTION snowflake_internal.partitions_existing(tbl regclass)
RETURNS TABLE (partition text, from_id numeric, to_id numeric, made_for text)
LANGUAGE sql STABLE SET search_path = snowflake_internal, pg_temp AS $$
    SELECT c.oid::regclass::text,
           CASE bounds[1] WHEN 'MINVALUE' THEN '-Infinity' ELSE bounds[1] END::numeric,
           CASE bounds[2] WHEN 'MAXVALUE' THEN 'Infinity' ELSE bounds[2] END::numeric,
           substring(obj_description(c.oid, 'pg_class')
                     FROM '^Made by snowflake_maintain_partitions for layout ([^\n]+)')
    FROM pg_inherits JOIN pg_class c ON c.oid = inhrelid,
         regexp_match(pg_get_expr(relpartbound, c.oid),
                      $re$FROM \('?([^')]+)'?\) TO \('?([^')]+)'?\)$re$) AS bounds
    WHERE inhparent = tbl AND bounds IS NOT NULL;
$$;

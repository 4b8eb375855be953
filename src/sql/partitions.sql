-- snowflake_maintain_partitions, and the steps that it takes: check, plan, run.
--
-- It keeps no state. It knows its own partitions by their comment, which also names their layout.
-- A bound is a numeric here, so that MINVALUE and MAXVALUE can be the infinities.

-- requires: aliases.sql

-- begin released 0.2.0
CREATE TYPE snowflake_partition_change AS (
    action text, partition text, starts_at timestamptz, ends_at timestamptz,
    from_id bigint, to_id bigint, sql text);
-- end released
COMMENT ON TYPE snowflake_partition_change IS 'a row of snowflake_maintain_partitions';

-- Raise an error.
CREATE FUNCTION snowflake_internal.partitions_refuse(
    code text, message text, detail text, hint text)
RETURNS void
LANGUAGE plpgsql VOLATILE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RAISE USING ERRCODE = code, MESSAGE = message, DETAIL = detail, HINT = hint;
END $$;

-- The name of a step, or NULL.
-- Intervals are compared by their parts, because to "=" a month is 30 days.
CREATE FUNCTION snowflake_internal.partitions_unit(step interval) RETURNS text
LANGUAGE sql IMMUTABLE AS $$
    SELECT CASE
        WHEN date_trunc('month', step) = interval '0' THEN CASE step
            WHEN '1 hour' THEN 'hour' WHEN '1 day' THEN 'day' WHEN '1 week' THEN 'week' END
        WHEN date_trunc('month', step) = step THEN CASE step
            WHEN '1 month' THEN 'month' WHEN '1 year' THEN 'year' END
    END;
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

-- The layout of a key's default.
-- The default is read as text and never evaluated, since the caller may have more rights than
-- whoever wrote it.
CREATE FUNCTION snowflake_internal.partitions_layout(tbl regclass) RETURNS text
LANGUAGE plpgsql VOLATILE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    prefix text := (SELECT extnamespace::regnamespace || '.' FROM pg_extension
                    WHERE extname = 'snowflake');
    key_default text := (
        SELECT coalesce(pg_get_expr(adbin, adrelid), pg_get_expr(typdefaultbin, 0))
        FROM pg_partitioned_table
        JOIN pg_attribute ON attrelid = partrelid AND attnum = partattrs[0]
        JOIN pg_type t ON t.oid = atttypid
        LEFT JOIN pg_attrdef ON adrelid = attrelid AND adnum = attnum
        WHERE partrelid = tbl);
    call text := CASE WHEN starts_with(key_default, prefix)
                      THEN substr(key_default, length(prefix) + 1) END;
    literal text := substring(call FROM
        $re$\Asnowflake_(?:nextval|id)\((?:layout => )?\(?'([^']*)'::[^']*\)\Z$re$);
BEGIN
    IF literal IS NOT NULL THEN
        RETURN literal;
    ELSIF call IN ('snowflake_nextval()', 'snowflake_id()') THEN
        -- This loads the library, and fails if the setting was rejected.
        EXECUTE format('SELECT %ssnowflake_capacity()', prefix);
        RETURN current_setting('snowflake.layout');
    END IF;
    RAISE wrong_object_type USING
        MESSAGE = format('cannot tell the layout of the partition key of %s', tbl),
        DETAIL = coalesce('Its default is ' || key_default || '.', 'It has no default.'),
        HINT = 'Give it the default snowflake_nextval(). If its snowflake IDs are made elsewhere, '
               'pass their layout, as in layout => ''default''.';
END $$;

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

-- The periods that need a partition.
-- The periods from that of `since` to `ahead` after the present one, in the zone of TimeZone. Days
-- and longer periods follow the local calendar. Hours all have the same length and are named in
-- UTC, because a local hour can come twice.
CREATE FUNCTION snowflake_internal.partitions_periods(unit text, since timestamptz, ahead integer)
RETURNS TABLE (suffix text, starts_at timestamptz, ends_at timestamptz)
LANGUAGE sql STABLE AS $$
    SELECT to_char(hour AT TIME ZONE 'UTC', '_YYYY_MM_DD_HH24'), hour, hour + interval '1 hour'
    FROM generate_series(date_bin('1 hour', since, timestamp '2020-01-01'::timestamptz),
                         now() + ahead * interval '1 hour', '1 hour') AS hour
    WHERE unit = 'hour'
    UNION ALL
    SELECT to_char(day, CASE unit WHEN 'day' THEN '_YYYY_MM_DD' WHEN 'week' THEN '_IYYY_"w"IW'
                                  WHEN 'month' THEN '_YYYY_MM' ELSE '_YYYY' END),
           day, day + step
    FROM CAST('1 ' || unit AS interval) AS step,
         generate_series(date_trunc(unit, since::timestamp) - step,
                         date_trunc(unit, localtimestamp) + ahead * step, step) AS day
    WHERE unit <> 'hour' AND (day + step)::timestamptz > since;
$$;

-- The name of a new partition.
-- A name that is too long loses the end of the table's name, and gains a hash of it.
CREATE FUNCTION snowflake_internal.partitions_name(parent text, suffix text) RETURNS text
LANGUAGE sql STABLE AS $$
    SELECT CASE WHEN (parent || suffix)::name::text = parent || suffix THEN parent
        ELSE substr((repeat(' ', length(suffix) + 7) || parent)::name::text, length(suffix) + 8)
             || '_' || left(encode(sha256(convert_to(parent, 'UTF8')), 'hex'), 6)
    END || suffix;
$$;

-- The SQL that makes a partition.
-- To create a table and attach it lets reads and writes go on, which PARTITION OF would not.
CREATE FUNCTION snowflake_internal.partitions_create_sql(
    tbl regclass, partition text, from_id numeric, to_id numeric, layout snowflake_layout)
RETURNS text
LANGUAGE sql STABLE SET search_path = snowflake_internal, pg_temp AS $$
    SELECT concat_ws(E'\n',
        format('CREATE TABLE %s (LIKE %s INCLUDING DEFAULTS INCLUDING CONSTRAINTS'
               ' INCLUDING GENERATED INCLUDING STORAGE INCLUDING COMPRESSION)%s%s;', partition, tbl,
               (SELECT format(' USING %I', amname) FROM pg_am WHERE oid = relam),
               (SELECT format(' TABLESPACE %I', spcname) FROM pg_tablespace
                WHERE oid = reltablespace)),
        format('COMMENT ON TABLE %s IS %L;', partition,
               'Made by snowflake_maintain_partitions for layout ' || layout::text),
        format('ALTER TABLE %s OWNER TO %s;', partition, relowner::regrole),
        CASE relreplident WHEN 'f' THEN format('ALTER TABLE %s REPLICA IDENTITY FULL;', partition) END,
        format('ALTER TABLE %s ATTACH PARTITION %s FOR VALUES FROM (%s) TO (%s);', tbl, partition,
               from_id, CASE to_id WHEN 'Infinity' THEN 'MAXVALUE' ELSE to_id::text END))
    FROM pg_class WHERE oid = tbl;
$$;

-- The partitions to make and to remove.
-- `cutoff` is the time up to which partitions have expired.
CREATE FUNCTION snowflake_internal.partitions_plan(
    tbl regclass, unit text, since timestamptz, ahead integer, cutoff timestamptz, detach boolean,
    layout snowflake_layout)
RETURNS SETOF snowflake_partition_change
LANGUAGE sql VOLATILE SET search_path = snowflake_internal, pg_temp AS $$
    -- Bounds that are read in the wrong layout could make a live partition look expired.
    SELECT partitions_refuse('55000',
        format('partition %s was made for another layout', partition),
        format('Its layout is "%s", and the key''s is "%s".', made_for, layout),
        'Correct the key''s default or snowflake.layout. If the layout was meant to change, remove '
        'the comments of the old partitions, and drop those yourself.')
    FROM partitions_existing(tbl) WHERE layout_ne(made_for::layout, layout);

    WITH existing AS MATERIALIZED (
        SELECT * FROM partitions_existing(tbl)
    ), wanted AS MATERIALIZED (
        SELECT period.*, first_id::numeric AS from_id,
               CASE last_id WHEN 9223372036854775807 THEN 'Infinity' ELSE last_id + 1::numeric END
                   AS to_id
        FROM partitions_periods(unit, since, ahead) AS period,
             range_first(starts_at, ends_at, layout) AS first_id,
             range_last(starts_at, ends_at, layout) AS last_id
        WHERE first_id <= last_id AND last_id > range_last('-infinity', cutoff, layout)
    ), missing AS MATERIALIZED (
        SELECT wanted.*, format('%s.%I', relnamespace::regnamespace,
                                partitions_name(relname, suffix)) AS partition
        FROM wanted, pg_class
        WHERE oid = tbl AND (from_id, to_id) NOT IN (SELECT from_id, to_id FROM existing)
    ), overlap AS MATERIALIZED (
        SELECT partitions_refuse('42P17',
            format('partition %s would overlap partition %s', missing.partition, existing.partition),
            format('It needs the IDs from %s to %s, for the %s from %s. The other has those from '
                   '%s to %s.', missing.from_id, missing.to_id, unit, starts_at, existing.from_id,
                   existing.to_id),
            'Use the step and time zone of the existing partitions, or pass the time at which they '
            'end as "since".')
        FROM missing JOIN existing
            ON missing.from_id < existing.to_id AND existing.from_id < missing.to_id
    )
    SELECT CASE WHEN detach THEN 'detach' ELSE 'drop' END, partition,
           id_time(from_id::bigint, layout),
           CASE WHEN to_id <= max_id THEN id_time(to_id::bigint, layout) END,
           from_id::bigint, to_id::bigint,
           -- Detaching first makes sure that no foreign key refers to its rows.
           format(E'ALTER TABLE %s DETACH PARTITION %s;\n', tbl, partition) ||
           format(CASE WHEN detach THEN 'COMMENT ON TABLE %s IS NULL;' ELSE 'DROP TABLE %s;' END,
                  partition)
    FROM existing, highest_id(layout) AS max_id
    WHERE made_for IS NOT NULL AND to_id - 1 <= range_last('-infinity', cutoff, layout)
    UNION ALL
    SELECT 'create', partition, starts_at, ends_at, from_id::bigint,
           nullif(to_id, 'Infinity')::bigint,
           partitions_create_sql(tbl, partition, from_id, to_id, layout)
    FROM missing WHERE NOT EXISTS (SELECT FROM overlap);
$$;

-- Check a plan, and carry it out.
-- The statements run on the caller's search path, which the database's event triggers may need.
CREATE FUNCTION snowflake_internal.partitions_run(
    tbl regclass, plan snowflake_partition_change[], dry_run boolean, caller_path text)
RETURNS SETOF snowflake_partition_change
LANGUAGE plpgsql VOLATILE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    new record;
    parent record;
    removals text := (SELECT string_agg(sql, E'\n') FROM unnest(plan) WHERE action <> 'create');
    removed boolean := true;
    on_caller_path text := format(
        'SELECT set_config(''search_path'', %L, true);', caller_path);
    on_own_path text := 'SET LOCAL search_path = pg_catalog, pg_temp;';
    stray_id bigint;
BEGIN
    SELECT count(*), min(from_id) AS first_id, string_agg(sql, E'\n') AS sql,
           max(coalesce(to_id - 1, 9223372036854775807)) AS last_id,
           min(partition) FILTER (WHERE to_regclass(partition) IS NOT NULL) AS taken_name
    INTO new FROM unnest(plan) WHERE action = 'create';
    SELECT attname AS key, nullif(partdefid, 0)::regclass AS default_partition
    INTO parent FROM pg_partitioned_table
    JOIN pg_attribute ON attrelid = partrelid AND attnum = partattrs[0] WHERE partrelid = tbl;

    IF new.count > 1000 THEN
        RAISE program_limit_exceeded USING
            MESSAGE = format('cannot make %s partitions in one call', new.count),
            HINT = 'Make at most 1000 at a time, with a later "since" or a smaller "ahead".';
    ELSIF new.taken_name IS NOT NULL THEN
        RAISE duplicate_table USING
            MESSAGE = format('cannot make partition %s because its name is taken', new.taken_name),
            HINT = 'Rename the relation that has this name.';
    END IF;

    IF new.count > 0 AND parent.default_partition IS NOT NULL THEN
        -- An INSERT that was already on its way to the default partition would otherwise fail.
        IF NOT dry_run THEN
            EXECUTE format('LOCK TABLE ONLY %s IN ACCESS EXCLUSIVE MODE', tbl);
        END IF;
        EXECUTE format('SELECT %1$I FROM %2$s WHERE %1$I BETWEEN $1 AND $2 LIMIT 1',
                       parent.key, parent.default_partition)
        INTO stray_id USING new.first_id, new.last_id;
        IF stray_id IS NOT NULL THEN
            RAISE check_violation USING
                MESSAGE = format('default partition %s holds rows that belong in a new partition',
                                 parent.default_partition),
                DETAIL = format('One has the ID %s.', stray_id),
                HINT = 'In one transaction, detach the default partition, repeat this call, move '
                       'the rows to the table, and attach it again.';
        END IF;
    END IF;

    -- Removal comes first so that we wait for its strong lock while holding no other. If it fails,
    -- the new partitions are still made, because inserts depend on them.
    IF removals IS NOT NULL AND NOT dry_run THEN
        BEGIN
            EXECUTE on_caller_path || removals || on_own_path;
        EXCEPTION WHEN OTHERS THEN
            IF new.count = 0 THEN
                RAISE;
            END IF;
            removed := false;
            RAISE WARNING 'could not remove the expired partitions of %: %', tbl, SQLERRM
                USING ERRCODE = SQLSTATE, HINT = 'The next call will try again.';
        END;
    END IF;
    IF new.count > 0 AND NOT dry_run THEN
        EXECUTE on_caller_path || new.sql || on_own_path;
    END IF;
    RETURN QUERY SELECT * FROM unnest(plan) WHERE removed OR action = 'create' ORDER BY from_id;
END $$;

CREATE FUNCTION snowflake_internal.partitions_maintain(
    tbl regclass, step interval, ahead integer, keep interval, dry_run boolean, detach boolean,
    time_zone text, since timestamptz, layout snowflake_layout, caller_path text)
RETURNS SETOF snowflake_partition_change
LANGUAGE sql VOLATILE SET search_path = snowflake_internal, pg_temp
SET standard_conforming_strings = on SET lock_timeout = '2s' SET TimeZone = 'UTC'
AS $$
    SELECT partitions_refuse(code, message, detail, hint) FROM (VALUES
        (num_nulls(tbl, step, ahead, dry_run, detach, time_zone) > 0, '22004',
         'an argument is null', 'Only keep, since and layout may be null.',
         'Leave an argument out to get its default.'),
        (partitions_unit(step) IS NULL, '22023',
         'invalid step for partitions', format('The step is %s.', step),
         'Use 1 hour, 1 day, 1 week, 1 month or 1 year.'),
        (ahead NOT BETWEEN 0 AND 999, '22023',
         'ahead is out of range', format('It is %s.', ahead), 'Use a number from 0 to 999.'),
        (keep < interval '0' OR now() - keep > now(), '22023',
         'keep cannot be negative', format('It is %s.', keep),
         'Give the age at which a partition expires, such as 1 year.'),
        (time_zone ~* '^\s*(utc|gmt)?\s*[+-]?\d', '22023',
         format('time zone "%s" is ambiguous', time_zone),
         'PostgreSQL reads some offsets as east of Greenwich, and others as west.',
         'Use a name, such as Asia/Kolkata.'),
        (NOT isfinite(since) OR since < now() - 200000 * least(step, '1 day'), '22023',
         'since is out of range', format('It is %s.', since), 'Give the time of the oldest row.')
    ) AS checks (failed, code, message, detail, hint) WHERE failed;

    SELECT set_config('TimeZone', btrim(time_zone), true);
    SELECT partitions_open(tbl, dry_run);

    SELECT * FROM partitions_run(tbl, ARRAY(
        SELECT change FROM partitions_plan(
            tbl, partitions_unit(step), coalesce(since, now()), ahead,
            coalesce(now() - keep, '-infinity'), detach,
            coalesce(layout, partitions_layout(tbl)::layout)) AS change
    ), dry_run, caller_path);
$$;

CREATE FUNCTION snowflake_maintain_partitions(
    tbl regclass, step interval, ahead integer DEFAULT 3, keep interval DEFAULT NULL,
    dry_run boolean DEFAULT false, detach boolean DEFAULT false, time_zone text DEFAULT 'UTC',
    since timestamptz DEFAULT NULL, layout snowflake_layout DEFAULT NULL)
RETURNS SETOF snowflake_partition_change
LANGUAGE sql VOLATILE PARALLEL UNSAFE AS $$
    SELECT * FROM snowflake_internal.partitions_maintain(tbl, step, ahead, keep, dry_run, detach,
        time_zone, since, layout, pg_catalog.current_setting('search_path'));
$$;
COMMENT ON FUNCTION snowflake_maintain_partitions IS
    'make the current and coming partitions of a table with a snowflake key, and remove old ones';

-- snowflake_maintain_partitions, and the steps that it takes: check, plan, run.
--
-- It keeps no state. It knows its own partitions by their comment, which also names their layout.

-- Raise an error.
CREATE FUNCTION snowflake_internal.partitions_refuse(
    code text, message text, detail text, hint text)
RETURNS void
LANGUAGE plpgsql VOLATILE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RAISE USING ERRCODE = code, MESSAGE = message, DETAIL = detail, HINT = hint;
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
    SELECT partitions_check_clock(tbl, partitions_layout(tbl, layout), keep IS NOT NULL);

    SELECT done.* FROM partitions_layout(tbl, layout) AS key_layout, partitions_run(tbl, ARRAY(
        SELECT change FROM partitions_plan(
            tbl, partitions_unit(step), coalesce(since, now()), ahead,
            coalesce(now() - keep, '-infinity'), detach, key_layout) AS change
    ), key_layout, dry_run, caller_path) AS done;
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

-- The calendar: steps, periods and their names.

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

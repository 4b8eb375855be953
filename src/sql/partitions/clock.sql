-- Retention goes by the clock, so a clock that is far ahead would expire every partition.

CREATE FUNCTION snowflake_internal.refused_leap() RETURNS double precision
    AS 'MODULE_PATHNAME', 'snowflake_refused_leap' LANGUAGE c VOLATILE;

-- A call that removes nothing passes, but still gives the server a first reading of the clock.
CREATE FUNCTION snowflake_internal.partitions_check_clock(
    tbl regclass, layout snowflake_layout, removes boolean)
RETURNS void
LANGUAGE plpgsql VOLATILE AS $$
DECLARE
    leap double precision := refused_leap();
    max_leap interval := (SELECT setting::float8 * interval '1 ms' FROM pg_settings
                          WHERE name = 'snowflake.max_clock_leap');
    -- A server that started with a wrong clock saw no leap, but its partitions show one. Those
    -- that have not begun do not count: an earlier wrong clock may have made them.
    newest_end numeric := (
        SELECT max(to_id) FROM partitions_existing(tbl)
        WHERE from_id <= max_id(now(), layout) AND to_id - 1 > last_non_id(layout));
BEGIN
    IF removes AND leap IS NOT NULL THEN
        PERFORM partitions_refuse('SF002',
            format('cannot remove partitions of %s because the clock leapt forward', tbl),
            format('The clock reads %s after a leap of at least %s. '
                   'snowflake.max_clock_leap is %s.',
                   now(), justify_hours(make_interval(secs => round(leap))),
                   current_setting('snowflake.max_clock_leap')),
            'Correct the clock. If it is right, a call without "keep" catches up, and a superuser '
            'accepts the leap by setting snowflake.max_clock_leap to 0 for one call.');
    ELSIF removes AND max_leap > interval '0'
        AND newest_end <= max_id(now() - max_leap, layout)
    THEN
        PERFORM partitions_refuse('SF002',
            format('cannot remove partitions of %s because the clock is far ahead of them', tbl),
            format('The clock reads %s, and the newest partition ended at %s. '
                   'snowflake.max_clock_leap is %s.', now(), id_time(newest_end::bigint, layout),
                   current_setting('snowflake.max_clock_leap')),
            'Correct the clock. If it is right, one call without "keep" catches up.');
    END IF;
END $$;

-- snowflake_min_id, snowflake_max_id and snowflake_in_range: their results, and their plans.
BEGIN;
SET LOCAL TimeZone = 'UTC';
SELECT no_plan();
SELECT to_regtype('snowflake_layout') IS NOT NULL AS extension \gset

SELECT is((snowflake_min_id(ts), snowflake_max_id(ts))::text, (min_id, max_id)::text, ts::text)
FROM (VALUES
    ('-infinity'::timestamptz, 0, 0),
    ('4713-01-01 BC', 0, 0),
    ('2019-12-31 23:59:59.999999', 0, 0),
    ('2020-01-01', 0, 4194303),
    ('2020-01-01 00:00:00.000001', 4194304, 4194303),
    ('2020-01-01 00:00:00.000999', 4194304, 4194303),
    ('2020-01-01 00:00:00.001', 4194304, 8388607),
    ('2089-09-06 15:47:35.551', 9223372036850581504, 9223372036854775807),
    ('2089-09-06 15:47:35.551001', 9223372036854775807, 9223372036854775807),
    ('294276-12-31 23:59:59.999999', 9223372036854775807, 9223372036854775807),
    ('infinity', 9223372036854775807, 9223372036854775807)) AS bounds(ts, min_id, max_id);

SELECT is_empty($$
    WITH ids AS (
        SELECT unnest(ARRAY[0, first - 1, first, 1::bigint << 60, (1::bigint << 60) - 1,
                            9223372036854775807]) AS id
        FROM snowflake_min_id('2020-01-01 01:00') AS first
    ), times AS (
        SELECT snowflake_timestamp(id) + step * interval '1 microsecond' AS ts
        FROM ids, unnest(ARRAY[-1000, -1, 0, 1, 1000]) AS step WHERE id > 1::bigint << 59
        UNION VALUES ('-infinity'::timestamptz), ('2020-01-01 01:00'), ('infinity')
    )
    SELECT * FROM ids, times AS a, times AS b, snowflake_timestamp(id) AS id_time
    WHERE snowflake_in_range(id, a.ts, b.ts) IS DISTINCT FROM (a.ts <= id_time AND id_time < b.ts)
$$, 'in_range is exact, and NULL for a number that has no time');
SELECT ok(NOT snowflake_in_range(-1, '-infinity', 'infinity'), 'a negative number is in no range');
SELECT is(num_nulls(snowflake_in_range(id, nothing, '2000-01-01'),
                    snowflake_in_range(id, '2999-01-01', nothing),
                    snowflake_in_range(NULL, now(), now()),
                    snowflake_min_id(nothing), snowflake_max_id(nothing)), 5,
    'NULL gives NULL, even where the other bound would decide')
FROM (SELECT 1::bigint, NULL::timestamptz OFFSET 0) AS row(id, nothing);

CREATE TEMP SEQUENCE calls;
SELECT ok(snowflake_in_range((1::bigint << 50) + nextval('calls'), '-infinity', 'infinity'),
    'a volatile argument');
SELECT is(currval('calls'), 1::bigint, 'is evaluated once');

-- One row every ten minutes, in partitions for the past, the last day, and the future.
CREATE TABLE events (id bigint PRIMARY KEY, note text) PARTITION BY RANGE (id);
CREATE TABLE events_past PARTITION OF events
    FOR VALUES FROM (MINVALUE) TO (snowflake_min_id(now() - interval '1 day'));
CREATE TABLE events_today PARTITION OF events
    FOR VALUES FROM (snowflake_min_id(now() - interval '1 day')) TO (snowflake_min_id(now()));
CREATE TABLE events_future PARTITION OF events
    FOR VALUES FROM (snowflake_min_id(now())) TO (MAXVALUE);
INSERT INTO events
SELECT snowflake_make(now() + (n * 10 + 5) * interval '1 minute', 1, 0)
FROM generate_series(-300, 300) AS n;
SET LOCAL enable_seqscan = off;
SET LOCAL enable_bitmapscan = off;

CREATE FUNCTION pg_temp.an_hour_ago() RETURNS timestamptz STABLE LANGUAGE plpgsql
AS $$ BEGIN RETURN now() - interval '1 hour'; END $$;

-- Each scan that ran: its index, whether it was bounded at both ends, and the rows that it gave.
CREATE FUNCTION pg_temp.scans(query text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    plan jsonb;
BEGIN
    EXECUTE 'EXPLAIN (ANALYZE, FORMAT JSON) ' || query INTO plan;
    RETURN string_agg(format('%s %s %s', scan ->> 'Index Name',
                             scan ->> 'Index Cond' ~ '>=.* AND .*<',
                             (scan ->> 'Actual Rows')::numeric::int), ', ')
    FROM jsonb_path_query(plan,
        'strict $.** ? (exists(@."Relation Name") && @."Actual Loops" > 0)') AS scan;
END $$;

SELECT is(pg_temp.scans('SELECT * FROM events WHERE ' || condition), 'events_today_pkey t 6',
    'index and pruning with ' || what)
FROM (VALUES
    ('constants', format('snowflake_in_range(id, %L, %L)', pg_temp.an_hour_ago(), now())),
    ('now()', $$snowflake_in_range(id, now() - interval '1 hour', now())$$),
    ('named arguments', 'snowflake_in_range(id, until => now(), since => now() - ''1 h''::interval)'),
    ('another condition', $$note IS NULL AND snowflake_in_range(id, now() - '1 h'::interval, now())$$),
    ('min_id', 'id >= snowflake_min_id(pg_temp.an_hour_ago()) AND id < snowflake_min_id(now())')
) AS conditions(what, condition);

PREPARE between_times(timestamptz, timestamptz) AS
SELECT * FROM events WHERE snowflake_in_range(id, $1, $2);
SET LOCAL plan_cache_mode = force_custom_plan;
SELECT is(pg_temp.scans('EXECUTE between_times(pg_temp.an_hour_ago(), now())'),
    'events_today_pkey t 6', 'index and pruning in a custom plan');
SET LOCAL plan_cache_mode = force_generic_plan;
SELECT is(pg_temp.scans('EXECUTE between_times(pg_temp.an_hour_ago(), now())'),
    'events_today_pkey t 6', 'and in a generic one');

SELECT is(sum(rows), 12::numeric, 'bounds may come from an outer query')
FROM generate_series(now(), now() + interval '1 hour', interval '1 hour') AS hour,
     LATERAL (SELECT count(*) FROM events
              WHERE snowflake_in_range(id, (SELECT hour), hour + interval '1 hour')) AS found(rows);

CREATE SCHEMA decoy;
CREATE FUNCTION decoy.range_last(timestamptz, timestamptz) RETURNS bigint RETURN -1;
CREATE FUNCTION decoy.never(bigint, bigint) RETURNS boolean RETURN false;
CREATE OPERATOR decoy.<= (LEFTARG = bigint, RIGHTARG = bigint, FUNCTION = decoy.never);
SET LOCAL search_path = decoy, pg_catalog, public;
SELECT is(pg_temp.scans(
    $$SELECT * FROM events WHERE snowflake_in_range(id, now() - interval '1 hour', now())$$),
    'events_today_pkey t 6', 'the search path changes nothing');
RESET search_path;

SELECT is(count(*), 1::bigint, 'aggregates and window functions may be arguments')
FROM (SELECT snowflake_in_range(max(id), first_value(now()) OVER (), 'infinity') AS found
      FROM events HAVING snowflake_in_range(min(id), '-infinity', min(now()))) AS totals
WHERE found;

\if :extension

SELECT is(pg_temp.scans('SELECT * FROM events WHERE ' || condition), 'events_today_pkey t 6',
    'index and pruning with ' || what)
FROM (VALUES
    ('a layout', format($$snowflake_in_range(id, %L, %L, 'default')$$, pg_temp.an_hour_ago(), now())),
    ('a costly function', 'snowflake_in_range(id, pg_temp.an_hour_ago(), now())'),
    ('subqueries', $$snowflake_in_range(id, (SELECT now() - interval '1 hour'), (SELECT now()))$$)
) AS conditions(what, condition);

SELECT is(snowflake_max_id('infinity', 'js53'), 9007199254740991, 'a narrow layout clamps lower');

-- The IDs and the times around both ends of each layout, and around a tick in between.
CREATE TEMP TABLE ids AS
SELECT layout, id
FROM unnest('{default, js53, discord, sonyflake, epoch=1960-01-01}'::snowflake_layout[]) AS layout,
     snowflake_capacity(layout),
     snowflake_min_id(starts_at + interval '1 year', layout) AS middle,
     snowflake_min_id(starts_at + interval '1 hour', layout) AS first,
     unnest(ARRAY[0, first - 1, first, middle - 1, middle, max_id - 1, max_id]) AS id;
CREATE TEMP TABLE times AS
SELECT layout, snowflake_timestamp(id, layout) + step * interval '1 microsecond' AS ts
FROM ids, unnest(ARRAY[-1000, -1, 0, 1, 1000, 10000]) AS step
WHERE snowflake_timestamp(id, layout) IS NOT NULL
UNION SELECT layout, unnest('{-infinity, infinity}'::timestamptz[]) FROM ids;
CREATE TEMP VIEW cases AS
SELECT layout, id, a.ts AS since, b.ts AS until,
       a.ts <= snowflake_timestamp(id, layout) AND snowflake_timestamp(id, layout) < b.ts AS wanted
FROM ids JOIN times AS a USING (layout) JOIN times AS b USING (layout);

SELECT cmp_ok(count(*) FILTER (WHERE wanted), '>', 1000::bigint, 'there are cases') FROM cases;
SELECT is_empty($$
    SELECT * FROM cases WHERE snowflake_in_range(id, since, until, layout) IS DISTINCT FROM wanted
$$, 'in_range is exact as the planner rewrites it');
SELECT is_empty($$
    SELECT * FROM cases
    WHERE snowflake_in_range(id + (random() * 0)::bigint, since, until, layout)
        IS DISTINCT FROM wanted
$$, 'and when it is called, as it is for a volatile argument');

SELECT ok(NOT snowflake_in_range(9007199254740992, '-infinity', 'infinity', 'js53'),
    'nor is one too wide for the layout');

SET LOCAL snowflake.layout = 'js53';
SELECT is_empty('EXECUTE between_times(pg_temp.an_hour_ago(), now())',
    'a saved plan follows the setting');
RESET snowflake.layout;

SELECT lives_ok($$
    CREATE INDEX ON events (note) WHERE snowflake_in_range(id, '2024-01-01', '2025-01-01', 'default')
$$, 'with a layout it may be the predicate of an index');

ALTER FUNCTION snowflake_internal.range_last(timestamptz, timestamptz) RENAME TO not_yet_restored;
SELECT is(count(*), 6::bigint, 'without its bound functions it is simply called')
FROM events WHERE snowflake_in_range(id, pg_temp.an_hour_ago(), now());

\endif

SELECT * FROM finish();
ROLLBACK;

-- snowflake_decode, snowflake_timestamp, snowflake_make and snowflake_capacity.
BEGIN;
SET LOCAL TimeZone = 'UTC';
SELECT no_plan();
SELECT to_regtype('snowflake_layout') IS NOT NULL AS extension \gset

SELECT is(snowflake_decode((3601000::bigint << 22) + (42 << 12) + 7)::text,
    '("2020-01-01 01:00:01+00",42,7,,)', 'without datacenter bits the last two columns are NULL');
SELECT is(snowflake_make('2020-01-01 01:00:00.001999', 0, 0), 3600001::bigint << 22, 'make rounds down');
SELECT is(snowflake_make('2089-09-06 15:47:35.551999', 1023, 4095), 9223372036854775807,
    'the very last ID');
SELECT is(snowflake_decode(9223372036854775807)::text,
    '("2089-09-06 15:47:35.551+00",1023,4095,,)', 'and its fields');
SELECT is((snowflake_timestamp(first - 1), snowflake_decode(first - 1), snowflake_timestamp(first))::text,
    '(,"(,,,,)","2020-01-01 01:00:00+00")', 'the first hour holds no IDs')
FROM snowflake_min_id('2020-01-01 01:00') AS first;

SELECT throws_ok('SELECT ' || call, code, NULL, call) FROM (VALUES
    ($$snowflake_decode(-1)$$, '22023'),
    ($$snowflake_timestamp(-9223372036854775808)$$, '22023'),
    ($$snowflake_make('2024-01-01', 1024, 0)$$, '22023'),
    ($$snowflake_make('2024-01-01', -1, 0)$$, '22023'),
    ($$snowflake_make('2024-01-01', 0, 4096)$$, '22023'),
    ($$snowflake_make('2024-01-01', 0, -1)$$, '22023'),
    ($$snowflake_make('2019-12-31 23:59:59.999999', 0, 0)$$, '22008'),
    ($$snowflake_make('2020-01-01 00:59:59.999999', 0, 0)$$, '22008'),
    ($$snowflake_make('2089-09-06 15:47:35.552', 0, 0)$$, '22008'),
    ($$snowflake_make('infinity', 0, 0)$$, '22008'),
    ($$snowflake_make('-infinity', 0, 0)$$, '22008')) AS bad(call, code);
SELECT throws_ok('CREATE TABLE t (id bigint, ts timestamptz GENERATED ALWAYS AS '
    '(snowflake_timestamp(id)) STORED)', '42P17', NULL, 'with no layout, a time is not immutable');

SELECT is(num_nulls(snowflake_decode(NULL), snowflake_timestamp(NULL), snowflake_make(now(), NULL, 0)),
    3, 'NULL gives NULL');

\if :extension

CREATE FUNCTION pg_temp.unix_ms(timestamptz) RETURNS bigint RETURN extract(epoch FROM $1) * 1000;

-- Each system's own example, against as much as was published with it.
SELECT is((pg_temp.unix_ms(ts), worker_id, sequence, datacenter_id, worker_in_dc)::text,
    '(1656432460105,378,0,11,26)', 'twitter')
FROM snowflake_decode(1541815603606036480, 'twitter');
SELECT is((pg_temp.unix_ms(ts), worker_id, sequence, datacenter_id, worker_in_dc)::text,
    '(1462015105796,32,7,1,0)', 'discord')
FROM snowflake_decode(175928847299117063, 'discord');
SELECT is((worker_id, sequence)::text, '(11,5)', 'sonyflake')
FROM snowflake_decode(133591991580950539, 'sonyflake');
SELECT is(pg_temp.unix_ms(snowflake_timestamp(1787135824035452364, 'instagram')) / 1000,
    1527263213::bigint, 'instagram');
SELECT is(pg_temp.unix_ms(snowflake_timestamp(103196583826321184, 'mastodon')) / 1000,
    1574654904::bigint, 'mastodon');
SELECT is(pg_temp.unix_ms(snowflake_timestamp(136169504773242881, 'pgedge')),
    1704996539845, 'pgedge');

SELECT is((date_trunc('millisecond', ts), worker_id)::text, '("2020-06-30 21:47:17.622+00",1)',
    'cockroachdb')
FROM snowflake_decode(568469873039769601, 'cockroachdb');
SELECT is(date_trunc('second', snowflake_timestamp(7204436857747984384, 'clickhouse')),
    '2024-06-06 10:59:58', 'clickhouse');
SELECT is((extract(epoch FROM ts), worker_id)::text, '(1724171495.793000,512)', 'bluesky')
FROM snowflake_decode(snowflake_from_base32(translate('3l25zusnsfck2',
    '234567abcdefghijklmnopqrstuvwxyz', '0123456789ABCDEFGHJKMNPQRSTVWXYZ')), 'bluesky');
SELECT is((pg_temp.unix_ms(ts), sequence)::text, '(1396671731598,3570873)', 'simpleflake')
FROM snowflake_decode(3774763974302006457,
    'epoch=2000-01-01 timestamp_bits=41 worker_bits=0 sequence_bits=23');

SELECT is(snowflake_timestamp(snowflake_make('2024-05-06 07:08:09.123456', 1, 0, layout), layout),
    rounded::timestamptz, 'make and decode keep whole ticks: ' || layout)
FROM (VALUES ('bluesky', '2024-05-06 07:08:09.123456'), ('cockroachdb', '2024-05-06 07:08:09.12345'),
             ('timestamp_bits=16 tick_ms=86400000', '2024-05-06')) AS ticks(layout, rounded);
SELECT is((snowflake_min_id(ts, 'cockroachdb'), snowflake_max_id(ts, 'cockroachdb'))::text,
    (2 << 15, (2 << 15) - 1)::text, 'bounds between two ticks of 10 microseconds')
FROM CAST('2015-01-01 00:00:00.000011' AS timestamptz) AS ts;
SELECT is((ids_per_second, ends_at, issuable)::text, '(1000000,"2255-06-05 23:47:34.740991+00",f)',
    'a life that ends within a millisecond')
FROM snowflake_capacity('bluesky');
SELECT throws_like(format('SELECT snowflake_nextval(%L)', layout), 'cannot issue%', layout)
FROM unnest(ARRAY['bluesky', 'worker_bits=0 sequence_bits=22']) AS layout;

CREATE TEMP TABLE presets (layout snowflake_layout, epoch_ms bigint, tick_ms int, bits int,
                           worker_bits int, sequence_bits int);
INSERT INTO presets VALUES
    ('default', 1577836800000, 1, 63, 10, 12), ('js53', 1577836800000, 1, 53, 4, 8),
    ('twitter', 1288834974657, 1, 63, 10, 12), ('discord', 1420070400000, 1, 63, 10, 12),
    ('instagram', 1314220021721, 1, 63, 13, 10), ('mastodon', 0, 1, 63, 0, 16),
    ('sonyflake', 1409529600000, 10, 63, 16, 8), ('pgedge', 1672531200000, 1, 63, 10, 12),
    ('snowid', 1704067200000, 1, 63, 10, 12);

SELECT is(
    (workers, ids_per_second, pg_temp.unix_ms(starts_at), pg_temp.unix_ms(ends_at), max_id,
     issuable)::text,
    (1 << worker_bits, (1 << sequence_bits) * 1000 / tick_ms, epoch_ms,
     epoch_ms + (1::bigint << bits - worker_bits - sequence_bits) * tick_ms - 1,
     (2::numeric ^ bits - 1)::bigint, layout <> 'sonyflake')::text,
    'the capacity of ' || layout::text)
FROM presets, snowflake_capacity(layout);

SELECT is_empty($$
    SELECT layout, id
    FROM presets, snowflake_capacity(layout), unnest(ARRAY[0, 1, max_id / 3, max_id]) AS id,
         snowflake_decode(id, layout)
    WHERE snowflake_make(ts, worker_id, sequence, layout) <> id
       OR snowflake_timestamp(id, layout) <> ts
$$, 'make undoes decode, from the first ID of every preset to the last');

SELECT is((worker_id, datacenter_id, worker_in_dc)::text, '(2147483647,2147483647,0)',
    'the widest worker field, all of it datacenter')
FROM snowflake_decode(9223372036854775807, 'worker_bits=31 datacenter_bits=31 sequence_bits=0');
SELECT is(extract(year FROM snowflake_timestamp(9007199254740991,
    'worker_bits=0 sequence_bits=0 timestamp_bits=53')), 287446::numeric, 'the longest life');

SELECT is(snowflake_make('1970-01-01 01:00:00.001999', 0, 0, 'mastodon'), 3600001::bigint << 16,
    'also before 2000, where a timestamp is negative');
SELECT is(snowflake_make('2014-09-01 01:00:00.019', 0, 0, 'sonyflake'), 360001::bigint << 24,
    'and to the tick');

SELECT is(
    (snowflake_timestamp(first - 1, layout), snowflake_decode(first - 1, layout),
     snowflake_timestamp(first, layout) - starts_at)::text,
    format('(,"(,,,,)",%s)', hour), 'the first hour holds no IDs: ' || layout::text)
FROM (SELECT layout, interval '1 hour' FROM presets
      UNION ALL VALUES ('timestamp_bits=20 tick_ms=420000'::snowflake_layout, interval '63 min'),
                       ('timestamp_bits=20 tick_ms=7200000', '2 hours')) AS cases(layout, hour),
     snowflake_capacity(layout), snowflake_min_id(starts_at + interval '1 hour', layout) AS first;
SELECT is(snowflake_timestamp(13179370605, 'twitter'), NULL, 'nor is a tweet from May 2010 one');
SELECT is(snowflake_from_uuid(snowflake_to_uuid(7)), 7::bigint, 'yet an old key can be converted');

SELECT throws_ok('SELECT ' || call, code, NULL, call) FROM (VALUES
    ($$snowflake_timestamp(-9223372036854775808, 'discord')$$, '22023'),
    ($$snowflake_decode(9007199254740992, 'js53')$$, '22023'),
    ($$snowflake_timestamp(9007199254740992, 'js53')$$, '22023'),
    ($$snowflake_make('2024-01-01', 1, 0, 'mastodon')$$, '22023'),
    ($$snowflake_make('2100-01-01', 0, 0, 'discord')$$, '22008')) AS bad(call, code);

SELECT is(num_nulls(snowflake_decode(1, NULL), snowflake_capacity(NULL)), 2, 'a NULL layout');

\endif

SELECT * FROM finish();
ROLLBACK;

-- The type snowflake_layout and the setting snowflake.layout. test/unit has the grammar's corners.
BEGIN;
SELECT no_plan();

SELECT is('TWITTER'::snowflake_layout::text, 'twitter', 'a preset prints as its name');
SELECT is('epoch=2023-01-01'::snowflake_layout::text, 'pgedge', 'so do pairs that amount to one');
SELECT is('sonyflake, epoch=2024-01-01 10:30:00.25+02'::snowflake_layout::text,
    'epoch=2024-01-01T08:30:00.250Z timestamp_bits=39 worker_bits=16 sequence_bits=8 tick_ms=10 '
    'sequence_first=true', 'anything else prints in full');

SET LOCAL DateStyle = 'SQL, DMY';
SET LOCAL TimeZone = 'Pacific/Auckland';
SELECT is('epoch=2024-02-03'::snowflake_layout::text,
    'epoch=2024-02-03 timestamp_bits=41 worker_bits=10 sequence_bits=12',
    'DateStyle and TimeZone change neither input nor output');
SELECT is((snowflake_capacity('epoch=2024-02-03')).starts_at, to_timestamp(1706918400), 'a date is in UTC');
RESET DateStyle;
RESET TimeZone;

SELECT throws_ok(format('SELECT %L::snowflake_layout', layout), code, NULL, left(layout, 40))
FROM (VALUES ('', '22P02'), ('twiter', '22P02'), ('worker_bits=x', '22P02'), ('%s%n', '22P02'),
             ('epoch=01/02/2024', '22P02'), (rpad('default', 1025), '22P02'),
             ('sequence_bits=32', '22023'), ('epoch=1704067200', '22023'),
             ('timestamp_bits=43', '22023'), ('tick_ms=65535', '22023')) AS bad(layout, code);

SELECT ok('default'::snowflake_layout = 'epoch=1577836800000', 'equality is by value');
SELECT ok(layout::snowflake_layout <> 'default', layout || ' makes another layout')
FROM unnest(ARRAY['epoch=1577836800001', 'timestamp_bits=40', 'worker_bits=9 timestamp_bits=41',
                  'sequence_bits=9 timestamp_bits=41', 'datacenter_bits=1', 'tick_ms=2',
                  'sequence_first=on']) AS layout;
SELECT is(count(*), 2::bigint, 'DISTINCT hashes by value')
FROM (SELECT DISTINCT unnest('{default, epoch=2020-01-01, js53}'::snowflake_layout[])) AS layouts;
SELECT ok(amvalidate(oid), 'the operator class is complete')
FROM pg_opclass WHERE opcname = 'snowflake_layout_ops';

PREPARE with_text(text) AS SELECT (snowflake_capacity($1)).starts_at;
PREPARE with_varchar(varchar) AS SELECT (snowflake_capacity($1)).starts_at;
SELECT results_eq($$EXECUTE with_text('mastodon')$$, 'SELECT to_timestamp(0)', 'a text parameter');
SELECT results_eq($$EXECUTE with_varchar('mastodon')$$, 'SELECT to_timestamp(0)', 'a varchar one');
SELECT ok('default'::varchar <> 'DEFAULT'::varchar AND 'default'::varchar <> 'DEFAULT'::text,
    'the casts leave comparisons of strings alone');

SELECT is(current_setting('snowflake.layout'), 'default', 'the setting has a default');
SAVEPOINT before_set;
SET LOCAL snowflake.layout = 'Mastodon';
SELECT (snowflake_capacity()).starts_at AS while_set \gset
ROLLBACK TO before_set;
SELECT is(:'while_set', to_timestamp(0), 'functions follow the setting');
SELECT is((snowflake_capacity()).starts_at, '2020-01-01Z', 'also when it is rolled back');
SELECT throws_ok($$SET snowflake.layout = 'twiter'$$, '22023', NULL, 'a bad setting is refused');
SELECT is((snowflake_capacity()).starts_at, '2020-01-01Z', 'and changes nothing');

CREATE ROLE layout_type_plain_role;
SET LOCAL ROLE layout_type_plain_role;
SELECT throws_ok($$SET snowflake.layout = 'js53'$$, '42501', NULL, 'only a superuser sets it');
RESET ROLE;

SELECT is(format('%s %s %s', provolatile, proparallel, proisstrict),
    CASE WHEN proname ~ 'base[36]2' OR 'snowflake_layout'::regtype = ANY (proargtypes)
         THEN 'i s t' ELSE 's s t' END,
    oid::regprocedure || ' is strict, parallel safe, and immutable unless it reads the setting')
FROM pg_proc
WHERE proname ~ '^snowflake_(decode|timestamp|make|capacity|m.._id|in_range$|range_|to_|from_)';

SELECT * FROM finish();
ROLLBACK;

-- The functions that issue IDs: their results, their properties and their bad input.
BEGIN;
SELECT no_plan();
SELECT to_regtype('snowflake_layout') IS NOT NULL AS extension \gset
\if :extension
    SET snowflake.worker_id = 7;
\else
    DO 'BEGIN PERFORM snowflake_set_worker_id(7); END';
\endif

SELECT throws_ok('SELECT snowflake_currval()', '55000', NULL, 'there is no currval at first');

SELECT is_empty($$
    SELECT oid::regprocedure FROM pg_proc
    WHERE proname IN ('snowflake_nextval', 'snowflake_id', 'snowflake_nextvals', 'snowflake_reserve')
      AND (provolatile, proparallel) <> ('v', 'u')
$$, 'issuing is volatile and parallel unsafe');

-- One at a time

CREATE TEMP TABLE issued AS
SELECT n, clock_timestamp() AS before, snowflake_nextval() AS id, clock_timestamp() AS after
FROM generate_series(1, 20000) n;

SELECT is_empty($$
    SELECT * FROM (SELECT id, lag(id) OVER (ORDER BY n) AS previous FROM issued) pairs
    WHERE id <= previous
$$, 'IDs increase strictly');
SELECT is_empty($$
    SELECT * FROM issued, snowflake_decode(id)
    WHERE worker_id <> 7 OR ts NOT BETWEEN date_trunc('milliseconds', before) AND after
$$, 'each has the worker id and the clock''s reading');
SELECT is(snowflake_currval(), max(id), 'currval is the last') FROM issued;
\if :extension
    SELECT is(ids_issued, 20000::bigint, 'each is counted') FROM snowflake_status;
\endif
SELECT cmp_ok(snowflake_id(), '>', max(id), 'snowflake_id counts on') FROM issued;

SELECT is(snowflake_nextval(), snowflake_currval(), 'currval follows at once');
SAVEPOINT taken;
SELECT snowflake_nextval() AS rolled_back \gset
ROLLBACK TO taken;
SELECT is(snowflake_currval(), :rolled_back, 'a rollback leaves currval');
SELECT cmp_ok(snowflake_nextval(), '>', :rolled_back, 'and gives no ID back');
DISCARD SEQUENCES;
SELECT throws_ok('SELECT snowflake_currval()', '55000', NULL, 'DISCARD forgets currval');

-- A floor

CREATE FUNCTION pg_temp.clears_floor(lead interval) RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    floor bigint := snowflake_max_id(snowflake_timestamp(snowflake_nextval()) + lead);
BEGIN
    PERFORM snowflake_advance(floor);
    RETURN snowflake_nextval() > floor;
END $$;
SELECT ok(bool_and(pg_temp.clears_floor('0')), 'IDs lie above a floor in this millisecond')
FROM generate_series(1, 20);
SELECT ok(pg_temp.clears_floor('50 ms'), 'and wait for one that is a little ahead');
SELECT lives_ok('SELECT snowflake_advance(1), snowflake_advance(NULL)', 'any old key is a floor');
SELECT throws_ok('SELECT snowflake_advance(-1)', '22023', NULL, 'but no negative number');

\if :extension

SELECT is(count(*), 1::bigint, 'the worker has one state row')
FROM snowflake_state WHERE worker_id = 7;

SELECT is(count(DISTINCT snowflake_timestamp(id, 'sequence_bits=0')), 20::bigint,
          'a spent millisecond is waited out')
FROM (SELECT snowflake_nextval('sequence_bits=0') AS id FROM generate_series(1, 20)) ids;

SELECT is((snowflake_decode(snowflake_nextval('js53'), 'js53')).worker_id, 7, 'a named layout');
SELECT cmp_ok(snowflake_currval(), '<', (2 ^ 53)::bigint, 'sets currval too');
SELECT is(count(*), 1::bigint, 'and shares the state row') FROM snowflake_state WHERE worker_id = 7;
SELECT is(snowflake_nextval(NULL), NULL, 'NULL gives NULL');

SET snowflake.worker_id = 8;
SELECT is((snowflake_decode(snowflake_nextval())).worker_id, 8, 'a new worker id holds at once');
SET snowflake.worker_id = 7;

-- Batches

CREATE TEMP TABLE batch AS SELECT * FROM snowflake_nextvals(10000) WITH ORDINALITY b (id, n);
SELECT results_eq('SELECT n FROM batch GROUP BY id, n ORDER BY id',
                  'SELECT generate_series(1::bigint, 10000)', 'nextvals gives n IDs in order');
SELECT is(count(DISTINCT id), 10000::bigint, 'all different') FROM batch;
SELECT is(snowflake_currval(), max(id), 'currval is its last') FROM batch;
SELECT cmp_ok(min(id), '>', (SELECT max(id) FROM issued), 'and all are above earlier IDs') FROM batch;

CREATE TEMP TABLE blocks AS SELECT snowflake_reserve(10000) AS block;
SELECT is(sum(upper(block) - lower(block)), 10000::numeric, 'reserve gives n IDs') FROM blocks;
SELECT is_empty('SELECT * FROM blocks a, blocks b WHERE a.ctid < b.ctid AND a.block && b.block',
                'in blocks that do not overlap');
SELECT is_empty($$
    SELECT * FROM blocks, generate_series(lower(block), upper(block) - 1) id, snowflake_decode(id)
    WHERE worker_id <> 7
$$, 'and stay within the worker''s IDs');
SELECT is(snowflake_currval(), max(upper(block)) - 1, 'currval is its last') FROM blocks;
SELECT cmp_ok(snowflake_nextval(), '>=', max(upper(block)), 'later IDs lie above') FROM blocks;

SELECT is(max(upper(block) - lower(block)), (2 ^ 20)::bigint, 'a block can fill the widest sequence')
FROM snowflake_reserve(3000000, 'worker_bits=3 sequence_bits=20') block;
SELECT is(count(*), 300::bigint, 'nextvals with a layout')
FROM snowflake_nextvals(300, 'js53') id WHERE (snowflake_decode(id, 'js53')).worker_id = 7;
SELECT is(count(*), 3::bigint, 'nextvals streams')
FROM (SELECT snowflake_nextvals(1000000000) LIMIT 3) ids;

SELECT is_empty('SELECT snowflake_nextvals(0) UNION ALL SELECT snowflake_nextvals(NULL)', 'no IDs');
SELECT is_empty('SELECT snowflake_reserve(0) UNION ALL SELECT snowflake_reserve(NULL)', 'no blocks');

-- Bad input changes nothing

CREATE TEMP TABLE rows_before AS TABLE snowflake_state;
SET snowflake.worker_id = 9;

SELECT throws_ok(format('SELECT %s', call), sqlstate::char(5), NULL, call)
FROM (VALUES ('snowflake_nextvals(-1)', '22023'),
             ('snowflake_nextvals(1000000001)', '22023'),
             ('snowflake_reserve(-1)', '22023'),
             ($$snowflake_nextval('sonyflake')$$, '22023'),
             ($$snowflake_nextval('worker_bits=3')$$, 'SF003'),
             ($$snowflake_nextval('epoch=2200-01-01')$$, '22008'),
             ($$snowflake_nextval('timestamp_bits=30')$$, '22008')) cases (call, sqlstate);

SET snowflake.worker_id = -1;
SELECT throws_ok('SELECT snowflake_nextval()', 'SF003', NULL, 'no worker id');
SET snowflake.worker_id = 1024;
SELECT throws_ok('SELECT snowflake_nextval()', 'SF003', NULL, 'one too large');

SELECT bag_eq('TABLE snowflake_state', 'TABLE rows_before', 'no row was written');
SELECT is(pg_stat_file('snowflake/9', true), NULL, 'and no file');

SET snowflake.worker_id = 7;
CREATE INDEX ON snowflake_state (worker_id);
SELECT throws_ok('SELECT snowflake_nextval()', '55000', NULL, 'an altered table is not written');

\endif

SELECT * FROM finish();
ROLLBACK;

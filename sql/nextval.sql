-- The main job, and the wording of its refusals. The last worker id keeps clear of a real one.
SET client_min_messages = warning;
CREATE EXTENSION IF NOT EXISTS snowflake;
RESET client_min_messages;
SET snowflake.layout = 'default';
SET snowflake.worker_id = 1023;

SELECT snowflake_currval();

CREATE TABLE orders (id bigint PRIMARY KEY DEFAULT snowflake_nextval(), n integer);
INSERT INTO orders (n) SELECT generate_series(1, 20000);

SELECT count(*) AS ids, count(*) FILTER (WHERE id <= previous) AS out_of_order
FROM (SELECT id, lag(id) OVER (ORDER BY n) AS previous FROM orders) pairs;

SELECT DISTINCT worker_id, ts BETWEEN now() - interval '1 hour' AND now() AS recent
FROM orders, snowflake_decode(id);

SELECT snowflake_currval() = max(id) AS is_last FROM orders;

-- last_ts is ahead of every ID, and a rollback does not take it back.
BEGIN;
SELECT snowflake_nextval() AS rolled_back \gset
ROLLBACK;
SELECT worker_id, to_timestamp(last_ts / 1000.0) >= snowflake_timestamp(:rolled_back) AS ahead
FROM snowflake_state;

SELECT count(DISTINCT id) FROM snowflake_nextvals(10000) id;
SELECT sum(upper(block) - lower(block)) FROM snowflake_reserve(10000) block;
SELECT snowflake_nextvals(-1);
SELECT snowflake_reserve(1000000001);

SELECT state, worker_id, worker_source, layout, ids_issued > 40000 AS counted FROM snowflake_status;

SELECT snowflake_nextval('sonyflake');

-- These hints name the database, and a worker id that differs from server to server.
\set VERBOSITY terse
SET snowflake.layout = 'twitter';
SELECT snowflake_nextval();
SET snowflake.layout = 'default';
SET snowflake.worker_id = 1024;
SELECT snowflake_nextval();
SET snowflake.worker_id = -1;
SELECT snowflake_nextval();
SELECT state FROM snowflake_status;
\set VERBOSITY default

DISCARD ALL;
SELECT snowflake_currval();

DROP TABLE orders;

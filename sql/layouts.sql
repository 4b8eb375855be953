-- What a user sees of layouts: results, plans and the wording of errors.
SET client_min_messages = warning;
CREATE EXTENSION IF NOT EXISTS snowflake;
RESET client_min_messages;
SET DateStyle = ISO;
SET TimeZone = 'UTC';

SELECT 'Twitter'::snowflake_layout, 'EPOCH=2024-01-01, worker_bits = 8'::snowflake_layout;
SELECT * FROM snowflake_capacity();
SELECT * FROM snowflake_decode(175928847299117063, 'discord');
SELECT snowflake_make('2016-04-30 11:18:25.796', 32, 7, 'discord');
SELECT snowflake_to_uuid(175928847299117063, 'discord'), snowflake_to_base62(175928847299117063);
SELECT snowflake_from_uuid('015466e4-1b04-7000-8000-000000020007', 'discord');

SELECT 'twiter'::snowflake_layout;
SELECT 'epoch=01/02/2024'::snowflake_layout;
SELECT 'epoch=1704067200'::snowflake_layout;
SELECT 'timestamp_bits=41 worker_bits=16'::snowflake_layout;
SET snowflake.layout = 'sequence_bits=32';
SELECT snowflake_decode(-1);
SELECT snowflake_timestamp(175928847299117063, 'js53');
SELECT snowflake_make('2019-12-31', 0, 0);
SELECT snowflake_make('2024-01-01', 1024, 0);
SELECT snowflake_from_uuid('919108f7-52d1-4320-9bac-f847db4148a8');
SELECT snowflake_from_uuid('017f22e2-79b0-7cc3-98c4-dc0c0c07398f');
SELECT snowflake_from_base62('12-34');
SELECT snowflake_from_base62('azl8n0y58m7');

CREATE TEMP TABLE events (id bigint PRIMARY KEY, note text) PARTITION BY RANGE (id);
CREATE TEMP TABLE events_2024 PARTITION OF events
    FOR VALUES FROM (snowflake_min_id('2024-01-01')) TO (snowflake_min_id('2025-01-01'));
CREATE TEMP TABLE events_2025 PARTITION OF events
    FOR VALUES FROM (snowflake_min_id('2025-01-01')) TO (snowflake_min_id('2026-01-01'));
SET enable_seqscan = off;
SET enable_bitmapscan = off;

-- With a layout the bounds are constants, and partitions are pruned while planning.
EXPLAIN (COSTS OFF)
SELECT * FROM events WHERE snowflake_in_range(id, '2024-12-01', '2025-01-01', 'default');

-- With the setting they are pruned when execution starts.
PREPARE between_times AS SELECT * FROM events WHERE snowflake_in_range(id, $1, $2);
SET plan_cache_mode = force_generic_plan;
EXPLAIN (COSTS OFF) EXECUTE between_times('2024-12-01', '2025-01-01');

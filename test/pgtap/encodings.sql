-- IDs as UUIDs and as text.
BEGIN;
SELECT no_plan();

-- The time and the first 13 digits are those of the example in RFC 9562, A.6.
SELECT is(snowflake_to_uuid(snowflake_make('2022-02-22 14:22:22-05', 42, 7)),
    '017f22e2-79b0-7000-8000-00000002a007', 'the form of a UUID');
SELECT is(snowflake_to_base62(id), base62, base62)
FROM (VALUES (0, '00000000000'), (61, '0000000000z'), (62 * 62 + 10, '0000000010A'),
             (9223372036854775807, 'AzL8n0Y58m7')) AS known(id, base62);
SELECT is(snowflake_from_base62('10A'), (62 * 62 + 10)::bigint, 'padding may be left out');

SELECT is(snowflake_to_base32(id), base32, base32)
FROM (VALUES (0, '0000000000000'), (38358284406638839, '01226N0640J7Q'),
             (9223372036854775807, '7ZZZZZZZZZZZZ')) AS known(id, base32);
SELECT is(snowflake_from_base32(typed), 38358284406638839, 'base32 may be typed as ' || typed)
FROM unnest(ARRAY['01226N0640J7Q', '01226n0640j7q', '1226N0640J7Q', 'OI226No640J7Q', 'l226N0640J7Q',
                  E' 01226N0640J7Q\r\n']) AS typed;

CREATE TEMP TABLE ids AS
SELECT layout, id, snowflake_to_uuid(id, layout) AS uuid, snowflake_to_base62(id) AS base62
FROM unnest('{default, js53, discord, mastodon, sonyflake, cockroachdb, bluesky}'::snowflake_layout[]) AS layout,
     snowflake_capacity(layout), generate_series(0, 63) AS shift,
     unnest(ARRAY[max_id >> shift, max_id / 7 >> shift]) AS id;

SELECT is_empty($$
    SELECT * FROM ids
    WHERE snowflake_from_uuid(uuid, layout) <> id OR snowflake_from_base62(base62) <> id
$$, 'both convert back');
SELECT is_empty($$
    SELECT * FROM ids AS a JOIN ids AS b USING (layout)
    WHERE a.id < b.id AND (a.uuid >= b.uuid OR a.base62 >= b.base62 COLLATE "C")
$$, 'both keep the order');
SELECT is_empty($$
    SELECT * FROM ids
    WHERE uuid::text !~ '^.{14}7.{4}[89ab]'
       OR ('x' || left(replace(uuid::text, '-', ''), 12))::bit(48)::bigint
          <> floor(extract(epoch FROM snowflake_timestamp(id, layout)) * 1000)
$$, 'each UUID has version 7, the RFC''s variant, and the time of its ID');

SELECT throws_ok('SELECT ' || call, code, NULL, call) FROM (VALUES
    ($$snowflake_to_uuid(-1)$$, '22023'),
    ($$snowflake_to_uuid(9007199254740992, 'js53')$$, '22023'),
    ($$snowflake_to_uuid(0, 'epoch=1969-12-31')$$, '22008'),
    ($$snowflake_to_uuid(9223372036854775807, 'worker_bits=0')$$, '22008'),
    ($$snowflake_from_uuid(gen_random_uuid())$$, '22023'),
    ($$snowflake_from_uuid('00000000-0000-0000-0000-000000000000')$$, '22023'),
    ($$snowflake_from_uuid('017f22e2-79b0-7cc3-98c4-dc0c0c07398f')$$, '22023'),
    ($$snowflake_from_uuid('017f22e2-79b0-7001-8000-00000002a007')$$, '22023'),
    ($$snowflake_from_uuid('017f22e2-79b0-7000-c000-00000002a007')$$, '22023'),
    ($$snowflake_from_uuid('017f22e2-79b0-7000-8000-00000002a007', 'js53')$$, '22023'),
    ($$snowflake_from_uuid('017f22e2-79b1-7000-8000-00000002a007', 'sonyflake')$$, '22023'),
    ($$snowflake_from_uuid('017f22e2-79b0-7000-8000-00000002a007', 'snowid')$$, '22008'),
    ($$snowflake_to_base32(-1)$$, '22023'),
    ($$snowflake_from_base32('8000000000000')$$, '22023'),
    ($$snowflake_from_base32(' ')$$, '22P02'),
    ($$snowflake_from_base32('00000000000001')$$, '22P02'),
    ($$snowflake_from_base32('0122U')$$, '22P02'),
    ($$snowflake_from_base32('-1')$$, '22P02'),
    ($$snowflake_to_base62(-1)$$, '22023'),
    ($$snowflake_from_base62('AzL8n0Y58m8')$$, '22023'),
    ($$snowflake_from_base62('zzzzzzzzzzz')$$, '22023'),
    ($$snowflake_from_base62('')$$, '22P02'),
    ($$snowflake_from_base62('000000000001')$$, '22P02'),
    ($$snowflake_from_base62('-1')$$, '22P02'),
    ($$snowflake_from_base62('1 ')$$, '22P02'),
    ($$snowflake_from_base62('é')$$, '22P02')) AS bad(call, code);

SELECT is(num_nulls(snowflake_to_uuid(NULL), snowflake_from_uuid(NULL), snowflake_to_base62(NULL),
    snowflake_from_base62(NULL)), 4, 'NULL gives NULL');

SELECT * FROM finish();
ROLLBACK;

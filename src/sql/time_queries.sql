-- Searching by time on a column of IDs.

CREATE OR REPLACE FUNCTION snowflake_min_id(ts timestamptz) RETURNS bigint
    AS 'MODULE_PATHNAME' LANGUAGE c STABLE STRICT PARALLEL SAFE;
CREATE FUNCTION snowflake_min_id(ts timestamptz, layout snowflake_layout) RETURNS bigint
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;

COMMENT ON FUNCTION snowflake_min_id(timestamptz) IS
    'the lowest ID whose time is at or after ts, in the layout of its column or of the database';
COMMENT ON FUNCTION snowflake_min_id(timestamptz, snowflake_layout) IS
    'the lowest ID whose time is at or after ts';

CREATE OR REPLACE FUNCTION snowflake_max_id(ts timestamptz) RETURNS bigint
    AS 'MODULE_PATHNAME' LANGUAGE c STABLE STRICT PARALLEL SAFE;
CREATE FUNCTION snowflake_max_id(ts timestamptz, layout snowflake_layout) RETURNS bigint
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;

COMMENT ON FUNCTION snowflake_max_id(timestamptz) IS
    'the highest ID whose time is at or before ts, in the layout of its column or of the database';
COMMENT ON FUNCTION snowflake_max_id(timestamptz, snowflake_layout) IS
    'the highest ID whose time is at or before ts';

-- The planner turns snowflake_in_range into
--     id >= range_first(since, until) AND id <= range_last(since, until)
-- Where no ID lies in the span, the last is below the first.

CREATE FUNCTION snowflake_internal.range_first(since timestamptz, until timestamptz) RETURNS bigint
    AS 'MODULE_PATHNAME', 'snowflake_range_first' LANGUAGE c STABLE STRICT PARALLEL SAFE;
CREATE FUNCTION snowflake_internal.range_first(
    since timestamptz, until timestamptz, layout snowflake_layout)
    RETURNS bigint
    AS 'MODULE_PATHNAME', 'snowflake_range_first' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;

CREATE FUNCTION snowflake_internal.range_last(since timestamptz, until timestamptz) RETURNS bigint
    AS 'MODULE_PATHNAME', 'snowflake_range_last' LANGUAGE c STABLE STRICT PARALLEL SAFE;
CREATE FUNCTION snowflake_internal.range_last(
    since timestamptz, until timestamptz, layout snowflake_layout)
    RETURNS bigint
    AS 'MODULE_PATHNAME', 'snowflake_range_last' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;

CREATE FUNCTION snowflake_internal.in_range_support(internal) RETURNS internal
    AS 'MODULE_PATHNAME', 'snowflake_in_range_support' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;

CREATE OR REPLACE FUNCTION snowflake_in_range(id bigint, since timestamptz, until timestamptz)
    RETURNS boolean
    AS 'MODULE_PATHNAME' LANGUAGE c STABLE STRICT PARALLEL SAFE
    SUPPORT snowflake_internal.in_range_support;
CREATE FUNCTION snowflake_in_range(
    id bigint, since timestamptz, until timestamptz, layout snowflake_layout
) RETURNS boolean
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE
    SUPPORT snowflake_internal.in_range_support;

COMMENT ON FUNCTION snowflake_in_range(bigint, timestamptz, timestamptz) IS
    'whether since <= the time of the ID < until, in the layout of its column or of the database';
COMMENT ON FUNCTION snowflake_in_range(bigint, timestamptz, timestamptz, snowflake_layout) IS
    'whether since <= the time of the ID < until';

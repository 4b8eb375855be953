-- requires: fields.sql time_queries.sql
-- What the planner needs to answer queries about the time of an ID from an index on the ID. The
-- rewriting itself is in src/pg/planner.

CREATE FUNCTION snowflake_internal.time_support(internal) RETURNS internal
    AS 'MODULE_PATHNAME', 'snowflake_time_support' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION snowflake_internal.time_support(internal) IS
    'planner support for the functions that relate IDs and times';

ALTER FUNCTION snowflake_timestamp(bigint) SUPPORT snowflake_internal.time_support;
ALTER FUNCTION snowflake_timestamp(bigint, snowflake_layout)
    SUPPORT snowflake_internal.time_support;
ALTER FUNCTION snowflake_decode(bigint) SUPPORT snowflake_internal.time_support;
ALTER FUNCTION snowflake_decode(bigint, snowflake_layout) SUPPORT snowflake_internal.time_support;
ALTER FUNCTION snowflake_min_id(timestamptz) SUPPORT snowflake_internal.time_support;
ALTER FUNCTION snowflake_min_id(timestamptz, snowflake_layout)
    SUPPORT snowflake_internal.time_support;
ALTER FUNCTION snowflake_max_id(timestamptz) SUPPORT snowflake_internal.time_support;
ALTER FUNCTION snowflake_max_id(timestamptz, snowflake_layout)
    SUPPORT snowflake_internal.time_support;
ALTER FUNCTION snowflake_internal.range_first(timestamptz, timestamptz)
    SUPPORT snowflake_internal.time_support;
ALTER FUNCTION snowflake_internal.range_first(timestamptz, timestamptz, snowflake_layout)
    SUPPORT snowflake_internal.time_support;
ALTER FUNCTION snowflake_internal.range_last(timestamptz, timestamptz)
    SUPPORT snowflake_internal.time_support;
ALTER FUNCTION snowflake_internal.range_last(timestamptz, timestamptz, snowflake_layout)
    SUPPORT snowflake_internal.time_support;

-- The bounds of the IDs whose time passes a test against a value. A test may depend on the time
-- zone, so these are STABLE even with a layout.

CREATE FUNCTION snowflake_internal.bound_below(test text[], value anyelement) RETURNS bigint
    AS 'MODULE_PATHNAME', 'snowflake_bound_below' LANGUAGE c STABLE STRICT PARALLEL SAFE
    SUPPORT snowflake_internal.time_support;
CREATE FUNCTION snowflake_internal.bound_below(
    test text[], value anyelement, layout snowflake_layout)
    RETURNS bigint
    AS 'MODULE_PATHNAME', 'snowflake_bound_below' LANGUAGE c STABLE STRICT PARALLEL SAFE
    SUPPORT snowflake_internal.time_support;

COMMENT ON FUNCTION snowflake_internal.bound_below(text[], anyelement) IS
    'for the planner: the number just below the IDs that pass the test';
COMMENT ON FUNCTION snowflake_internal.bound_below(text[], anyelement, snowflake_layout) IS
    'for the planner: the number just below the IDs that pass the test';

CREATE FUNCTION snowflake_internal.bound_through(test text[], value anyelement) RETURNS bigint
    AS 'MODULE_PATHNAME', 'snowflake_bound_through' LANGUAGE c STABLE STRICT PARALLEL SAFE
    SUPPORT snowflake_internal.time_support;
CREATE FUNCTION snowflake_internal.bound_through(
    test text[], value anyelement, layout snowflake_layout)
    RETURNS bigint
    AS 'MODULE_PATHNAME', 'snowflake_bound_through' LANGUAGE c STABLE STRICT PARALLEL SAFE
    SUPPORT snowflake_internal.time_support;

COMMENT ON FUNCTION snowflake_internal.bound_through(text[], anyelement) IS
    'for the planner: the last ID that may pass the test';
COMMENT ON FUNCTION snowflake_internal.bound_through(text[], anyelement, snowflake_layout) IS
    'for the planner: the last ID that may pass the test';

CREATE FUNCTION snowflake_internal.bounds_are_exact(test text[], value anyelement) RETURNS boolean
    AS 'MODULE_PATHNAME', 'snowflake_bounds_are_exact' LANGUAGE c STABLE STRICT PARALLEL SAFE
    SUPPORT snowflake_internal.time_support;
CREATE FUNCTION snowflake_internal.bounds_are_exact(
    test text[], value anyelement, layout snowflake_layout)
    RETURNS boolean
    AS 'MODULE_PATHNAME', 'snowflake_bounds_are_exact' LANGUAGE c STABLE STRICT PARALLEL SAFE
    SUPPORT snowflake_internal.time_support;

COMMENT ON FUNCTION snowflake_internal.bounds_are_exact(text[], anyelement) IS
    'for the planner: whether every ID between the bounds passes the test';
COMMENT ON FUNCTION snowflake_internal.bounds_are_exact(text[], anyelement, snowflake_layout) IS
    'for the planner: whether every ID between the bounds passes the test';

-- snowflake_decode, in a form that the planner can inline in FROM. These too are STABLE with a
-- layout, so that postgres_fdw never sends them to a server that may lack them.

CREATE FUNCTION snowflake_internal.decode_column(id bigint, number integer) RETURNS integer
    AS 'MODULE_PATHNAME', 'snowflake_decode_column' LANGUAGE c STABLE STRICT PARALLEL SAFE;
CREATE FUNCTION snowflake_internal.decode_column(id bigint, number integer, layout snowflake_layout)
    RETURNS integer
    AS 'MODULE_PATHNAME', 'snowflake_decode_column' LANGUAGE c STABLE STRICT PARALLEL SAFE;

COMMENT ON FUNCTION snowflake_internal.decode_column(bigint, integer) IS
    'for the planner: one column of snowflake_decode';
COMMENT ON FUNCTION snowflake_internal.decode_column(bigint, integer, snowflake_layout) IS
    'for the planner: one column of snowflake_decode';

CREATE FUNCTION snowflake_internal.decode_row(id bigint) RETURNS TABLE (
    ts timestamptz, worker_id integer, sequence integer, datacenter_id integer, worker_in_dc integer
) LANGUAGE sql STABLE PARALLEL SAFE ROWS 1
BEGIN ATOMIC
    SELECT snowflake_timestamp(id),
           snowflake_internal.decode_column(id, 2), snowflake_internal.decode_column(id, 3),
           snowflake_internal.decode_column(id, 4), snowflake_internal.decode_column(id, 5);
END;
CREATE FUNCTION snowflake_internal.decode_row(id bigint, layout snowflake_layout) RETURNS TABLE (
    ts timestamptz, worker_id integer, sequence integer, datacenter_id integer, worker_in_dc integer
) LANGUAGE sql STABLE PARALLEL SAFE ROWS 1
BEGIN ATOMIC
    SELECT snowflake_timestamp(id, layout),
           snowflake_internal.decode_column(id, 2, layout), snowflake_internal.decode_column(id, 3, layout),
           snowflake_internal.decode_column(id, 4, layout), snowflake_internal.decode_column(id, 5, layout);
END;

COMMENT ON FUNCTION snowflake_internal.decode_row(bigint) IS
    'for the planner: snowflake_decode as a set';
COMMENT ON FUNCTION snowflake_internal.decode_row(bigint, snowflake_layout) IS
    'for the planner: snowflake_decode as a set';

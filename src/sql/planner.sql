-- requires: encodings.sql fields.sql state.sql time_queries.sql
-- What the planner needs to give a call the layout of its column, and to answer queries about the
-- time of an ID from an index on the ID. The rewriting itself is in src/pg/planner.
--
-- The functions that take an ID or a test are STABLE even with a layout. So postgres_fdw never
-- sends them to a server that may lack them, and a test may depend on the time zone.

CREATE FUNCTION snowflake_internal.time_support(internal) RETURNS internal
    AS 'MODULE_PATHNAME', 'snowflake_time_support' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;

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
ALTER FUNCTION snowflake_make(timestamptz, integer, integer)
    SUPPORT snowflake_internal.time_support;
ALTER FUNCTION snowflake_to_uuid(bigint) SUPPORT snowflake_internal.time_support;
ALTER FUNCTION snowflake_from_uuid(uuid) SUPPORT snowflake_internal.time_support;
ALTER FUNCTION snowflake_advance(bigint) SUPPORT snowflake_internal.time_support;
ALTER FUNCTION snowflake_internal.range_first(timestamptz, timestamptz)
    SUPPORT snowflake_internal.time_support;
ALTER FUNCTION snowflake_internal.range_first(timestamptz, timestamptz, snowflake_layout)
    SUPPORT snowflake_internal.time_support;
ALTER FUNCTION snowflake_internal.range_last(timestamptz, timestamptz)
    SUPPORT snowflake_internal.time_support;
ALTER FUNCTION snowflake_internal.range_last(timestamptz, timestamptz, snowflake_layout)
    SUPPORT snowflake_internal.time_support;

-- The last number of the layout's first hour.
CREATE FUNCTION snowflake_internal.last_non_id() RETURNS bigint
    AS 'MODULE_PATHNAME', 'snowflake_last_non_id' LANGUAGE c STABLE STRICT PARALLEL SAFE
    SUPPORT snowflake_internal.time_support;
CREATE FUNCTION snowflake_internal.last_non_id(layout snowflake_layout) RETURNS bigint
    AS 'MODULE_PATHNAME', 'snowflake_last_non_id' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE
    SUPPORT snowflake_internal.time_support;

-- The layout's highest ID.
CREATE FUNCTION snowflake_internal.last_id() RETURNS bigint
    AS 'MODULE_PATHNAME', 'snowflake_last_id' LANGUAGE c STABLE STRICT PARALLEL SAFE
    SUPPORT snowflake_internal.time_support;
CREATE FUNCTION snowflake_internal.last_id(layout snowflake_layout) RETURNS bigint
    AS 'MODULE_PATHNAME', 'snowflake_last_id' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE
    SUPPORT snowflake_internal.time_support;

-- snowflake_timestamp, but NULL too for a number that is negative or too wide.
CREATE FUNCTION snowflake_internal.time_or_null(id bigint) RETURNS timestamptz
    AS 'MODULE_PATHNAME', 'snowflake_time_or_null' LANGUAGE c STABLE STRICT PARALLEL SAFE
    SUPPORT snowflake_internal.time_support;
CREATE FUNCTION snowflake_internal.time_or_null(id bigint, layout snowflake_layout)
    RETURNS timestamptz
    AS 'MODULE_PATHNAME', 'snowflake_time_or_null' LANGUAGE c STABLE STRICT PARALLEL SAFE
    SUPPORT snowflake_internal.time_support;

-- The number just below the IDs whose time passes a test against a value.
CREATE FUNCTION snowflake_internal.bound_below(test text[], value anyelement) RETURNS bigint
    AS 'MODULE_PATHNAME', 'snowflake_bound_below' LANGUAGE c STABLE STRICT PARALLEL SAFE
    SUPPORT snowflake_internal.time_support;
CREATE FUNCTION snowflake_internal.bound_below(
    test text[], value anyelement, layout snowflake_layout
) RETURNS bigint
    AS 'MODULE_PATHNAME', 'snowflake_bound_below' LANGUAGE c STABLE STRICT PARALLEL SAFE
    SUPPORT snowflake_internal.time_support;

-- The last ID that may pass it.
CREATE FUNCTION snowflake_internal.bound_through(test text[], value anyelement) RETURNS bigint
    AS 'MODULE_PATHNAME', 'snowflake_bound_through' LANGUAGE c STABLE STRICT PARALLEL SAFE
    SUPPORT snowflake_internal.time_support;
CREATE FUNCTION snowflake_internal.bound_through(
    test text[], value anyelement, layout snowflake_layout
) RETURNS bigint
    AS 'MODULE_PATHNAME', 'snowflake_bound_through' LANGUAGE c STABLE STRICT PARALLEL SAFE
    SUPPORT snowflake_internal.time_support;

-- Whether every ID between those two passes it.
CREATE FUNCTION snowflake_internal.bounds_are_exact(test text[], value anyelement) RETURNS boolean
    AS 'MODULE_PATHNAME', 'snowflake_bounds_are_exact' LANGUAGE c STABLE STRICT PARALLEL SAFE
    SUPPORT snowflake_internal.time_support;
CREATE FUNCTION snowflake_internal.bounds_are_exact(
    test text[], value anyelement, layout snowflake_layout
) RETURNS boolean
    AS 'MODULE_PATHNAME', 'snowflake_bounds_are_exact' LANGUAGE c STABLE STRICT PARALLEL SAFE
    SUPPORT snowflake_internal.time_support;

-- One of the integer columns of snowflake_decode.
CREATE FUNCTION snowflake_internal.decode_column(id bigint, number integer) RETURNS integer
    AS 'MODULE_PATHNAME', 'snowflake_decode_column' LANGUAGE c STABLE STRICT PARALLEL SAFE
    SUPPORT snowflake_internal.time_support;
CREATE FUNCTION snowflake_internal.decode_column(id bigint, number integer, layout snowflake_layout)
    RETURNS integer
    AS 'MODULE_PATHNAME', 'snowflake_decode_column' LANGUAGE c STABLE STRICT PARALLEL SAFE
    SUPPORT snowflake_internal.time_support;

-- snowflake_decode, in a form that the planner can inline in FROM.
CREATE FUNCTION snowflake_internal.decode_row(id bigint) RETURNS TABLE (
    ts timestamptz, worker_id integer, sequence integer, datacenter_id integer, worker_in_dc integer
) LANGUAGE sql STABLE PARALLEL SAFE ROWS 1 SUPPORT snowflake_internal.time_support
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
           snowflake_internal.decode_column(id, 2, layout),
           snowflake_internal.decode_column(id, 3, layout),
           snowflake_internal.decode_column(id, 4, layout),
           snowflake_internal.decode_column(id, 5, layout);
END;

-- Taking an ID apart, putting one together, and what a layout has room for.
--
-- Throughout the extension, a function that is given no layout is STABLE.
-- Its twin, which is given the layout, is IMMUTABLE. One C function serves both.

CREATE OR REPLACE FUNCTION snowflake_decode(
    id bigint,
    OUT ts timestamptz, OUT worker_id integer, OUT sequence integer,
    OUT datacenter_id integer, OUT worker_in_dc integer
)
    AS 'MODULE_PATHNAME' LANGUAGE c STABLE STRICT PARALLEL SAFE;
CREATE FUNCTION snowflake_decode(
    id bigint, layout snowflake_layout,
    OUT ts timestamptz, OUT worker_id integer, OUT sequence integer,
    OUT datacenter_id integer, OUT worker_in_dc integer
)
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;

COMMENT ON FUNCTION snowflake_decode(bigint) IS
    'the fields of an ID, in the layout of its column or of the database';
COMMENT ON FUNCTION snowflake_decode(bigint, snowflake_layout) IS 'the fields of an ID';

CREATE OR REPLACE FUNCTION snowflake_timestamp(id bigint) RETURNS timestamptz
    AS 'MODULE_PATHNAME' LANGUAGE c STABLE STRICT PARALLEL SAFE;
CREATE FUNCTION snowflake_timestamp(id bigint, layout snowflake_layout) RETURNS timestamptz
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;

COMMENT ON FUNCTION snowflake_timestamp(bigint) IS
    'the time of an ID, in the layout of its column or of the database';
COMMENT ON FUNCTION snowflake_timestamp(bigint, snowflake_layout) IS 'the time of an ID';

CREATE OR REPLACE FUNCTION snowflake_make(ts timestamptz, worker_id integer, sequence integer)
    RETURNS bigint
    AS 'MODULE_PATHNAME' LANGUAGE c STABLE STRICT PARALLEL SAFE;
CREATE FUNCTION snowflake_make(
    ts timestamptz, worker_id integer, sequence integer, layout snowflake_layout
) RETURNS bigint
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;

COMMENT ON FUNCTION snowflake_make(timestamptz, integer, integer) IS
    'the ID with these fields, in the layout of its column or of the database';
COMMENT ON FUNCTION snowflake_make(timestamptz, integer, integer, snowflake_layout) IS
    'the ID with these fields';

CREATE FUNCTION snowflake_capacity(
    OUT workers bigint, OUT ids_per_second double precision,
    OUT starts_at timestamptz, OUT ends_at timestamptz, OUT max_id bigint, OUT issuable boolean
)
    AS 'MODULE_PATHNAME' LANGUAGE c STABLE STRICT PARALLEL SAFE;
CREATE FUNCTION snowflake_capacity(
    layout snowflake_layout,
    OUT workers bigint, OUT ids_per_second double precision,
    OUT starts_at timestamptz, OUT ends_at timestamptz, OUT max_id bigint, OUT issuable boolean
)
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;

COMMENT ON FUNCTION snowflake_capacity() IS
    'room for workers, IDs a second for each, and time, in the layout of the database';
COMMENT ON FUNCTION snowflake_capacity(snowflake_layout) IS
    'room for workers, IDs a second for each, and time';

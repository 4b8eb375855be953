-- The functions that issue IDs.

CREATE OR REPLACE FUNCTION snowflake_nextval() RETURNS bigint
    AS 'MODULE_PATHNAME' LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE;
CREATE FUNCTION snowflake_nextval(layout snowflake_layout) RETURNS bigint
    AS 'MODULE_PATHNAME', 'snowflake_nextval_with_layout' LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE;

COMMENT ON FUNCTION snowflake_nextval() IS 'the next ID';
COMMENT ON FUNCTION snowflake_nextval(snowflake_layout) IS 'the next ID, in the given layout';

CREATE OR REPLACE FUNCTION snowflake_currval() RETURNS bigint
    AS 'MODULE_PATHNAME' LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE;

COMMENT ON FUNCTION snowflake_currval() IS 'the last ID that this connection got';

CREATE FUNCTION snowflake_nextvals(n bigint) RETURNS SETOF bigint
    AS 'MODULE_PATHNAME' LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE;
CREATE FUNCTION snowflake_nextvals(n bigint, layout snowflake_layout) RETURNS SETOF bigint
    AS 'MODULE_PATHNAME' LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE;

COMMENT ON FUNCTION snowflake_nextvals(bigint) IS 'the next n IDs';
COMMENT ON FUNCTION snowflake_nextvals(bigint, snowflake_layout) IS
    'the next n IDs, in the given layout';

CREATE FUNCTION snowflake_reserve(n bigint) RETURNS SETOF int8range
    AS 'MODULE_PATHNAME' LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE ROWS 10;
CREATE FUNCTION snowflake_reserve(n bigint, layout snowflake_layout) RETURNS SETOF int8range
    AS 'MODULE_PATHNAME' LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE ROWS 10;

COMMENT ON FUNCTION snowflake_reserve(bigint) IS
    'blocks of consecutive IDs, n in all, for a client to use on its own';
COMMENT ON FUNCTION snowflake_reserve(bigint, snowflake_layout) IS
    'blocks of consecutive IDs in the given layout, n in all, for a client to use on its own';

-- The same under another name. Rails takes any default that contains "nextval" for a sequence.
CREATE OR REPLACE FUNCTION snowflake_id() RETURNS bigint
    AS 'MODULE_PATHNAME', 'snowflake_nextval' LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE;
CREATE FUNCTION snowflake_id(layout snowflake_layout) RETURNS bigint
    AS 'MODULE_PATHNAME', 'snowflake_nextval_with_layout' LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE;

COMMENT ON FUNCTION snowflake_id() IS 'the next ID, under a name that suggests no sequence';
COMMENT ON FUNCTION snowflake_id(snowflake_layout) IS
    'the next ID in the given layout, under a name that suggests no sequence';

-- The type snowflake_layout.

-- begin released 0.1.0
CREATE TYPE snowflake_layout;
-- end released

CREATE FUNCTION snowflake_internal.layout_in(cstring) RETURNS snowflake_layout
    AS 'MODULE_PATHNAME', 'snowflake_layout_in' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
CREATE FUNCTION snowflake_internal.layout_out(snowflake_layout) RETURNS cstring
    AS 'MODULE_PATHNAME', 'snowflake_layout_out' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
CREATE FUNCTION snowflake_internal.layout_recv(internal) RETURNS snowflake_layout
    AS 'MODULE_PATHNAME', 'snowflake_layout_recv' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
CREATE FUNCTION snowflake_internal.layout_send(snowflake_layout) RETURNS bytea
    AS 'MODULE_PATHNAME', 'snowflake_layout_send' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;

-- begin released 0.1.0
CREATE TYPE snowflake_layout (
    INPUT = snowflake_internal.layout_in,
    OUTPUT = snowflake_internal.layout_out,
    RECEIVE = snowflake_internal.layout_recv,
    SEND = snowflake_internal.layout_send,
    INTERNALLENGTH = 16,
    ALIGNMENT = double,
    STORAGE = plain
);
-- end released

COMMENT ON TYPE snowflake_layout IS
    'an epoch, and how an ID divides into time, worker and sequence';
COMMENT ON FUNCTION snowflake_internal.layout_in(cstring) IS 'I/O';
COMMENT ON FUNCTION snowflake_internal.layout_out(snowflake_layout) IS 'I/O';
COMMENT ON FUNCTION snowflake_internal.layout_recv(internal) IS 'I/O';
COMMENT ON FUNCTION snowflake_internal.layout_send(snowflake_layout) IS 'I/O';

-- Implicit, because many drivers declare a string parameter as text or varchar.
-- begin released 0.1.0
CREATE CAST (text AS snowflake_layout) WITH INOUT AS IMPLICIT;
CREATE CAST (varchar AS snowflake_layout) WITH INOUT AS IMPLICIT;
-- end released

COMMENT ON CAST (text AS snowflake_layout) IS 'read a layout from a string';
COMMENT ON CAST (varchar AS snowflake_layout) IS 'read a layout from a string';

-- Layouts have equality but no order. The operator class lets the server find that equality, for
-- DISTINCT, joins and REPLICA IDENTITY FULL.

CREATE FUNCTION snowflake_internal.layout_eq(snowflake_layout, snowflake_layout) RETURNS boolean
    AS 'MODULE_PATHNAME', 'snowflake_layout_eq' LANGUAGE c IMMUTABLE STRICT LEAKPROOF PARALLEL SAFE;
CREATE FUNCTION snowflake_internal.layout_ne(snowflake_layout, snowflake_layout) RETURNS boolean
    AS 'MODULE_PATHNAME', 'snowflake_layout_ne' LANGUAGE c IMMUTABLE STRICT LEAKPROOF PARALLEL SAFE;
CREATE FUNCTION snowflake_internal.layout_hash(snowflake_layout) RETURNS integer
    AS 'MODULE_PATHNAME', 'snowflake_layout_hash' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
CREATE FUNCTION snowflake_internal.layout_hash_extended(snowflake_layout, bigint) RETURNS bigint
    AS 'MODULE_PATHNAME', 'snowflake_layout_hash_extended'
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;

-- begin released 0.1.0
CREATE OPERATOR = (
    LEFTARG = snowflake_layout, RIGHTARG = snowflake_layout,
    FUNCTION = snowflake_internal.layout_eq,
    COMMUTATOR = =, NEGATOR = <>, RESTRICT = eqsel, JOIN = eqjoinsel, HASHES
);
CREATE OPERATOR <> (
    LEFTARG = snowflake_layout, RIGHTARG = snowflake_layout,
    FUNCTION = snowflake_internal.layout_ne,
    COMMUTATOR = <>, NEGATOR = =, RESTRICT = neqsel, JOIN = neqjoinsel
);

CREATE OPERATOR CLASS snowflake_layout_ops DEFAULT FOR TYPE snowflake_layout USING hash AS
    OPERATOR 1 =,
    FUNCTION 1 snowflake_internal.layout_hash(snowflake_layout),
    FUNCTION 2 snowflake_internal.layout_hash_extended(snowflake_layout, bigint);
-- end released

COMMENT ON FUNCTION snowflake_internal.layout_eq(snowflake_layout, snowflake_layout) IS
    'implementation of = operator';
COMMENT ON FUNCTION snowflake_internal.layout_ne(snowflake_layout, snowflake_layout) IS
    'implementation of <> operator';
COMMENT ON FUNCTION snowflake_internal.layout_hash(snowflake_layout) IS 'hash';
COMMENT ON FUNCTION snowflake_internal.layout_hash_extended(snowflake_layout, bigint) IS 'hash';
COMMENT ON OPERATOR = (snowflake_layout, snowflake_layout) IS 'equal';
COMMENT ON OPERATOR <> (snowflake_layout, snowflake_layout) IS 'not equal';
COMMENT ON OPERATOR CLASS snowflake_layout_ops USING hash IS 'equality of layouts';
COMMENT ON OPERATOR FAMILY snowflake_layout_ops USING hash IS 'equality of layouts';

CREATE FUNCTION snowflake_internal.preset_names() RETURNS text[]
    AS 'MODULE_PATHNAME', 'snowflake_preset_names' LANGUAGE c IMMUTABLE PARALLEL SAFE;

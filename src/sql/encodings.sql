-- IDs as UUIDs and as text.

CREATE FUNCTION snowflake_to_uuid(id bigint) RETURNS uuid
    AS 'MODULE_PATHNAME' LANGUAGE c STABLE STRICT PARALLEL SAFE;
CREATE FUNCTION snowflake_to_uuid(id bigint, layout snowflake_layout) RETURNS uuid
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;

COMMENT ON FUNCTION snowflake_to_uuid(bigint) IS
    'a UUIDv7 with the same time and order, in the layout of its column or of the database';
COMMENT ON FUNCTION snowflake_to_uuid(bigint, snowflake_layout) IS
    'a UUIDv7 with the same time and order';

CREATE FUNCTION snowflake_from_uuid(uuid uuid) RETURNS bigint
    AS 'MODULE_PATHNAME' LANGUAGE c STABLE STRICT PARALLEL SAFE;
CREATE FUNCTION snowflake_from_uuid(uuid uuid, layout snowflake_layout) RETURNS bigint
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;

COMMENT ON FUNCTION snowflake_from_uuid(uuid) IS
    'the inverse of snowflake_to_uuid, in the layout of its column or of the database';
COMMENT ON FUNCTION snowflake_from_uuid(uuid, snowflake_layout) IS
    'the inverse of snowflake_to_uuid';

CREATE FUNCTION snowflake_to_base62(id bigint) RETURNS text
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION snowflake_to_base62(bigint) IS
    '11 letters and digits that sort as the IDs do in the C collation';

CREATE FUNCTION snowflake_from_base62(base62 text) RETURNS bigint
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION snowflake_from_base62(text) IS 'the inverse of snowflake_to_base62';

CREATE FUNCTION snowflake_to_base32(id bigint) RETURNS text
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION snowflake_to_base32(bigint) IS
    '13 characters of Crockford''s alphabet, as in a TSID, that sort as the IDs do';

CREATE FUNCTION snowflake_from_base32(base32 text) RETURNS bigint
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION snowflake_from_base32(text) IS 'the inverse of snowflake_to_base32';

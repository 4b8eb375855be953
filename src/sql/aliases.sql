-- requires: fields.sql time_queries.sql
-- Internal names for the documented objects that function bodies use.
--
-- A body finds names on the path "snowflake_internal, pg_temp". The extension's own schema cannot
-- be on it, since other roles may create objects there, and cannot be written out, since it may be
-- renamed. These aliases are bound once, to exact matches, and then follow it by OID.

CREATE DOMAIN snowflake_internal.layout AS snowflake_layout;

CREATE FUNCTION snowflake_internal.id_time(id bigint, layout snowflake_layout) RETURNS timestamptz
    IMMUTABLE PARALLEL SAFE RETURN snowflake_timestamp(id, layout);

CREATE FUNCTION snowflake_internal.min_id(ts timestamptz, layout snowflake_layout) RETURNS bigint
    IMMUTABLE PARALLEL SAFE RETURN snowflake_min_id(ts, layout);

CREATE FUNCTION snowflake_internal.max_id(ts timestamptz, layout snowflake_layout) RETURNS bigint
    IMMUTABLE PARALLEL SAFE RETURN snowflake_max_id(ts, layout);

CREATE FUNCTION snowflake_internal.highest_id(layout snowflake_layout) RETURNS bigint
    IMMUTABLE PARALLEL SAFE RETURN (snowflake_capacity(layout)).max_id;

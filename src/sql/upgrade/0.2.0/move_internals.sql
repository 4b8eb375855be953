-- These functions keep their OIDs, because the layout type, the triggers on snowflake_state, and
-- perhaps users' objects and grants depend on them.

ALTER FUNCTION snowflake_layout_in(cstring) SET SCHEMA snowflake_internal;
ALTER FUNCTION snowflake_layout_out(snowflake_layout) SET SCHEMA snowflake_internal;
ALTER FUNCTION snowflake_layout_recv(internal) SET SCHEMA snowflake_internal;
ALTER FUNCTION snowflake_layout_send(snowflake_layout) SET SCHEMA snowflake_internal;
ALTER FUNCTION snowflake_layout_eq(snowflake_layout, snowflake_layout)
    SET SCHEMA snowflake_internal;
ALTER FUNCTION snowflake_layout_ne(snowflake_layout, snowflake_layout)
    SET SCHEMA snowflake_internal;
ALTER FUNCTION snowflake_layout_hash(snowflake_layout) SET SCHEMA snowflake_internal;
ALTER FUNCTION snowflake_layout_hash_extended(snowflake_layout, bigint)
    SET SCHEMA snowflake_internal;
ALTER FUNCTION snowflake_state_changed() SET SCHEMA snowflake_internal;
ALTER FUNCTION snowflake_read_workers() SET SCHEMA snowflake_internal;
ALTER FUNCTION snowflake_in_range_support(internal) SET SCHEMA snowflake_internal;
ALTER FUNCTION snowflake_range_first(timestamptz, timestamptz) SET SCHEMA snowflake_internal;
ALTER FUNCTION snowflake_range_first(timestamptz, timestamptz, snowflake_layout)
    SET SCHEMA snowflake_internal;
ALTER FUNCTION snowflake_range_last(timestamptz, timestamptz) SET SCHEMA snowflake_internal;
ALTER FUNCTION snowflake_range_last(timestamptz, timestamptz, snowflake_layout)
    SET SCHEMA snowflake_internal;

ALTER FUNCTION snowflake_internal.snowflake_layout_in(cstring) RENAME TO layout_in;
ALTER FUNCTION snowflake_internal.snowflake_layout_out(snowflake_layout) RENAME TO layout_out;
ALTER FUNCTION snowflake_internal.snowflake_layout_recv(internal) RENAME TO layout_recv;
ALTER FUNCTION snowflake_internal.snowflake_layout_send(snowflake_layout) RENAME TO layout_send;
ALTER FUNCTION snowflake_internal.snowflake_layout_eq(snowflake_layout, snowflake_layout)
    RENAME TO layout_eq;
ALTER FUNCTION snowflake_internal.snowflake_layout_ne(snowflake_layout, snowflake_layout)
    RENAME TO layout_ne;
ALTER FUNCTION snowflake_internal.snowflake_layout_hash(snowflake_layout) RENAME TO layout_hash;
ALTER FUNCTION snowflake_internal.snowflake_layout_hash_extended(snowflake_layout, bigint)
    RENAME TO layout_hash_extended;
ALTER FUNCTION snowflake_internal.snowflake_state_changed() RENAME TO state_changed;
ALTER FUNCTION snowflake_internal.snowflake_read_workers() RENAME TO read_workers;
ALTER FUNCTION snowflake_internal.snowflake_in_range_support(internal) RENAME TO in_range_support;
ALTER FUNCTION snowflake_internal.snowflake_range_first(timestamptz, timestamptz)
    RENAME TO range_first;
ALTER FUNCTION snowflake_internal.snowflake_range_first(timestamptz, timestamptz, snowflake_layout)
    RENAME TO range_first;
ALTER FUNCTION snowflake_internal.snowflake_range_last(timestamptz, timestamptz)
    RENAME TO range_last;
ALTER FUNCTION snowflake_internal.snowflake_range_last(timestamptz, timestamptz, snowflake_layout)
    RENAME TO range_last;

COMMENT ON FUNCTION snowflake_internal.in_range_support(internal) IS NULL;
COMMENT ON FUNCTION snowflake_internal.range_first(timestamptz, timestamptz) IS NULL;
COMMENT ON FUNCTION snowflake_internal.range_first(timestamptz, timestamptz, snowflake_layout)
    IS NULL;
COMMENT ON FUNCTION snowflake_internal.range_last(timestamptz, timestamptz) IS NULL;
COMMENT ON FUNCTION snowflake_internal.range_last(timestamptz, timestamptz, snowflake_layout)
    IS NULL;

-- 0.2.0 let PUBLIC call this function, which then looked for a grant by name.
REVOKE EXECUTE ON FUNCTION snowflake_internal.read_workers() FROM PUBLIC;

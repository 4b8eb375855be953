CREATE FUNCTION snowflake_accept_copy() RETURNS void
    AS 'MODULE_PATHNAME' LANGUAGE c VOLATILE PARALLEL UNSAFE;
COMMENT ON FUNCTION snowflake_accept_copy() IS
    'let this data directory own the worker ids of the one it was copied from; for a superuser';

-- The view snowflake_workers.

CREATE FUNCTION snowflake_internal.read_workers(
    OUT worker_id integer,
    OUT last_owner text,
    OUT last_assigned timestamptz,
    OUT last_released timestamptz,
    OUT cool_down_until timestamptz,
    OUT last_ts timestamptz,
    OUT alive boolean
) RETURNS SETOF record
    AS 'MODULE_PATHNAME', 'snowflake_read_workers' LANGUAGE c VOLATILE PARALLEL RESTRICTED ROWS 100;

CREATE VIEW snowflake_workers AS SELECT * FROM snowflake_internal.read_workers();

COMMENT ON FUNCTION snowflake_internal.read_workers() IS 'internal: the rows of snowflake_workers';
COMMENT ON VIEW snowflake_workers IS
    'who holds or last held each worker id in the registry; reads the registry when queried';

-- begin released 0.1.0
REVOKE ALL ON FUNCTION snowflake_internal.read_workers() FROM PUBLIC;
GRANT EXECUTE ON FUNCTION snowflake_internal.read_workers() TO pg_monitor;
GRANT SELECT ON snowflake_workers TO pg_monitor;
-- end released

-- The view snowflake_status.

CREATE FUNCTION snowflake_read_status(
    OUT state text,
    OUT detail text,
    OUT worker_id integer,
    OUT worker_source text,
    OUT layout snowflake_layout,
    OUT layout_ends_at timestamptz,
    OUT last_issued_at timestamptz,
    OUT persisted_until timestamptz,
    OUT registry_until timestamptz,
    OUT clock_behind interval,
    OUT ids_issued bigint,
    OUT sequence_waits bigint,
    OUT clock_waits bigint,
    OUT clock_refusals bigint,
    OUT clock_leaps bigint,
    OUT persists bigint,
    OUT persist_time interval,
    OUT worker_ids integer[],
    OUT clock_switches bigint
) AS 'MODULE_PATHNAME' LANGUAGE c VOLATILE PARALLEL UNSAFE;

CREATE VIEW snowflake_status AS SELECT * FROM snowflake_read_status();

COMMENT ON FUNCTION snowflake_read_status() IS 'internal: the row of snowflake_status';
COMMENT ON VIEW snowflake_status IS
    'whether snowflake_nextval() would issue an ID now, and if not, why';

-- begin released 0.1.0
REVOKE ALL ON FUNCTION snowflake_read_status() FROM PUBLIC;
GRANT EXECUTE ON FUNCTION snowflake_read_status() TO pg_monitor, pg_database_owner;
GRANT SELECT ON snowflake_status TO pg_monitor, pg_database_owner;
-- end released

-- The view snowflake_status.

-- Anyone may call it who may read the view.
CREATE FUNCTION snowflake_internal.read_status(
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
) AS 'MODULE_PATHNAME', 'snowflake_read_status' LANGUAGE c VOLATILE PARALLEL UNSAFE;

CREATE VIEW snowflake_status AS SELECT * FROM snowflake_internal.read_status();

COMMENT ON VIEW snowflake_status IS
    'whether snowflake_nextval() would issue an ID now, and if not, why';

-- begin released 0.1.0
GRANT SELECT ON snowflake_status TO pg_monitor, pg_database_owner;
-- end released

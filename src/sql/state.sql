-- last_ts, written ahead. The library adds and raises its rows in place, outside the transaction,
-- and so needs these columns in this order, and no index. Restored rows simply append.
-- begin released 0.1.0
CREATE TABLE snowflake_state (
    worker_id integer NOT NULL CHECK (worker_id >= -1),
    last_ts bigint NOT NULL,
    lead_ms integer NOT NULL DEFAULT 0,
    run_id bigint NOT NULL DEFAULT 0,
    layout_recorded boolean NOT NULL DEFAULT false,
    layout snowflake_layout NOT NULL DEFAULT 'default'
) USING heap;

COMMENT ON TABLE snowflake_state IS
    'how far each worker''s IDs may have come, so that no copy of this database repeats one';
COMMENT ON COLUMN snowflake_state.worker_id IS 'the worker id, or -1 for every worker';
COMMENT ON COLUMN snowflake_state.last_ts IS 'Unix milliseconds: no ID so far is later';
COMMENT ON COLUMN snowflake_state.lead_ms IS 'internal: how far ahead last_ts was written';
COMMENT ON COLUMN snowflake_state.run_id IS 'internal: which run of which server wrote the row';
COMMENT ON COLUMN snowflake_state.layout_recorded IS
    'internal: whether snowflake.layout must equal this row''s layout';
COMMENT ON COLUMN snowflake_state.layout IS 'internal: see layout_recorded';

SELECT pg_catalog.pg_extension_config_dump('snowflake_state', '');

-- Without it, a database that publishes all its tables could not delete a floor.
ALTER TABLE snowflake_state REPLICA IDENTITY FULL;

-- Any role may need to dump the database. Its owner restores it, and removes a bad floor.
GRANT SELECT ON snowflake_state TO PUBLIC;
GRANT INSERT, DELETE, TRUNCATE ON snowflake_state TO pg_database_owner;
-- end released

CREATE FUNCTION snowflake_internal.state_changed() RETURNS trigger
    AS 'MODULE_PATHNAME', 'snowflake_state_changed' LANGUAGE c;
COMMENT ON FUNCTION snowflake_internal.state_changed() IS
    'internal: admits only the database''s owner, and has every connection read the table again';

-- begin released 0.1.0
CREATE TRIGGER snowflake_state_changed
    AFTER INSERT OR UPDATE OR DELETE OR TRUNCATE ON snowflake_state
    FOR EACH STATEMENT EXECUTE FUNCTION snowflake_internal.state_changed();
ALTER TABLE snowflake_state ENABLE ALWAYS TRIGGER snowflake_state_changed;
COMMENT ON TRIGGER snowflake_state_changed ON snowflake_state IS 'see its function';

-- A subscription fires only row triggers.
CREATE TRIGGER snowflake_state_streamed
    AFTER INSERT OR UPDATE OR DELETE ON snowflake_state
    FOR EACH ROW EXECUTE FUNCTION snowflake_internal.state_changed();
ALTER TABLE snowflake_state ENABLE REPLICA TRIGGER snowflake_state_streamed;
COMMENT ON TRIGGER snowflake_state_streamed ON snowflake_state IS 'see its function';
-- end released

CREATE OR REPLACE FUNCTION snowflake_advance(id bigint) RETURNS void
    AS 'MODULE_PATHNAME' LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE;
CREATE FUNCTION snowflake_advance(id bigint, layout snowflake_layout) RETURNS void
    AS 'MODULE_PATHNAME' LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE;

COMMENT ON FUNCTION snowflake_advance(bigint) IS
    'make this database''s later IDs lie above an ID, and accept the setting snowflake.layout';
COMMENT ON FUNCTION snowflake_advance(bigint, snowflake_layout) IS
    'make this database''s later IDs lie above an ID of the given layout';

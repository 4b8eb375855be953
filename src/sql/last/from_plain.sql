-- The end of a move from the plain SQL edition: see ../from_plain.sql. Its layout and last ID go
-- to snowflake_state. Nothing is dropped with CASCADE, so whatever else uses it stops the move.

-- An update skips this.
-- begin released 0.1.0
DO $$
DECLARE
    layout pg_catalog.text := pg_catalog.substring(
        pg_catalog.pg_get_function_sqlbody(
            pg_catalog.to_regprocedure('snowflake_plain_edition.layout()')),
        'epoch=[^'']*');
    block bigint;
BEGIN
    IF pg_catalog.to_regclass('snowflake_plain_edition.open_block') IS NULL THEN
        RETURN;
    END IF;
    DROP TABLE snowflake_plain_edition.marks;
    -- This waits for each transaction that has taken an ID, and keeps all others out.
    ALTER SEQUENCE snowflake_plain_edition.open_block RENAME TO closed_block;
    block := pg_catalog.abs(
        pg_catalog.pg_sequence_last_value('snowflake_plain_edition.closed_block'));

    INSERT INTO snowflake_state (worker_id, last_ts, layout_recorded, layout)
    VALUES (-1,
            coalesce(
                block
                OPERATOR(pg_catalog.>>) pg_catalog.substring(layout, 'worker_bits=([0-9]+)')::int
                OPERATOR(pg_catalog.+) pg_catalog.substring(layout, 'epoch=([0-9]+)')::bigint, 0),
            true, layout::snowflake_layout);

    DROP FUNCTION snowflake_set_worker_id(integer), snowflake_forget_floor();
    EXECUTE (
        SELECT pg_catalog.concat(
            'DROP FUNCTION ',
            pg_catalog.string_agg(oid::pg_catalog.regprocedure::pg_catalog.text, ', '))
        FROM pg_catalog.pg_proc
        WHERE pronamespace OPERATOR(pg_catalog.=)
            pg_catalog.to_regnamespace('snowflake_plain_edition'));
    DROP SEQUENCE snowflake_plain_edition.closed_block, snowflake_plain_edition.last_id;
    DROP VIEW snowflake_plain_edition.block_lock;
    DROP SCHEMA snowflake_plain_edition;

    -- An edition that is in use stays if the extension cannot issue, as with no worker id.
    PERFORM snowflake_nextval() WHERE block IS NOT NULL;
END
$$;
-- end released

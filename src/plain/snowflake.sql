-- snowflake 0.3.0, the plain SQL edition: unique 64-bit IDs that sort by time, with no extension.
-- For PostgreSQL 14 and later, under the PostgreSQL License. Its manual is docs/managed.md.
--
-- Run this file as a role that may create a schema in the database. Then give the database a worker
-- id with snowflake_set_worker_id(42), and a key the default snowflake_nextval().
--
-- The file is one statement, so it does all or nothing. To update the edition, run it again.

DO $install$
DECLARE
    -- The layout, which cannot change once an ID has been issued. Name a preset, 'default' or
    -- 'js53', whose IDs are safe in JavaScript. Or put your own numbers below it.
    preset          text    := 'default';
    epoch_ms        bigint  := 1577836800000;  -- 2020-01-01 UTC, in Unix milliseconds
    timestamp_bits  integer := 41;
    worker_bits     integer := CASE preset WHEN 'default' THEN 10 WHEN 'js53' THEN 4 END;
    sequence_bits   integer := CASE preset WHEN 'default' THEN 12 WHEN 'js53' THEN 8 END;
    datacenter_bits integer := 0;

    callers_path text := current_setting('search_path');
    user_schema name := current_schema();
    functions name[] := ARRAY['snowflake_nextval', 'snowflake_id', 'snowflake_currval',
        'snowflake_decode', 'snowflake_timestamp', 'snowflake_make', 'snowflake_min_id',
        'snowflake_max_id', 'snowflake_in_range', 'snowflake_advance', 'snowflake_set_worker_id',
        'snowflake_forget_floor'];
    time_shift integer;
    new_layout text;
    is_new boolean;
    item record;
BEGIN
    -- No name below may be found in a schema where other roles can create objects.
    PERFORM pg_catalog.set_config('search_path', 'snowflake_internal, pg_temp', true);
    -- Two instances of an application may migrate at once.
    PERFORM pg_advisory_xact_lock(hashtextextended('snowflake_internal', 0));

    IF EXISTS (SELECT FROM pg_extension WHERE extname = 'snowflake') THEN
        RAISE duplicate_object USING MESSAGE = 'this database has the extension "snowflake"',
            DETAIL = 'The extension has the same functions as the plain SQL edition.';
    END IF;

    time_shift := worker_bits + sequence_bits;
    new_layout := concat('epoch=', epoch_ms, ' timestamp_bits=', timestamp_bits, ' worker_bits=',
        worker_bits, ' datacenter_bits=', datacenter_bits, ' sequence_bits=', sequence_bits);
    IF ((epoch_ms = 0 OR epoch_ms BETWEEN 1e11 AND 1e13) AND timestamp_bits BETWEEN 22 AND 48
        AND worker_bits <= 31 AND datacenter_bits BETWEEN 0 AND worker_bits
        AND sequence_bits BETWEEN 0 AND 20 AND timestamp_bits + time_shift <= 64)
        IS NOT TRUE
    THEN
        RAISE invalid_parameter_value USING
            MESSAGE = concat('invalid snowflake layout "', new_layout, '"'),
            DETAIL = 'The presets are "default" and "js53". The epoch is in Unix milliseconds. Of '
                '64 bits, the time takes 22 to 48, the worker up to 31, and the sequence up to 20.';
    END IF;

    IF to_regnamespace('snowflake_internal') IS NULL THEN
        CREATE SCHEMA snowflake_internal;
    END IF;
    SELECT pg_get_userbyid(nspowner) AS owner INTO item
    FROM pg_namespace WHERE nspname = 'snowflake_internal';
    IF item.owner <> current_user THEN
        RAISE insufficient_privilege USING
            MESSAGE = 'schema "snowflake_internal" belongs to another role',
            HINT = concat('Run the file after SET ROLE ', quote_ident(item.owner), '.');
    END IF;

    is_new := to_regclass('snowflake_internal.open_block') IS NULL;
    IF is_new THEN
        IF user_schema IS NULL OR user_schema = 'snowflake_internal' THEN
            RAISE invalid_schema_name USING MESSAGE = 'no schema has been selected to create in';
        END IF;
        FOR item IN
            SELECT p.oid::regprocedure FROM pg_proc p JOIN pg_namespace n ON n.oid = pronamespace
            WHERE nspname = user_schema AND proname = ANY (functions)
        LOOP
            RAISE duplicate_function USING
                MESSAGE = concat('function ', item.oid, ' already exists'),
                HINT = 'Rename it. The plain SQL edition needs the name for its own.';
        END LOOP;

        -- A block is the IDs of one millisecond and one worker id, and is numbered by the bits that
        -- they share. Numbers are drawn from last_id, and are IDs only if they lie in the open
        -- block. Blocks are opened in rising order. A negative open_block names a closed block.
        CREATE SEQUENCE last_id MINVALUE 0;
        CREATE SEQUENCE open_block MINVALUE -9223372036854775807 START 0;

        -- Any role could take an advisory lock, and VACUUM would lock a table.
        CREATE VIEW block_lock AS SELECT;

        -- The worker id counts only if a mark was made here. A restore computes is_here anew, and
        -- gets false. A standby and pg_upgrade copy the stored value. That takes a function which
        -- is not as immutable as it says.
        CREATE FUNCTION worker_id() RETURNS bigint STABLE RETURN NULL::bigint;
        CREATE FUNCTION is_now(ts timestamptz) RETURNS boolean IMMUTABLE RETURN ts = now();
        CREATE TABLE marks (
            made_at timestamptz NOT NULL,
            is_here boolean GENERATED ALWAYS AS (is_now(made_at)) STORED
        );
    ELSE
        -- The functions stay in the schema where they are.
        user_schema := coalesce((
            SELECT min(nspname) FROM pg_proc JOIN pg_namespace n ON n.oid = pronamespace
            WHERE proname = 'snowflake_set_worker_id' AND pg_get_userbyid(proowner) = current_user
        ), user_schema);
        IF layout() <> new_layout THEN
            LOCK block_lock IN SHARE UPDATE EXCLUSIVE MODE;
            IF (SELECT last_value <> 0 FROM open_block) THEN
                RAISE SQLSTATE 'SF004' USING
                    MESSAGE = 'cannot change the layout once a snowflake ID has been issued',
                    DETAIL = concat('Its layout is "', layout(), '".'),
                    HINT = 'Put those values at the top of the file.';
            END IF;
        END IF;
    END IF;

    -- The layout becomes functions, which the planner folds into constants.
    FOR item IN
        SELECT * FROM (VALUES
            ('layout', 'text', new_layout),
            ('epoch_ms', 'bigint', epoch_ms::text),
            ('worker_bits', 'integer', worker_bits::text),
            ('datacenter_bits', 'integer', datacenter_bits::text),
            ('sequence_bits', 'integer', sequence_bits::text),
            ('time_shift', 'integer', time_shift::text),
            -- The first hour holds no IDs. That is where a column's old serial keys lie.
            ('lowest_id', 'bigint', (3600000::bigint << time_shift)::text),
            ('highest_id', 'bigint',
             (~(-1::bigint << least(timestamp_bits + time_shift, 63)))::text)
        ) AS constants (name, type, value)
    LOOP
        EXECUTE concat('CREATE OR REPLACE FUNCTION ', item.name, '() RETURNS ', item.type,
            ' STABLE PARALLEL SAFE RETURN ', quote_literal(item.value), '::', item.type);
    END LOOP;

    -- Times. A tick is a millisecond since the epoch.

    CREATE OR REPLACE FUNCTION low_bits(number bigint, bits integer) RETURNS bigint
    IMMUTABLE PARALLEL SAFE RETURN number & ~(-1::bigint << bits);

    CREATE OR REPLACE FUNCTION ticks(ts timestamptz) RETURNS numeric
    STABLE PARALLEL SAFE RETURN extract(epoch FROM ts) * 1000 - epoch_ms();

    -- A float is faster than a numeric, and exact once it is rounded to microseconds.
    CREATE OR REPLACE FUNCTION clock_tick() RETURNS bigint
    RETURN (date_part('epoch', clock_timestamp()) * 1000000)::bigint / 1000 - epoch_ms();

    -- An interval is multiplied as a float, so the seconds go apart from the milliseconds.
    CREATE OR REPLACE FUNCTION time_of(tick bigint) RETURNS timestamptz STABLE PARALLEL SAFE
    RETURN timestamptz 'epoch' + (epoch_ms() + tick) / 1000 * interval '1 s'
                               + mod(epoch_ms() + tick, 1000) * interval '1 ms';

    -- The layout's highest number before a time, or -1. The time may be infinite.
    CREATE OR REPLACE FUNCTION last_before(ticks numeric) RETURNS bigint STABLE STRICT PARALLEL SAFE
    RETURN least(greatest(ceil(ticks), 0) * (1::bigint << time_shift()) - 1, highest_id());

    -- Checks of arguments.

    CREATE OR REPLACE FUNCTION out_of_range(what text, value bigint, highest bigint) RETURNS bigint
    LANGUAGE plpgsql STABLE PARALLEL SAFE SET search_path = snowflake_internal, pg_temp AS $$
    BEGIN
        RAISE invalid_parameter_value USING
            MESSAGE = concat_ws(' ', what, coalesce(value::text, 'NULL'), 'is out of range'),
            DETAIL = concat('In layout "', layout(), '", it must be from 0 to ', highest, '.');
    END $$;

    CREATE OR REPLACE FUNCTION checked_field(what text, value bigint, bits integer) RETURNS bigint
    STABLE PARALLEL SAFE RETURN CASE WHEN value >> bits = 0 THEN value
                                     ELSE out_of_range(what, value, low_bits(-1, bits)) END;

    -- NULL for a number that is no ID.
    CREATE OR REPLACE FUNCTION id_time(id bigint) RETURNS timestamptz STABLE PARALLEL SAFE
    RETURN CASE WHEN id NOT BETWEEN 0 AND highest_id()
                    THEN time_of(out_of_range('snowflake ID', id, highest_id()))
                WHEN id >= lowest_id() THEN time_of(id >> time_shift()) END;

    CREATE OR REPLACE FUNCTION checked_tick(tick numeric) RETURNS bigint
    LANGUAGE plpgsql STABLE PARALLEL SAFE SET search_path = snowflake_internal, pg_temp AS $$
    BEGIN
        IF tick NOT BETWEEN lowest_id() >> time_shift() AND highest_id() >> time_shift() THEN
            RAISE datetime_field_overflow USING
                MESSAGE = concat('time is out of range for layout "', layout(), '"'),
                DETAIL = concat('Its IDs run from ', id_time(lowest_id()), ' to ',
                                id_time(highest_id()), '. Its first hour holds none.');
        END IF;
        RETURN tick;
    END $$;

    -- Issuing. The one-line functions are inlined in snowflake_nextval.

    -- Being IMMUTABLE, this runs when a connection plans its first call, and not for each ID. The
    -- plan is made again when worker_id() changes, and an error leaves no plan.
    CREATE OR REPLACE FUNCTION checked_worker(worker_id bigint, bits integer) RETURNS bigint
    LANGUAGE plpgsql IMMUTABLE SET search_path = snowflake_internal, pg_temp AS $$
    DECLARE
        problem text := CASE
            WHEN worker_id IS NULL THEN 'None has been set.'
            WHEN NOT EXISTS (SELECT FROM marks WHERE is_here)
                THEN concat('Worker id ', worker_id, ' was not set here, as in a restored dump.')
            WHEN worker_id >> bits <> 0
                THEN concat('Worker id ', worker_id, ' does not fit the layout.')
        END;
    BEGIN
        IF problem IS NOT NULL THEN
            RAISE SQLSTATE 'SF003' USING
                MESSAGE = 'this database has no snowflake worker id', DETAIL = problem,
                HINT = 'Call snowflake_set_worker_id with one that no other database uses.';
        END IF;
        RETURN worker_id;
    END $$;

    -- It multiplies, since a shift would wrap in silence.
    CREATE OR REPLACE FUNCTION clock_block() RETURNS bigint
    RETURN clock_tick() * (1::bigint << worker_bits()) + checked_worker(worker_id(), worker_bits());

    CREATE OR REPLACE FUNCTION latest_block() RETURNS bigint
    RETURN coalesce(abs(pg_sequence_last_value('open_block')), 0);

    CREATE OR REPLACE FUNCTION may_open(block bigint) RETURNS boolean
    RETURN block > latest_block()
        AND block BETWEEN lowest_id() >> sequence_bits() AND highest_id() >> sequence_bits();

    CREATE OR REPLACE FUNCTION first_id(block bigint) RETURNS bigint
    STABLE RETURN block << sequence_bits();

    CREATE OR REPLACE FUNCTION lies_in(number bigint, block bigint) RETURNS boolean
    STABLE RETURN number >> sequence_bits() = block;

    -- The block must be seen open first. From then on, last_id is never set back into it, so no two
    -- calls can draw the same number of that block.
    CREATE OR REPLACE FUNCTION draw(block bigint) RETURNS bigint
    RETURN CASE WHEN pg_sequence_last_value('open_block') = block THEN nextval('last_id') END;

    -- The clock's block had no ID to give. This returns when it is worth trying again, or refuses.
    CREATE OR REPLACE FUNCTION wait_for_clock(block bigint) RETURNS void
    LANGUAGE plpgsql SET search_path = snowflake_internal, pg_temp AS $$
    DECLARE
        -- In this order, or a pause between the two would look like a step of the clock.
        reached bigint := latest_block() >> worker_bits();
        behind_ms bigint := reached - checked_tick(clock_tick());
    BEGIN
        IF behind_ms > 1000 THEN
            RAISE SQLSTATE 'SF001' USING
                MESSAGE = 'the clock is behind the last snowflake ID of this database',
                DETAIL = concat('The clock reads ', time_of(reached - behind_ms),
                                ', and IDs have reached ', time_of(reached), '.'),
                HINT = 'Correct the clock, or wait. If it is right now and was ahead earlier, set '
                    'a worker id that was never used, and then call snowflake_forget_floor().';
        ELSIF behind_ms > 0 THEN
            PERFORM pg_sleep(behind_ms / 1000.0);
        ELSE
            -- This millisecond is spent, and pg_sleep would sleep through the next one too.
            FOR reading IN 1 .. 1000000 LOOP
                IF clock_tick() <> block >> worker_bits() THEN
                    RETURN;
                END IF;
            END LOOP;
            RAISE SQLSTATE 'SF001' USING MESSAGE = 'the clock stands still';
        END IF;
    END $$;

    -- Every role may take IDs, read them and dump the database. None may do more, whatever default
    -- privileges or a restore have given it.
    CREATE OR REPLACE FUNCTION reset_privileges() RETURNS void
    LANGUAGE plpgsql SET search_path = snowflake_internal, pg_temp AS $$
    DECLARE
        role text;
    BEGIN
        FOR role IN
            SELECT DISTINCT CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END
            FROM pg_namespace n JOIN pg_class ON relnamespace = n.oid, aclexplode(nspacl || relacl)
            WHERE nspname = 'snowflake_internal' AND grantee <> nspowner
        LOOP
            EXECUTE 'REVOKE ALL ON SCHEMA snowflake_internal FROM ' || role || ' CASCADE';
            EXECUTE 'REVOKE ALL ON last_id, open_block, block_lock, marks FROM ' || role
                || ' CASCADE';
        END LOOP;
        GRANT USAGE ON SCHEMA snowflake_internal TO PUBLIC;
        GRANT SELECT ON last_id, open_block, marks TO PUBLIC;
        GRANT EXECUTE ON ALL FUNCTIONS IN SCHEMA snowflake_internal TO PUBLIC;
    END $$;

    -- The documented functions. They go in the user's schema, so those whose bodies are bound now
    -- use only qualified names, and operators for exactly their types.
    PERFORM set_config('search_path', quote_ident(user_schema), true);

    -- A SET clause would slow each call, so this names the schema of all that it uses.
    CREATE OR REPLACE FUNCTION snowflake_nextval() RETURNS bigint
    LANGUAGE plpgsql SECURITY DEFINER AS $$
    DECLARE
        block bigint;
        id bigint;
    BEGIN
        LOOP
            block := snowflake_internal.clock_block();
            id := snowflake_internal.draw(block);
            EXIT WHEN snowflake_internal.lies_in(id, block);

            -- About once in a millisecond, a call opens a block. It then rolls back. That releases
            -- the lock, as an error or a cancel would, and leaves sequences and variables alone.
            BEGIN
                LOCK snowflake_internal.block_lock IN SHARE UPDATE EXCLUSIVE MODE;
                block := snowflake_internal.clock_block();
                IF snowflake_internal.may_open(block) THEN
                    id := pg_catalog.setval('snowflake_internal.last_id',
                                            snowflake_internal.first_id(block), false);
                    id := pg_catalog.nextval('snowflake_internal.last_id');
                    block := pg_catalog.setval('snowflake_internal.open_block', block);
                ELSE
                    id := snowflake_internal.draw(block);
                END IF;
                RAISE SQLSTATE 'SFUND';
            EXCEPTION WHEN SQLSTATE 'SFUND' THEN
                EXIT WHEN snowflake_internal.lies_in(id, block);
            END;
            PERFORM snowflake_internal.wait_for_clock(block);
        END LOOP;
        RETURN id;
    END $$;

    -- The same under another name. Rails takes any default that contains "nextval" for a sequence.
    CREATE OR REPLACE FUNCTION snowflake_id() RETURNS bigint RETURN snowflake_nextval();

    CREATE OR REPLACE FUNCTION snowflake_currval() RETURNS bigint
    RETURN pg_catalog.currval('snowflake_internal.last_id');

    -- These could be IMMUTABLE. They are STABLE like the extension's, so that whatever is built on
    -- them can move there.

    CREATE OR REPLACE FUNCTION snowflake_timestamp(id bigint) RETURNS timestamptz
    STABLE PARALLEL SAFE RETURN snowflake_internal.id_time(id);

    CREATE OR REPLACE FUNCTION snowflake_decode(
        id bigint,
        OUT ts timestamptz, OUT worker_id integer, OUT sequence integer,
        OUT datacenter_id integer, OUT worker_in_dc integer
    ) LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE
    SET search_path = snowflake_internal, pg_temp AS $$
    BEGIN
        ts := id_time(id);
        IF ts IS NOT NULL THEN
            worker_id := low_bits(id >> sequence_bits(), worker_bits());
            sequence := low_bits(id, sequence_bits());
        END IF;
        IF datacenter_bits() > 0 THEN
            datacenter_id := worker_id >> worker_bits() - datacenter_bits();
            worker_in_dc := low_bits(worker_id, worker_bits() - datacenter_bits());
        END IF;
    END $$;

    CREATE OR REPLACE FUNCTION snowflake_make(ts timestamptz, worker_id integer, sequence integer)
    RETURNS bigint LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE
    SET search_path = snowflake_internal, pg_temp AS $$
    BEGIN
        RETURN (checked_tick(floor(ticks(ts))) << time_shift())
            | (checked_field('worker id', worker_id, worker_bits()) << sequence_bits())
            | checked_field('sequence', sequence, sequence_bits());
    END $$;

    CREATE OR REPLACE FUNCTION snowflake_min_id(ts timestamptz) RETURNS bigint
    STABLE STRICT PARALLEL SAFE
    RETURN least(snowflake_internal.last_before(snowflake_internal.ticks(ts)),
                 snowflake_internal.highest_id() - 1) + 1;

    CREATE OR REPLACE FUNCTION snowflake_max_id(ts timestamptz) RETURNS bigint
    STABLE STRICT PARALLEL SAFE
    RETURN greatest(snowflake_internal.last_before(snowflake_internal.ticks(ts) + 0.001), 0);

    -- The planner inlines this, and so can use an index. The part after OR gives NULL where an
    -- argument is NULL or the number has no time. In a WHERE clause, the planner drops that part.
    CREATE OR REPLACE FUNCTION snowflake_in_range(id bigint, since timestamptz, until timestamptz)
    RETURNS boolean STABLE PARALLEL SAFE
    RETURN id >= snowflake_internal.lowest_id()
        AND id > snowflake_internal.last_before(snowflake_internal.ticks(since))
        AND id <= snowflake_internal.last_before(snowflake_internal.ticks(until))
        OR NULL AND (id >= 0 AND id < snowflake_internal.lowest_id()
                     OR since IS NULL OR until IS NULL);

    -- These run with the caller's rights, so only the role that ran this file can use them.

    CREATE OR REPLACE FUNCTION snowflake_set_worker_id(worker_id integer) RETURNS void
    LANGUAGE plpgsql SET search_path = snowflake_internal, pg_temp AS $$
    BEGIN
        PERFORM pg_advisory_xact_lock(hashtextextended('snowflake_internal', 0));
        -- Unlike a row, a function is the same for every snapshot, and costs nothing to read.
        EXECUTE concat('CREATE OR REPLACE FUNCTION worker_id() RETURNS bigint STABLE RETURN ',
                       checked_field('worker id', worker_id, worker_bits()), '::bigint');
        INSERT INTO marks SELECT now() WHERE NOT EXISTS (SELECT FROM marks WHERE is_here);
        PERFORM reset_privileges();
    END $$;

    -- It closes the last block of the ID's millisecond, so that calls must open a later one.
    CREATE OR REPLACE FUNCTION snowflake_advance(id bigint) RETURNS void
    LANGUAGE plpgsql STRICT SET search_path = snowflake_internal, pg_temp AS $$
    DECLARE
        reached timestamptz := id_time(id);
        block bigint := id >> sequence_bits() | low_bits(-1, worker_bits());
    BEGIN
        BEGIN
            LOCK block_lock IN SHARE UPDATE EXCLUSIVE MODE;
            PERFORM setval('open_block', -block) WHERE block >= latest_block();
            RAISE SQLSTATE 'SFUND';
        EXCEPTION WHEN SQLSTATE 'SFUND' THEN
        END;
        IF reached > clock_timestamp() + interval '1 s' THEN
            RAISE WARNING USING
                MESSAGE = concat('snowflake IDs will be refused in this database until ',
                                 reached - interval '1 s'),
                HINT = 'A rollback does not undo this. If it was not meant, call '
                    'snowflake_forget_floor().';
        END IF;
    END $$;

    -- It ends an SF001. If snowflake_advance has overwritten open_block, last_id still tells how
    -- far the IDs themselves have come.
    CREATE OR REPLACE FUNCTION snowflake_forget_floor() RETURNS void
    LANGUAGE plpgsql SET search_path = snowflake_internal, pg_temp AS $$
    DECLARE
        issued bigint;
    BEGIN
        LOCK block_lock IN SHARE UPDATE EXCLUSIVE MODE;
        SELECT CASE WHEN o.last_value > 0 THEN o.last_value ELSE l.last_value >> sequence_bits() END
        INTO issued FROM open_block o, last_id l;
        IF issued > clock_block() AND low_bits(issued, worker_bits()) = worker_id() THEN
            RAISE object_not_in_prerequisite_state USING
                MESSAGE = 'this worker id has issued snowflake IDs that are ahead of the clock',
                HINT = 'First set a worker id that was never used.';
        END IF;
        PERFORM setval('open_block', -clock_block())
        WHERE latest_block() >> worker_bits() > clock_tick() + 1000;
    END $$;

    PERFORM pg_catalog.set_config('search_path', 'snowflake_internal, pg_temp', true);
    PERFORM reset_privileges();
    IF is_new THEN
        FOR item IN SELECT unnest(functions) AS name LOOP
            EXECUTE concat('GRANT EXECUTE ON FUNCTION ', quote_ident(user_schema), '.', item.name,
                           ' TO PUBLIC');
        END LOOP;
    END IF;

    PERFORM set_config('search_path', callers_path, true);
END
$install$;

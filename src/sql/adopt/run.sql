-- snowflake_adopt and snowflake_adopt_all, and the carrying out of a plan.
--
-- requires: adopt/plan.sql

-- Raise an error if a plan has blockers.
CREATE FUNCTION snowflake_internal.adopt_refuse(subject text, plan snowflake_internal.adopt_row[]) RETURNS void
LANGUAGE plpgsql
SET search_path = pg_catalog, pg_temp
AS $$
DECLARE
    details text;
    hints text;
BEGIN
    SELECT string_agg(format('%s: %s', object, detail), E'\n'),
        string_agg(format('%s: %s', object, hint), E'\n')
    INTO details, hints
    FROM unnest(plan) WHERE kind = 'blocker';
    IF details IS NOT NULL THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('cannot adopt %s', subject), DETAIL = details, HINT = hints;
    END IF;
END
$$;

-- Run the steps of a plan, or its locks.
CREATE FUNCTION snowflake_internal.adopt_execute(
    plan snowflake_internal.adopt_row[], locking boolean, callers_settings jsonb)
RETURNS void
LANGUAGE plpgsql
-- ALTER TABLE, too, prints each index and CHECK and reads it again. On the caller's path, a
-- stranger's operator for bigint could be the better match; with few digits, a constant is rounded.
SET search_path = pg_catalog, pg_temp
SET datestyle = iso
SET extra_float_digits = 1
SET xmloption = content
SET standard_conforming_strings = on
SET array_nulls = on
SET check_function_bodies = off
SET default_tablespace = ''
AS $$
DECLARE
    total CONSTANT integer := (SELECT max(step) FROM unnest(plan));
    item record;
BEGIN
    FOR item IN SELECT * FROM unnest(plan) WHERE action = 'lock' OR NOT locking LOOP
        IF item.kind = 'warning' THEN
            RAISE WARNING USING MESSAGE = format('%s may need attention', item.object),
                DETAIL = item.detail, HINT = item.hint;
            CONTINUE;
        END IF;
        -- A lock is reported when it is waited for, and not when it is held already.
        IF locking OR item.action <> 'lock' THEN
            RAISE NOTICE 'step % of %: % %', item.step, total, item.action, item.object;
        END IF;
        CONTINUE WHEN item.action = 'total';
        -- These steps run the user's expressions, which must see the caller's own settings.
        IF item.action IN ('refresh', 'analyze') THEN
            PERFORM set_config(key, value, true) FROM jsonb_each_text(callers_settings);
        END IF;
        EXECUTE item.sql;
        SET LOCAL search_path = pg_catalog, pg_temp;
    END LOOP;
EXCEPTION WHEN syntax_error_or_access_rule_violation THEN
    RAISE object_not_in_prerequisite_state USING
        MESSAGE = format('cannot %s %s', item.action, item.object),
        DETAIL = format('The step failed, and nothing has changed: %s.', SQLERRM),
        HINT = 'If it does not work with bigint, drop it, and write it anew afterwards.';
END
$$;

-- Execute a plan unless it has blockers.
CREATE FUNCTION snowflake_internal.adopt_run(subject text, plan snowflake_internal.adopt_row[], locking boolean,
    callers_path text)
RETURNS snowflake_internal.adopt_row[]
LANGUAGE sql AS $$
    SELECT adopt_refuse(subject, plan);
    -- PL/pgSQL keeps its plan of an expression such as NEW.id, which would fail with the new type.
    SELECT adopt_discard_plans()
    WHERE NOT locking AND EXISTS (SELECT FROM unnest(plan) WHERE action = 'widen');
    SELECT adopt_execute(plan, locking, 
        jsonb_object_agg(name, current_setting(name)) || jsonb_build_object('search_path', callers_path))
    FROM unnest(ARRAY['datestyle', 'extra_float_digits', 'xmloption']) name;
    SELECT plan;
$$;

-- A value that changes whenever another transaction commits.
-- Being VOLATILE, it takes a new snapshot. The SET clause keeps it from being inlined.
CREATE FUNCTION snowflake_internal.adopt_snapshot() RETURNS text
LANGUAGE sql VOLATILE
SET search_path = snowflake_internal, pg_temp
AS $$
    SELECT pg_current_snapshot()::text;
$$;

-- Make a plan, and execute it unless dry_run.
-- A real run's first plan finds blockers before anyone is made to wait, and says what to lock. If
-- any transaction has ended before the locks are granted, a second plan takes in what it did.
CREATE FUNCTION snowflake_internal.adopt(request snowflake_internal.adopt_request, dry_run boolean,
    callers_path text)
RETURNS SETOF snowflake_internal.adopt_row
LANGUAGE sql AS $$
    WITH start (snapshot) AS MATERIALIZED (
        SELECT adopt_snapshot()
    ), planned AS MATERIALIZED (
        SELECT snapshot, adopt_plan(request) AS plan FROM start
    ), locked AS MATERIALIZED (
        SELECT snapshot, adopt_run(request.subject, plan, true, callers_path) AS plan
        FROM planned WHERE NOT dry_run
    ), done (plan) AS MATERIALIZED (
        SELECT plan FROM planned WHERE dry_run
        UNION ALL
        SELECT adopt_run(request.subject, locking => false, callers_path => callers_path, plan =>
            CASE snapshot WHEN adopt_snapshot() THEN plan
                ELSE adopt_plan(request) END)
        FROM locked
    )
    SELECT step.* FROM done, unnest(plan) step;
$$;

-- Planning takes weak locks, so two callers that both went on to strong ones would deadlock. An
-- advisory lock makes them take turns: one for a key's table, and one for the whole database.

CREATE FUNCTION snowflake_internal.adopt_one(
    tbl regclass, col name, also text[], dry_run boolean, path name[], callers_path text)
RETURNS SETOF snowflake_internal.adopt_row
LANGUAGE sql SET search_path = snowflake_internal, pg_temp SET standard_conforming_strings = on
AS $$
    SELECT adopt_find_column(tbl, col);
    SELECT pg_advisory_xact_lock_shared('pg_class'::regclass::integer, 0),
        pg_advisory_xact_lock('pg_class'::regclass::integer, tbl::integer)
    WHERE NOT dry_run;

    SELECT * FROM adopt((
        SELECT ROW(NULL, ARRAY[key], also, NULL, false, NULL, NULL, path,
                   'column ' || key, false)::adopt_request
        FROM pg_class t JOIN pg_namespace n ON n.oid = t.relnamespace,
            format('%I.%I.%I', n.nspname, t.relname, col) key
        WHERE t.oid = tbl), dry_run, callers_path);
$$;

CREATE FUNCTION snowflake_adopt(
    tbl regclass, col name, also text[] DEFAULT '{}', dry_run boolean DEFAULT false)
RETURNS SETOF snowflake_adopt_step
LANGUAGE sql VOLATILE STRICT PARALLEL UNSAFE AS $$
    SELECT * FROM snowflake_internal.adopt_one(tbl, col, also, dry_run,
        pg_catalog.current_schemas(true), pg_catalog.current_setting('search_path'));
$$;
COMMENT ON FUNCTION snowflake_adopt IS
    'move a key to Snowflake IDs, widening it and all that refers to it to bigint';

CREATE FUNCTION snowflake_internal.adopt_all(
    schemas name[], also text[], skip text[], widen_suspects boolean, dry_run boolean,
    layout snowflake_layout, tables text[], id_function name, path name[], callers_path text)
RETURNS SETOF snowflake_internal.adopt_row
LANGUAGE sql SET search_path = snowflake_internal, pg_temp SET standard_conforming_strings = on
AS $$
    SELECT adopt_check_arguments(schemas, widen_suspects, id_function, dry_run);
    SELECT pg_advisory_xact_lock('pg_class'::regclass::integer, 0) WHERE NOT dry_run;

    SELECT * FROM adopt(ROW(schemas, tables, also, skip, widen_suspects, layout,
        id_function, path, 'these keys', true), dry_run, callers_path);
$$;

CREATE FUNCTION snowflake_adopt_all(
    schemas name[] DEFAULT NULL, also text[] DEFAULT '{}', skip text[] DEFAULT '{}',
    widen_suspects boolean DEFAULT false, dry_run boolean DEFAULT false,
    layout snowflake_layout DEFAULT NULL, tables text[] DEFAULT NULL, id_function name DEFAULT NULL)
RETURNS SETOF snowflake_adopt_step
LANGUAGE sql VOLATILE PARALLEL UNSAFE AS $$
    SELECT * FROM snowflake_internal.adopt_all(
        schemas, also, skip, widen_suspects, dry_run, layout, tables, id_function,
        pg_catalog.current_schemas(true), pg_catalog.current_setting('search_path'));
$$;
COMMENT ON FUNCTION snowflake_adopt_all IS
    'move all the keys of a database to Snowflake IDs, rewriting each table once';

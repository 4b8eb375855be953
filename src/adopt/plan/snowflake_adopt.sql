-- The documented functions. They have no search path of their own, so that new_request sees the
-- caller's. Hence every name in these three bodies has its schema.

CREATE FUNCTION snowflake_adopt(
    tbl regclass, col name, also text[] DEFAULT '{}', dry_run boolean DEFAULT false,
    skip text[] DEFAULT '{}', accept text[] DEFAULT '{}')
RETURNS SETOF snowflake_adopt_step
LANGUAGE sql VOLATILE PARALLEL UNSAFE AS $$
    SELECT * FROM snowflake_internal.adopt_one(
        snowflake_internal.new_request(also => also, skip => skip, accept => accept),
        tbl, col, dry_run);
$$;
COMMENT ON FUNCTION snowflake_adopt IS
    'move a key to Snowflake IDs, widening it and all that refers to it to bigint';

CREATE FUNCTION snowflake_adopt_all(
    schemas name[] DEFAULT NULL, also text[] DEFAULT '{}', skip text[] DEFAULT '{}',
    widen_suspects boolean DEFAULT false, dry_run boolean DEFAULT false,
    layout snowflake_layout DEFAULT NULL, tables text[] DEFAULT NULL, id_function name DEFAULT NULL,
    accept text[] DEFAULT '{}', widen_only boolean DEFAULT false, widen_all boolean DEFAULT false)
RETURNS SETOF snowflake_adopt_step
LANGUAGE sql VOLATILE PARALLEL UNSAFE AS $$
    SELECT * FROM snowflake_internal.adopt_all(snowflake_internal.new_request(
        schemas, tables, also, skip, widen_suspects, layout, id_function, accept, widen_only,
        widen_all), dry_run);
$$;
COMMENT ON FUNCTION snowflake_adopt_all IS
    'move all the keys of a database to Snowflake IDs, rewriting each table once';

CREATE FUNCTION snowflake_internal.new_request(
    schemas name[] DEFAULT NULL, tables text[] DEFAULT NULL, also text[] DEFAULT NULL,
    skip text[] DEFAULT NULL, widen_suspects boolean DEFAULT false,
    layout snowflake_layout DEFAULT NULL, id_function name DEFAULT NULL, accept text[] DEFAULT NULL,
    widen_only boolean DEFAULT false, widen_all boolean DEFAULT false)
RETURNS snowflake_internal.request
LANGUAGE sql STABLE AS $$
    SELECT schemas, tables, also, skip, widen_suspects OR widen_all, layout, id_function,
        COALESCE(accept, '{}'), widen_only, widen_all,
        pg_catalog.current_schemas(true), pg_catalog.current_setting('search_path');
$$;

-- Planning takes weak locks, so two callers that both went on to strong ones would deadlock. An
-- advisory lock makes them take turns: one for a key's table, and one for the whole database.

CREATE FUNCTION snowflake_internal.adopt_one(
    request snowflake_internal.request, tbl regclass, col name, dry_run boolean)
RETURNS SETOF snowflake_adopt_step
LANGUAGE plpgsql SET search_path = snowflake_internal,
pg_temp SET standard_conforming_strings = on AS $$
BEGIN
    IF tbl IS NULL OR col IS NULL THEN
        RAISE null_value_not_allowed USING MESSAGE = 'tbl and col must not be null';
    END IF;
    PERFORM column_number(tbl, col);
    IF NOT dry_run THEN
        PERFORM pg_advisory_xact_lock_shared('pg_class'::regclass::integer, 0),
            pg_advisory_xact_lock('pg_class'::regclass::integer, tbl::integer);
    END IF;
    request.tables := ARRAY(
        SELECT format('%I.%I.%I', n.nspname, t.relname, col)
        FROM pg_class t JOIN pg_namespace n ON n.oid = t.relnamespace WHERE t.oid = tbl);
    RETURN QUERY SELECT * FROM adopt(request, dry_run, 'column ' || request.tables[1], false);
END
$$;

CREATE FUNCTION snowflake_internal.adopt_all(request snowflake_internal.request, dry_run boolean)
RETURNS SETOF snowflake_adopt_step
LANGUAGE sql SET search_path = snowflake_internal,
pg_temp SET standard_conforming_strings = on AS $$
    SELECT pg_advisory_xact_lock('pg_class'::regclass::integer, 0) WHERE NOT dry_run;
    SELECT * FROM adopt(request, dry_run, 'these keys', true);
$$;

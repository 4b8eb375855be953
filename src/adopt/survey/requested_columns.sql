-- The columns of a request: its keys, "also", perhaps suspects, and all that refer to them.
CREATE FUNCTION snowflake_internal.requested_columns(request snowflake_internal.request)
RETURNS snowflake_internal.id_column[]
LANGUAGE plpgsql STABLE AS $$
DECLARE
    keys column_ref[];
    others column_ref[];
    more column_ref[];
    cols id_column[];
BEGIN
    PERFORM validate_request(request);
    keys := requested_keys(request);
    others := named_columns(request, 'also', request.also);
    -- A suspect that is widened may put further columns under suspicion.
    LOOP
        cols := id_columns(keys, others, request);
        EXIT WHEN NOT request.widen_suspects OR cardinality(cols) = 0;
        more := ARRAY(
            SELECT ROW(rel, num)::column_ref FROM (
                SELECT rel, num FROM suspects(cols, ARRAY(SELECT trace_keys(cols))) WHERE can_widen
                EXCEPT SELECT rel, num FROM unnest(cols)
                EXCEPT SELECT rel, num FROM skipped_columns(request)) suspect);
        EXIT WHEN cardinality(more) = 0;
        others := others || more;
    END LOOP;
    IF request.widen_suspects AND request.widen_all THEN
        cols := id_columns(keys, others || integer_columns(request), request);
    END IF;
    RETURN cols;
END
$$;

-- The columns of type integer or integer[] in a request's schemas and tables, or else in all.
CREATE FUNCTION snowflake_internal.integer_columns(request snowflake_internal.request)
RETURNS snowflake_internal.column_ref[]
LANGUAGE sql STABLE AS $$
    SELECT ARRAY(
        SELECT c FROM small_columns() c
        JOIN pg_attribute a ON (a.attrelid, a.attnum) = (c.rel, c.num)
        JOIN pg_class t ON t.oid = c.rel
        JOIN pg_namespace n ON n.oid = t.relnamespace
        WHERE a.atttypid = ANY ('{int4,int4[]}'::regtype[])
            AND (c.rel, c.num) NOT IN (SELECT rel, num FROM skipped_columns(request))
            AND (request.schemas IS NULL AND request.tables IS NULL
                OR n.nspname = ANY (request.schemas) OR c.rel IN (
                    SELECT rel FROM unnest(named_columns(request, 'tables', request.tables)))));
$$;

CREATE FUNCTION snowflake_internal.validate_request(request snowflake_internal.request) RETURNS void
LANGUAGE plpgsql STABLE AS $$
DECLARE
    missing name;
BEGIN
    IF num_nulls(request.widen_suspects, request.widen_only, request.widen_all) > 0 THEN
        RAISE null_value_not_allowed USING
            MESSAGE = 'widen_suspects, widen_only and widen_all must not be null';
    END IF;
    IF lower(request.id_function) NOT IN ('snowflake_nextval', 'snowflake_id') THEN
        RAISE invalid_parameter_value USING
            MESSAGE = format('invalid value %L for "id_function"', request.id_function),
            HINT = 'Write snowflake_nextval or snowflake_id.';
    END IF;
    FOR missing IN SELECT unnest(request.schemas) EXCEPT SELECT nspname FROM pg_namespace LOOP
        RAISE invalid_schema_name USING MESSAGE = format('schema "%s" does not exist', missing),
            HINT = 'Give each name as the catalog has it, with its capitals and without quotes.';
    END LOOP;
END
$$;

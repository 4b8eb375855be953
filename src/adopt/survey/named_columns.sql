-- The tables and columns that the entries of "tables", "also" or "skip" name.
CREATE FUNCTION snowflake_internal.named_columns(
    request snowflake_internal.request, argument text, entries text[])
RETURNS snowflake_internal.column_ref[]
LANGUAGE sql STABLE AS $$
    SELECT ARRAY(
        SELECT named_column(entry, argument, request.schemas || request.path)
        FROM unnest(entries) entry);
$$;

-- The table or column that one entry of an argument names, given the schemas to look in.
CREATE FUNCTION snowflake_internal.named_column(entry text, argument text, path name[])
RETURNS snowflake_internal.column_ref
LANGUAGE plpgsql STABLE AS $$
DECLARE
    parts name[] := parse_ident(entry);
    needs_column CONSTANT boolean := argument = 'also';
    whole_table regclass;
    tbl regclass;
    col name;
BEGIN
    IF entry IS NULL OR cardinality(parts) > 3 OR cardinality(parts) = 1 AND needs_column THEN
        RAISE invalid_parameter_value USING
            MESSAGE = format('invalid column reference %L in "%s"', entry, argument),
            HINT = format('Write [schema.]table%s, with double quotes as in SQL.',
                          CASE WHEN needs_column THEN '.column' ELSE '[.column]' END);
    END IF;
    IF cardinality(parts) = 3 THEN
        path := parts[1:1];
        parts := parts[2:];
    ELSIF NOT needs_column THEN
        SELECT c.oid INTO whole_table FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
        WHERE n.nspname = parts[1] AND c.relname = parts[2];
    END IF;
    SELECT c.oid, parts[2] INTO tbl, col
    FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
    WHERE c.relname = parts[1] AND n.nspname = ANY (path)
    ORDER BY array_position(path, n.nspname)
    LIMIT 1;

    IF whole_table IS NOT NULL THEN
        IF EXISTS (SELECT FROM pg_attribute WHERE attrelid = tbl AND attname = col) THEN
            RAISE ambiguous_column USING
                MESSAGE = format('%L in "%s" is both a table and a column', entry, argument),
                HINT = 'Write schema.table.column.';
        END IF;
        tbl := whole_table;
        col := NULL;
    ELSIF tbl IS NULL THEN
        RAISE undefined_table USING
            MESSAGE = format('the table of %L in "%s" does not exist', entry, argument),
            HINT = 'Names are read as in SQL, so one with capitals needs double quotes.';
    END IF;
    RETURN ROW(tbl, column_number(tbl, col));
END
$$;

-- A column's number, or NULL for no name. It is an error if there is no such column or table.
CREATE FUNCTION snowflake_internal.column_number(tbl regclass, col name) RETURNS smallint
LANGUAGE plpgsql STABLE AS $$
DECLARE
    num smallint;
BEGIN
    IF NOT EXISTS (SELECT FROM pg_class WHERE oid = tbl AND relkind IN ('r', 'p')) THEN
        RAISE wrong_object_type USING MESSAGE = format('%s is not a table', tbl);
    END IF;
    SELECT attnum INTO num FROM pg_attribute
    WHERE attrelid = tbl AND attname = col AND attnum > 0 AND NOT attisdropped;
    IF NOT FOUND AND col IS NOT NULL THEN
        RAISE undefined_column USING
            MESSAGE = format('column "%s" of table %s does not exist', col, tbl);
    END IF;
    RETURN num;
END
$$;

-- The columns that "skip" covers.
CREATE FUNCTION snowflake_internal.skipped_columns(request snowflake_internal.request)
RETURNS TABLE (rel regclass, num smallint, label text)
LANGUAGE sql STABLE STRICT AS $$
    SELECT s.rel, a.attnum, format('column %s.%I', s.rel, a.attname)
    FROM unnest((SELECT named_columns(request, 'skip', request.skip))) s
    JOIN pg_attribute a ON a.attrelid = s.rel AND a.attnum = coalesce(s.num, a.attnum);
$$;

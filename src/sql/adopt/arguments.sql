-- Reading the arguments that name schemas, tables and columns.

-- A column's number, or NULL for no name, or an error.
CREATE FUNCTION snowflake_internal.adopt_find_column(tbl regclass, col name) RETURNS smallint
LANGUAGE plpgsql STABLE
SET search_path = pg_catalog, pg_temp
AS $$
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

-- Read the name of a table or column, given the schemas to look in.
CREATE FUNCTION snowflake_internal.adopt_parse_entry(
    entry text, argument text, path name[], OUT tbl regclass, OUT col name)
LANGUAGE plpgsql STABLE
SET search_path = pg_catalog, pg_temp
AS $$
DECLARE
    parts name[] := parse_ident(entry);
    needs_column CONSTANT boolean := argument = 'also';
    whole_table regclass;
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
END
$$;

-- The tables and columns that an argument names.
CREATE FUNCTION snowflake_internal.adopt_places(entries text[], argument text, path name[])
RETURNS SETOF snowflake_internal.adopt_place
LANGUAGE sql STABLE AS $$
    -- OFFSET makes sure that each entry is checked, whatever is done with the result.
    SELECT p.tbl, num
    FROM unnest(entries) entry, adopt_parse_entry(entry, argument, path) p,
        adopt_find_column(p.tbl, p.col) num
    OFFSET 0;
$$;

-- Raise an error for a bad argument of snowflake_adopt_all.
CREATE FUNCTION snowflake_internal.adopt_check_arguments(
    schemas name[], widen_suspects boolean, id_function name, dry_run boolean DEFAULT true)
RETURNS void
LANGUAGE plpgsql
SET search_path = pg_catalog, pg_temp
AS $$
DECLARE
    missing name;
BEGIN
    IF widen_suspects IS NULL OR dry_run IS NULL THEN
        RAISE null_value_not_allowed USING MESSAGE = 'widen_suspects and dry_run must not be null';
    END IF;
    IF lower(id_function) NOT IN ('snowflake_nextval', 'snowflake_id') THEN
        RAISE invalid_parameter_value USING
            MESSAGE = format('invalid value %L for "id_function"', id_function),
            HINT = 'Write snowflake_nextval or snowflake_id.';
    END IF;
    FOR missing IN SELECT unnest(schemas) EXCEPT SELECT nspname FROM pg_namespace LOOP
        RAISE invalid_schema_name USING MESSAGE = format('schema "%s" does not exist', missing),
            HINT = 'Give each name as the catalog has it, with its capitals and without quotes.';
    END LOOP;
END
$$;

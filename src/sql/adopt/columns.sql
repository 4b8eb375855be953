-- The columns that will hold the new IDs: the key, and all that refer to it.

CREATE FUNCTION _snowflake_adopt_find_column(tbl regclass, col name) RETURNS smallint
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
    IF NOT FOUND THEN
        RAISE undefined_column USING
            MESSAGE = format('column "%s" of table %s does not exist', col, tbl);
    END IF;
    RETURN num;
END
$$;
COMMENT ON FUNCTION _snowflake_adopt_find_column IS 'internal: a column''s number, or an error';

CREATE FUNCTION _snowflake_adopt_parse_column(
    entry text, schemas name[], OUT tbl regclass, OUT col name)
LANGUAGE plpgsql STABLE
SET search_path = pg_catalog, pg_temp
AS $$
DECLARE
    parts CONSTANT name[] := parse_ident(entry);
    last CONSTANT integer := cardinality(parts);
BEGIN
    IF entry IS NULL OR last NOT IN (2, 3) THEN
        RAISE invalid_parameter_value USING
            MESSAGE = format('invalid column reference %L in "also"', entry),
            HINT = 'Write table.column or schema.table.column, with double quotes as in SQL.';
    END IF;
    SELECT c.oid, parts[last] INTO tbl, col
    FROM pg_class c
    JOIN pg_namespace n ON n.oid = c.relnamespace
    WHERE c.relname = parts[last - 1]
        AND n.nspname = ANY (CASE last WHEN 3 THEN parts[1:1] ELSE schemas END)
    ORDER BY array_position(schemas, n.nspname)
    LIMIT 1;
    IF NOT FOUND THEN
        RAISE undefined_table USING
            MESSAGE = format('table "%s" does not exist', array_to_string(parts[:last - 1], '.'));
    END IF;
END
$$;
COMMENT ON FUNCTION _snowflake_adopt_parse_column IS
    'internal: read an entry of "also", given the schemas on the caller''s search path';

CREATE FUNCTION _snowflake_adopt_columns(tbl regclass, col name, also text[], schemas name[])
RETURNS SETOF _snowflake_adopt_column
LANGUAGE sql STABLE
BEGIN ATOMIC
    WITH RECURSIVE key_table (rel) AS (
        SELECT tbl::oid
        UNION
        SELECT i.inhrelid FROM key_table k JOIN pg_inherits i ON i.inhparent = k.rel
    ), reached (rel, num) AS (
        SELECT tbl::oid, _snowflake_adopt_find_column(tbl, col)
        UNION
        SELECT p.tbl::oid, _snowflake_adopt_find_column(p.tbl, p.col)
        FROM unnest(also) entry, _snowflake_adopt_parse_column(entry, schemas) p
        UNION
        SELECT next.rel, next.num
        FROM reached r, LATERAL (
            SELECT f.conrelid, f.conkey[array_position(f.confkey, r.num)]
            FROM pg_constraint f
            WHERE f.contype = 'f' AND f.confrelid = r.rel AND r.num = ANY (f.confkey)
            UNION ALL
            -- Parents too: a column has one type in the whole of an inheritance tree.
            SELECT relative.attrelid, relative.attnum
            FROM pg_attribute a
            JOIN pg_inherits i ON a.attrelid IN (i.inhparent, i.inhrelid)
            JOIN pg_attribute relative
                ON relative.attrelid IN (i.inhparent, i.inhrelid) AND relative.attname = a.attname
            WHERE a.attrelid = r.rel AND a.attnum = r.num
        ) next (rel, num)
    ), adopted AS (
        SELECT FROM pg_attrdef d
        WHERE d.adrelid = tbl AND d.adnum = _snowflake_adopt_find_column(tbl, col)
            AND starts_with(pg_get_expr(d.adbin, d.adrelid),
                            format('%s.snowflake_nextval(', _snowflake_adopt_schema()))
    )
    SELECT a.attrelid::regclass, a.attnum, a.attname,
        format('column %s.%I', a.attrelid::regclass, a.attname),
        a.atttypid::regtype,
        CASE
            WHEN a.atttypid::regtype = ANY ('{int2,int4}'::regtype[]) THEN 'int8'::regtype
            WHEN a.atttypid::regtype = ANY ('{int2[],int4[]}'::regtype[]) THEN 'int8[]'::regtype
        END,
        a.attinhcount > 0,
        k.rel IS NOT NULL,
        k.rel IS NOT NULL AND NOT EXISTS (SELECT FROM adopted)
    FROM reached r
    JOIN pg_attribute a ON a.attrelid = r.rel AND a.attnum = r.num
    LEFT JOIN key_table k ON k.rel = r.rel AND a.attname = col;
END;
COMMENT ON FUNCTION _snowflake_adopt_columns IS
    'internal: the key, the columns in "also", and all that refer to them';

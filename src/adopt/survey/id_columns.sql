-- The columns that will hold the new IDs: the keys, the others, and all that refer to either.
CREATE FUNCTION snowflake_internal.id_columns(
    keys snowflake_internal.column_ref[], others snowflake_internal.column_ref[],
    request snowflake_internal.request DEFAULT NULL)
RETURNS snowflake_internal.id_column[]
LANGUAGE sql STABLE AS $$
    SELECT ARRAY(
        SELECT ROW(c.rel, c.num, a.attname, format('column %s.%I', c.rel, a.attname), t.oid,
            CASE WHEN by_value OR element = ANY ('{int2,int4}'::regtype[]) THEN
                CASE element WHEN t.oid THEN 'int8'::regtype ELSE 'int8[]'::regtype END END,
            by_value, a.attinhcount > 0, a.attidentity,
            pg_get_expr(d.adbin, d.adrelid), old.uses_sequence IS TRUE,
            (old.uses_sequence OR old.id_function IS NOT NULL) IS TRUE,
            k.rel IS NOT NULL, k.is_root IS TRUE,
            k.is_new IS TRUE AND request.widen_only IS NOT TRUE, k.sql, k.keeps_layout IS TRUE,
            k.layout)::id_column
        FROM connected_columns(keys || others) c
        JOIN pg_attribute a ON (a.attrelid, a.attnum) = (c.rel, c.num)
        JOIN pg_type t ON t.oid = a.atttypid
        LEFT JOIN pg_attrdef d ON (d.adrelid, d.adnum) = (c.rel, c.num)
        LEFT JOIN key_defaults(keys, request.layout, request.id_function) k
            ON (k.rel, k.name) = (c.rel, a.attname)
        CROSS JOIN read_default(d.adbin) old
        CROSS JOIN coalesce(nullif(t.typelem, 0), t.oid) element
        CROSS JOIN LATERAL (
            SELECT element = ANY ('{numeric,float4,float8,text,varchar,bpchar}'::regtype[])
                AND (t.typelem = 0 OR t.typlen = -1)
        ) conversion (by_value)
        ORDER BY c.rel, c.num);
$$;

-- The given columns, and all that must have their type, through foreign keys or inheritance.
CREATE FUNCTION snowflake_internal.connected_columns(given snowflake_internal.column_ref[])
RETURNS SETOF snowflake_internal.column_ref
LANGUAGE sql STABLE AS $$
    WITH RECURSIVE reached (rel, num) AS (
        SELECT g.rel::oid, g.num FROM unnest(given) g
        UNION
        SELECT next.rel, next.num
        FROM reached r, LATERAL (
            -- pg_constraint has no index on the table that is referred to, but pg_depend has.
            SELECT f.conrelid, f.conkey[array_position(f.confkey, r.num)]
            FROM dependencies_on('pg_class'::regclass, r.rel) d
            JOIN pg_constraint f ON f.oid = d.id
            WHERE (d.class, d.ref_sub) = ('pg_constraint'::regclass, r.num)
                AND f.confrelid = r.rel AND r.num = ANY (f.confkey)
            UNION ALL
            -- Parents too: a column has one type in the whole of an inheritance tree.
            SELECT relative.attrelid, relative.attnum
            FROM (SELECT inhrelid FROM pg_inherits WHERE inhparent = r.rel
                  UNION ALL
                  SELECT inhparent FROM pg_inherits WHERE inhrelid = r.rel) kin (rel)
            JOIN pg_attribute a ON (a.attrelid, a.attnum) = (r.rel, r.num)
            JOIN pg_attribute relative
                ON (relative.attrelid, relative.attname) = (kin.rel, a.attname)
        ) next (rel, num)
    )
    SELECT rel::regclass, num FROM reached;
$$;

-- The default that each key is to have, in its own table and in that table's children. A key that
-- is adopted already keeps its function unless another is wanted, and always keeps a layout that it
-- names.
CREATE FUNCTION snowflake_internal.key_defaults(
    keys snowflake_internal.column_ref[], wanted_layout snowflake_layout, wanted_function name)
RETURNS TABLE (
    rel oid, name name, is_root boolean, is_new boolean, sql text, keeps_layout boolean,
    layout snowflake_layout)
LANGUAGE sql STABLE AS $$
    WITH RECURSIVE key (rel, name, is_root, is_new, sql, keeps_layout, layout) AS (
        SELECT a.attrelid, a.attname, true,
            old.is_cast IS TRUE OR (function, argument)
                IS DISTINCT FROM (old.id_function, old.layout_sql),
            format('%s.%s(%s)', (SELECT extension_schema()), function, argument),
            old.layout_sql IS NOT NULL,
            CASE WHEN old.layout_sql IS NOT NULL THEN old.layout::layout
                ELSE coalesce(wanted_layout, (SELECT database_layout())) END
        FROM unnest(keys) k
        JOIN pg_attribute a ON (a.attrelid, a.attnum) = (k.rel, k.num)
        LEFT JOIN pg_attrdef d ON (d.adrelid, d.adnum) = (k.rel, k.num)
        CROSS JOIN read_default(d.adbin) old
        CROSS JOIN coalesce(
            lower(wanted_function::text), old.id_function, 'snowflake_nextval') function
        CROSS JOIN coalesce(old.layout_sql, quote_literal(wanted_layout::text)) argument
        UNION ALL
        SELECT i.inhrelid, k.name, false, k.is_new, k.sql, k.keeps_layout, k.layout
        FROM key k JOIN pg_inherits i ON i.inhparent = k.rel
    )
    SELECT DISTINCT ON (k.rel, k.name) * FROM key k ORDER BY k.rel, k.name, k.is_root DESC;
$$;

CREATE FUNCTION snowflake_internal.extension_schema() RETURNS regnamespace
LANGUAGE sql STABLE AS $$
    SELECT extnamespace FROM pg_extension WHERE extname = 'snowflake';
$$;

-- The columns that will hold the new IDs: the keys, and all that refer to them.
--
-- requires: adopt/keys.sql

-- The given keys and columns, and all that refer to them.
CREATE FUNCTION snowflake_internal.adopt_columns(
    keys snowflake_internal.adopt_place[], also snowflake_internal.adopt_place[],
    layout snowflake_layout DEFAULT NULL, id_function name DEFAULT NULL)
RETURNS snowflake_internal.adopt_column[]
LANGUAGE sql STABLE AS $$
    WITH RECURSIVE key_column (rel, name, is_root, old_default, new_default) AS (
        -- A key that is adopted already keeps its function unless another is asked for. It always
        -- keeps a layout that it names.
        SELECT k.rel::oid, a.attname, true, expression,
            format('%s.%s(%s)', adopt_schema(),
                coalesce(lower(adopt_columns.id_function), old.id_function,
                         'snowflake_nextval'),
                coalesce(nullif(old.argument, ''), quote_literal(layout::text)))
        FROM unnest(keys) k
        JOIN pg_attribute a ON (a.attrelid, a.attnum) = (k.rel, k.num)
        LEFT JOIN pg_attrdef d ON (d.adrelid, d.adnum) = (k.rel, k.num)
        CROSS JOIN pg_get_expr(d.adbin, d.adrelid) expression
        CROSS JOIN adopt_read_default(expression) old
        UNION
        SELECT i.inhrelid, k.name, false, k.old_default, k.new_default
        FROM key_column k JOIN pg_inherits i ON i.inhparent = k.rel
    ), reached (rel, num) AS (
        SELECT p.rel::oid, p.num FROM unnest(keys || also) p
        UNION
        SELECT next.rel, next.num
        FROM reached r, LATERAL (
            -- pg_constraint has no index on the table that is referred to, but pg_depend has.
            SELECT f.conrelid, f.conkey[array_position(f.confkey, r.num)]
            FROM adopt_depends_on('pg_class'::regclass, r.rel) d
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
    ), key AS (
        SELECT DISTINCT ON (k.rel, k.name) * FROM key_column k
        ORDER BY k.rel, k.name, k.is_root DESC
    )
    SELECT ARRAY(
        SELECT ROW(a.attrelid, a.attnum, a.attname,
            format('column %s.%I', a.attrelid::regclass, a.attname),
            a.atttypid,
            CASE WHEN by_value OR element = ANY ('{int2,int4}'::regtype[]) THEN
                CASE element WHEN t.oid THEN 'int8'::regtype ELSE 'int8[]'::regtype END END,
            a.attinhcount > 0,
            k.rel IS NOT NULL,
            k.new_default IS DISTINCT FROM k.old_default,
            k.is_root IS TRUE,
            k.new_default,
            by_value)::adopt_column
        FROM reached r
        JOIN pg_attribute a ON (a.attrelid, a.attnum) = (r.rel, r.num)
        JOIN pg_type t ON t.oid = a.atttypid
        CROSS JOIN coalesce(nullif(t.typelem, 0), t.oid) element
        CROSS JOIN LATERAL (
            SELECT element = ANY ('{numeric,float4,float8,text,varchar,bpchar}'::regtype[])
                AND (t.typelem = 0 OR t.typlen = -1)
        ) conversion (by_value)
        LEFT JOIN key k ON (k.rel, k.name) = (a.attrelid, a.attname)
        ORDER BY a.attrelid, a.attnum);
$$;

-- The keys that are adopted already, and all that refer to them.
CREATE FUNCTION snowflake_internal.adopt_adopted() RETURNS snowflake_internal.adopt_column[]
LANGUAGE sql STABLE AS $$
    SELECT adopt_columns(ARRAY(
        SELECT ROW(k.rel, k.num)::adopt_place FROM adopt_keys() k WHERE k.adopted
    ), '{}');
$$;

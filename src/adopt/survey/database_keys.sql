-- The keys that a sequence numbers, and those that are adopted already.
CREATE FUNCTION snowflake_internal.database_keys()
RETURNS TABLE (rel regclass, num smallint, schema name, is_adopted boolean)
LANGUAGE sql STABLE AS $$
    WITH RECURSIVE numbered AS (
        SELECT *, count(*) OVER (PARTITION BY rel) = 1 AS is_alone FROM numbered_columns()
    ), reference (rel, num, key_rel, key_num) AS (
        SELECT f.conrelid, pair.num, f.confrelid, pair.key_num
        FROM pg_constraint f
        CROSS JOIN unnest(f.conkey, f.confkey) pair (num, key_num)
        WHERE f.contype = 'f'
    ), candidate AS (
        -- A sequence may also count something that is no key, such as invoices' numbers.
        SELECT c.* FROM numbered c
        WHERE c.is_adopted OR lower(c.name) = 'id'
            OR coalesce((
                SELECT c.num = ANY (k.conkey) FROM pg_constraint k
                WHERE k.conrelid = c.rel AND k.contype = 'p'), c.is_alone)
            OR (c.rel, c.num) IN (SELECT r.key_rel, r.key_num FROM reference r)
    ), heir (rel, name) AS (
        SELECT i.inhrelid, c.name FROM candidate c JOIN pg_inherits i ON i.inhparent = c.rel
        WHERE NOT c.is_adopted
        UNION
        SELECT i.inhrelid, h.name FROM heir h JOIN pg_inherits i ON i.inhparent = h.rel
    )
    -- A child table follows its parent, and a column that refers to a key takes that key's values.
    SELECT c.rel::regclass, c.num, c.schema, c.is_adopted
    FROM candidate c
    WHERE (c.rel, c.name) NOT IN (TABLE heir) AND (c.is_adopted OR (c.rel, c.num) NOT IN (
        SELECT r.rel, r.num FROM reference r
        WHERE (r.key_rel, r.key_num) IN (SELECT other.rel, other.num FROM candidate other)));
$$;

-- The numeric columns of the user's tables that a sequence or the generator fills. Clients count on
-- text staying text, so such a key is converted only if it is named.
CREATE FUNCTION snowflake_internal.numbered_columns()
RETURNS TABLE (rel oid, num smallint, name name, schema name, is_adopted boolean)
LANGUAGE sql STABLE AS $$
    SELECT t.oid, a.attnum, a.attname, n.nspname, source.id_function IS NOT NULL
    FROM pg_class t
    JOIN pg_namespace n ON n.oid = t.relnamespace
    JOIN pg_attribute a ON a.attrelid = t.oid AND (a.atthasdef OR a.attidentity <> '')
    JOIN pg_type y ON y.oid = a.atttypid AND y.typcategory = 'N'
    LEFT JOIN pg_attrdef d ON (d.adrelid, d.adnum) = (a.attrelid, a.attnum)
    CROSS JOIN read_default(d.adbin) source
    WHERE t.relkind IN ('r', 'p') AND NOT t.relispartition AND t.relpersistence <> 't'
        AND NOT is_extension_member(t.tableoid, t.oid)
        AND (a.attidentity <> '' OR source.is_nextval
            OR source.id_function IS NOT NULL AND y.oid = ANY ('{int2,int4,int8}'::regtype[]));
$$;

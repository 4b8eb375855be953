-- Finding the keys of a database.
--
-- requires: adopt/online/twins.sql

-- The function and argument of a default that issues IDs, or NULLs for any other.
CREATE FUNCTION snowflake_internal.adopt_read_default(
    expression text, OUT id_function text, OUT argument text)
LANGUAGE sql STABLE AS $body$
    SELECT call[1], call[2]
    FROM concat(adopt_schema(), '.') prefix,
        regexp_match(CASE WHEN starts_with(expression, prefix)
            THEN substr(expression, length(prefix) + 1) END,
            $$^(snowflake_nextval|snowflake_id)\((.*)\)\Z$$) call;
$body$;

-- The keys that a sequence numbers, and those that are adopted already.
CREATE FUNCTION snowflake_internal.adopt_keys()
RETURNS TABLE (rel regclass, num smallint, schema name, adopted boolean)
LANGUAGE sql STABLE AS $body$
    WITH RECURSIVE filled AS MATERIALIZED (
        SELECT t.oid AS rel, a.attnum AS num, a.attname AS name, n.nspname AS schema,
            a.atttypid = ANY ('{int2,int4,int8}'::regtype[])
                AND (adopt_read_default(expression)).id_function IS NOT NULL AS adopted,
            a.attidentity <> ''
                OR expression ~ $$^\(*nextval\(+'([^']|'')*'[\w:()]*\Z$$ AS numbered
        FROM pg_class t
        JOIN pg_namespace n ON n.oid = t.relnamespace
        JOIN pg_attribute a ON a.attrelid = t.oid
        LEFT JOIN pg_attrdef d ON (d.adrelid, d.adnum) = (a.attrelid, a.attnum)
        CROSS JOIN pg_get_expr(d.adbin, d.adrelid) expression
        WHERE t.relkind IN ('r', 'p') AND NOT t.relispartition AND t.relpersistence <> 't'
            AND (a.atthasdef OR a.attidentity <> '')
            -- Clients count on text staying text, so such a key is converted only if it is named.
            AND (SELECT typcategory FROM pg_type WHERE oid = a.atttypid) = 'N'
            AND NOT EXISTS (
                SELECT FROM pg_depend e
                WHERE (e.classid, e.objid, e.deptype) = (t.tableoid, t.oid, 'e'))
    ), numbered AS (
        SELECT f.*, count(*) OVER (PARTITION BY f.rel) = 1 AS alone
        FROM filled f WHERE f.numbered OR f.adopted
    ), link (rel, num, ref_rel, ref_num) AS MATERIALIZED (
        -- Between the swaps of an online run, a foreign key may refer to a key's twin.
        SELECT f.conrelid, pair.num, f.confrelid, coalesce(original.num, pair.ref_num)
        FROM pg_constraint f
        CROSS JOIN unnest(f.conkey, f.confkey) pair (num, ref_num)
        JOIN pg_attribute a ON (a.attrelid, a.attnum) = (f.confrelid, pair.ref_num)
        LEFT JOIN numbered original
            ON (original.rel, adopt_twin_column(original.name)) = (a.attrelid, a.attname)
        WHERE f.contype = 'f'
    ), candidate AS MATERIALIZED (
        -- A sequence may also count something that is no key, such as invoices' numbers.
        SELECT c.rel, c.num, c.name, c.schema, c.adopted
        FROM numbered c
        WHERE c.adopted OR lower(c.name) = 'id'
            OR coalesce((
                SELECT c.num = ANY (k.conkey) FROM pg_constraint k
                WHERE k.conrelid = c.rel AND k.contype = 'p'), c.alone)
            OR (c.rel, c.num) IN (SELECT l.ref_rel, l.ref_num FROM link l)
    ), heir (rel, name) AS (
        SELECT i.inhrelid, c.name FROM candidate c JOIN pg_inherits i ON i.inhparent = c.rel
        WHERE NOT c.adopted
        UNION
        SELECT i.inhrelid, h.name FROM heir h JOIN pg_inherits i ON i.inhparent = h.rel
    )
    -- A child table follows its parent, and a column that refers to a key takes that key's values.
    SELECT c.rel::regclass, c.num, c.schema, c.adopted
    FROM candidate c
    WHERE (c.rel, c.name) NOT IN (TABLE heir) AND (c.adopted OR (c.rel, c.num) NOT IN (
        SELECT l.rel, l.num FROM link l
        WHERE (l.ref_rel, l.ref_num) IN (SELECT other.rel, other.num FROM candidate other)));
$body$;

-- The one column of a table's primary key, or an error.
CREATE FUNCTION snowflake_internal.adopt_primary_key(tbl regclass) RETURNS smallint
LANGUAGE plpgsql STABLE
SET search_path = pg_catalog, pg_temp
AS $$
DECLARE
    nums CONSTANT smallint[] :=
        (SELECT conkey FROM pg_constraint WHERE conrelid = tbl AND contype = 'p');
BEGIN
    IF cardinality(nums) IS DISTINCT FROM 1 THEN
        RAISE invalid_column_reference USING MESSAGE = format('table %s has no key to adopt', tbl),
            DETAIL = 'No sequence numbers it, and it has no primary key of one column.',
            HINT = 'Name the key as table.column.';
    END IF;
    RETURN nums[1];
END
$$;

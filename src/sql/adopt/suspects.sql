-- Columns that seem, by their names, to hold the key.

CREATE FUNCTION _snowflake_adopt_suspects(cols _snowflake_adopt_column[])
RETURNS TABLE (rel regclass, num smallint, name name)
LANGUAGE sql
BEGIN ATOMIC
    WITH ending (word) AS (
        -- order_id, for orders.id and for orders.order_id alike.
        SELECT unnest(CASE WHEN lower(c.name) = 'id'
            THEN ARRAY[t.relname || '_id', regexp_replace(t.relname, 's$', '') || '_id']
            ELSE ARRAY[c.name::text] END)
        FROM unnest(cols) c JOIN pg_class t ON t.oid = c.rel
        WHERE c.is_root
    )
    SELECT DISTINCT t.oid::regclass, a.attnum, a.attname
    FROM ending e
    JOIN pg_attribute a ON right('_' || a.attname, length(e.word) + 1) = '_' || e.word
    JOIN pg_class t ON t.oid = a.attrelid
    WHERE t.relkind IN ('r', 'p') AND a.attinhcount = 0
        AND a.atttypid::regtype = ANY ('{int2,int4}'::regtype[])
        AND (a.attrelid, a.attnum) NOT IN (SELECT c.rel::oid, c.num FROM unnest(cols) c)
        AND NOT EXISTS (
            SELECT FROM pg_constraint f
            WHERE f.conrelid = t.oid AND f.contype = 'f' AND a.attnum = ANY (f.conkey))
        AND NOT EXISTS (
            SELECT FROM pg_depend d
            WHERE d.classid = t.tableoid AND d.objid = t.oid AND d.deptype = 'e');
END;
COMMENT ON FUNCTION _snowflake_adopt_suspects IS
    'internal: columns that look like references to the key, and are left out';

CREATE FUNCTION _snowflake_adopt_check_suspects(cols _snowflake_adopt_column[])
RETURNS SETOF _snowflake_adopt_finding
LANGUAGE sql
BEGIN ATOMIC
    SELECT 'warning', format('column %s.%I', s.rel, s.name),
        'Its name suggests that it holds the key, but it has no foreign key and is not widened.',
        format('If it does, add %L to "also".', format('%s.%I', s.rel, s.name))
    FROM _snowflake_adopt_suspects(cols) s;
END;
COMMENT ON FUNCTION _snowflake_adopt_check_suspects IS 'internal: a warning for each suspect';

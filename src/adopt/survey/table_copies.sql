-- Those of the candidates whose tables look like a copy of one with such a column.
CREATE FUNCTION snowflake_internal.table_copies(
    cols snowflake_internal.id_column[], candidates snowflake_internal.column_ref[])
RETURNS TABLE (rel regclass, num smallint, reason text)
LANGUAGE sql STABLE SET enable_nestloop = off AS $$
    WITH attribute AS (
        SELECT a.attrelid AS rel, a.attname AS name, count(*) OVER (PARTITION BY a.attname) AS uses
        FROM pg_attribute a JOIN pg_class t ON t.oid = a.attrelid
        WHERE t.relkind IN ('r', 'p') AND t.oid >= 16384 AND NOT t.relispartition
            AND a.attnum > 0 AND NOT a.attisdropped
    ), shape AS (
        -- The rarest name comes first. A copy has that too, so few tables need be compared.
        SELECT a.rel, array_agg(a.name ORDER BY a.uses, a.name) AS names FROM attribute a GROUP BY 1
    ), original AS (
        SELECT s.names, c.name, min(c.rel::oid)::regclass AS rel
        FROM unnest(cols) c JOIN shape s ON s.rel = c.rel
        WHERE cardinality(s.names) > 1
        GROUP BY 1, 2
    ), candidate AS (
        SELECT p.rel, p.num, a.attname AS name, a.atthasdef, s.names, unnest(s.names) AS neighbour
        FROM unnest(candidates) p
        JOIN pg_attribute a ON (a.attrelid, a.attnum) = (p.rel, p.num)
        JOIN shape s ON s.rel = p.rel
        WHERE a.attname IN (SELECT o.name FROM original o)
    )
    SELECT c.rel, c.num,
        format('Its table has all the columns of %s, as a copy would.', min(o.rel::text))
    FROM candidate c JOIN original o ON (o.name, o.names[1]) = (c.name, c.neighbour)
    -- Small tables of codes look alike, and each has a key of its own.
    WHERE o.names <@ c.names AND (c.atthasdef OR cardinality(o.names) > 3 OR NOT EXISTS (
        SELECT FROM pg_constraint k
        WHERE (k.conrelid, k.conkey) = (c.rel, ARRAY[c.num]) AND k.contype IN ('p', 'u')))
    GROUP BY c.rel, c.num;
$$;

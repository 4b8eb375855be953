-- Partitions that are about to run out.
CREATE FUNCTION snowflake_internal.partition_shortage_findings(cols snowflake_internal.id_column[])
RETURNS SETOF snowflake_internal.finding
LANGUAGE sql STABLE SET enable_nestloop = off AS $$
    WITH ranged AS (
        -- A column that refers to a key has that key's layout, known if all keys share one.
        SELECT c.rel, c.name, p.partdefid <> 0 AS has_default, own.layout,
            min_id(now(), own.layout) AS now_id
        FROM unnest(cols) c
        JOIN pg_partitioned_table p ON (p.partrelid, p.partattrs[0]) = (c.rel, c.num)
        CROSS JOIN LATERAL (SELECT CASE WHEN c.is_key THEN c.layout ELSE (
            SELECT min(k.layout::text)::layout FROM unnest(cols) k
            HAVING count(DISTINCT k.layout::text) = 1) END) own (layout)
        WHERE p.partstrat = 'r' AND p.partnatts = 1 AND c.type = 'int8'::regtype
            AND own.layout IS NOT NULL
    ), part AS (
        SELECT r.rel, e.partition, e.from_id, e.to_id,
            bool_or(r.now_id >= e.from_id AND r.now_id < e.to_id) OVER tbl AS has_present,
            lead(e.from_id) OVER (tbl ORDER BY e.from_id) IS DISTINCT FROM e.to_id AS ends_run
        FROM ranged r, partitions_existing(r.rel) e
        WHERE e.to_id > r.now_id
        WINDOW tbl AS (PARTITION BY r.rel)
    ), last AS (
        SELECT DISTINCT ON (p.rel) p.rel, p.from_id, p.to_id
        FROM part p WHERE p.has_present AND p.ends_run ORDER BY p.rel, p.from_id
    ), slice AS (
        -- A partition that is divided again answers only for its own range.
        SELECT e.partition, e.from_id, e.to_id
        FROM ranged r, partitions_existing(r.rel) e
    )
    SELECT 'partitions_run_out', CASE WHEN l.rel IS NULL THEN 'blocker' ELSE 'warning' END,
        format('table %s', r.rel),
        CASE WHEN l.rel IS NULL THEN format('It has no partition for a new ID in %I.', r.name)
            ELSE format('Its partitions for new IDs in %I run out at %s.', r.name,
                        date_trunc('second', id_time(l.to_id::bigint, r.layout))) END,
        format('Add more, as with: SELECT %s.snowflake_maintain_partitions(%L, ''1 month'');',
               extension_schema(), r.rel)
    FROM ranged r
    LEFT JOIN last l ON l.rel = r.rel
    LEFT JOIN slice own ON own.partition = r.rel::text
    WHERE NOT r.has_default
        AND (own.partition IS NULL OR r.now_id >= own.from_id
            AND coalesce(l.to_id, r.now_id) < own.to_id)
        AND (l.rel IS NULL OR l.to_id - r.now_id < 2 * (l.to_id - l.from_id)
            AND l.to_id < min_id(now() + interval '28 days', r.layout));
$$;

-- Partitioned tables that have no place for new IDs.
CREATE FUNCTION snowflake_internal.partition_findings(
    cols snowflake_internal.id_column[], new_id bigint)
RETURNS SETOF snowflake_internal.finding
LANGUAGE sql
SET enable_partition_pruning = on
SET constraint_exclusion = off
AS $$
    WITH partition_key (root, name, is_plain) AS (
        SELECT pg_partition_root(c.rel), c.name, bool_and(c.num = ANY (p.partattrs))
        FROM unnest(cols) c
        JOIN pg_depend d ON (d.classid, d.objid, d.objsubid) = ('pg_class'::regclass, c.rel, c.num)
        JOIN pg_partitioned_table p ON p.partrelid = c.rel
        WHERE d.deptype = 'i' AND c.type = 'int8'::regtype AND p.partstrat <> 'h'
        GROUP BY 1, 2
    ), pruned AS (
        -- The planner leaves out each partition that cannot hold the ID.
        SELECT k.root, k.name, k.is_plain AND t.answer IS NOT NULL AS is_known,
            t.answer::jsonb #>> '{0,Plan,One-Time Filter}' = 'false' AS none_left
        FROM partition_key k, trial(format(
            'EXPLAIN (FORMAT JSON) SELECT FROM %s WHERE %I = %s', k.root, k.name, new_id),
            role => owner_of(k.root)) t
    )
    SELECT 'no_partition', CASE WHEN p.none_left THEN 'blocker' ELSE 'warning' END,
        format('table %s', p.root),
        format('%s partition for a new ID in %I, such as %s.',
               CASE WHEN p.none_left THEN 'It has no' ELSE 'It may have no' END, p.name, new_id),
        'Add one. snowflake_min_id gives the bounds for a span of time.'
    FROM pruned p WHERE p.none_left OR NOT p.is_known;
$$;

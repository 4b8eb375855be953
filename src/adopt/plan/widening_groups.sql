-- The groups of tables to widen, in order, for when one transaction cannot take them all.
--
-- A referring table comes before the table that it refers to, so that each foreign key is dealt
-- with while few tables are locked. Tables go together if they refer to each other in a cycle, or
-- share a view or the like, which might not work with one of them wide and the other narrow. The
-- callers give no key its new default until every column can hold a new ID.
CREATE FUNCTION snowflake_internal.widening_groups(cols snowflake_internal.id_column[])
RETURNS TABLE (place bigint, tables regclass[])
LANGUAGE sql STABLE AS $$
    WITH RECURSIVE tbl (root, own_cols, by_value) AS (
        SELECT partition_root(c.rel), array_agg(c), bool_or(c.by_value)
        FROM unnest(cols) c WHERE c.wide_type IS NOT NULL GROUP BY 1
    ), dep AS (
        SELECT DISTINCT t.root, t.by_value OR i.indisexclusion AS needs_one_type, d.class, d.id,
            partition_root(k.conrelid) AS referrer
        FROM tbl t
        JOIN dependency_edges(t.own_cols) d ON d.used_id <> 0
        LEFT JOIN pg_constraint k ON (k.tableoid, k.oid, k.contype) = (d.class, d.id, 'f')
        LEFT JOIN pg_index i ON i.indexrelid = k.conindid
    ), edge (earlier, later) AS MATERIALIZED (
        SELECT a.root, b.root FROM dep a JOIN dep b USING (class, id)
        -- Text and bigint cannot be compared, nor can integer and bigint in a key WITHOUT OVERLAPS.
        -- So both ends of such a foreign key change at once.
        WHERE a.root <> b.root AND (a.referrer IS NULL OR a.referrer = a.root OR a.needs_one_type)
        UNION
        SELECT partition_root(a), partition_root(b)
        FROM pg_inherits i,
            LATERAL (VALUES (i.inhrelid, i.inhparent), (i.inhparent, i.inhrelid)) v (a, b)
        WHERE i.inhparent IN (SELECT t.root FROM tbl t) AND i.inhrelid IN (SELECT t.root FROM tbl t)
    ), path (earlier, later) AS (
        SELECT t.root, t.root FROM tbl t
        UNION
        SELECT p.earlier, e.later FROM path p JOIN edge e ON e.earlier = p.later
    ), ranked (root, rank, cycle) AS (
        SELECT p.later, count(*), min(back.later::oid)
        FROM path p LEFT JOIN path back ON (back.earlier, back.later) = (p.later, p.earlier)
        GROUP BY p.later
    )
    SELECT row_number() OVER (ORDER BY r.rank, r.cycle), array_agg(r.root ORDER BY r.root)
    FROM ranked r GROUP BY r.rank, r.cycle;
$$;

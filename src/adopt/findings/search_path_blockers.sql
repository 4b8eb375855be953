-- Indexes and CHECKs that fail without the caller's search path, as in a restore.
CREATE FUNCTION snowflake_internal.search_path_blockers(
    cols snowflake_internal.id_column[], deps snowflake_internal.dependent[])
RETURNS SETOF snowflake_internal.finding
LANGUAGE sql AS $$
    WITH computed (class, id, rel, list) AS (
        -- A rewrite builds all of a table's indexes, but tests only the CHECKs on the column.
        SELECT 'pg_class'::regclass, i.indexrelid, c.rel,
            concat_ws(', ', pg_get_expr(i.indexprs, c.rel), pg_get_expr(i.indpred, c.rel))
        FROM unnest(cols) c JOIN pg_index i ON i.indrelid = c.rel
        WHERE c.wide_type IS NOT NULL
        UNION
        SELECT d.class, d.id, d.host, d.expressions
        FROM unnest(deps) d WHERE d.kind = 'table constraint'
    ), calling AS MATERIALIZED (
        SELECT o.type || ' ' || o.identity AS label, c.rel, c.list, string_agg(
            format('ALTER FUNCTION %s SET search_path FROM CURRENT;', d.refobjid::regprocedure),
            ' ') AS cure
        FROM computed c
        JOIN pg_depend d
            ON (d.classid, d.objid, d.refclassid) = (c.class, c.id, 'pg_proc'::regclass)
        CROSS JOIN pg_identify_object(c.class, c.id, 0) o
        GROUP BY 1, 2, 3
    )
    SELECT 'needs_search_path', 'blocker', c.label,
        format('It calls a function that counts on the search path: %s.', t.error_message),
        'Qualify the names in the function, or give it a path of its own: ' || c.cure
    FROM calling c,
        trial(format('SELECT ROW(%s) FROM %s LIMIT 1', c.list, c.rel), role => owner_of(c.rel)) t
    WHERE t.error_code IN ('42883', '42P01', '42704');
$$;

-- CHECK constraints that new IDs would fail.
CREATE FUNCTION snowflake_internal.check_constraint_findings(
    cols snowflake_internal.id_column[], new_id bigint)
RETURNS SETOF snowflake_internal.finding
LANGUAGE sql AS $body$
    WITH tried AS (
        SELECT format('table constraint %I on %s', k.conname, c.rel) AS label, c.rel, c.name,
            k.conname, cardinality(k.conkey) = 1 AS alone,
            c.inherited AND NOT c.is_root AS on_child, expression, verdict.of_small, verdict.of_new
        FROM columns_by_table(cols) own
        CROSS JOIN LATERAL (SELECT (own.col).*) c
        JOIN pg_constraint k ON k.conrelid = c.rel AND k.contype = 'c' AND c.num = ANY (k.conkey)
        CROSS JOIN pg_get_expr(k.conbin, k.conrelid) expression
        CROSS JOIN LATERAL (
            SELECT min(outcome) FILTER (WHERE id = 1), min(outcome) FILTER (WHERE id > 1)
            FROM unnest(ARRAY[1, new_id, new_id + 1]) id,
                trial(format('SELECT (%s)::text FROM (%s) stand_in',
                    expression, stand_in_query(c.rel, own.siblings, c.num, id)),
                    role => owner_of(c.rel)) t,
                coalesce(t.answer, CASE WHEN t.error_code LIKE '22%' THEN 'false' END) outcome
        ) verdict (of_small, of_new)
        WHERE (k.coninhcount = 0 OR c.is_root) AND coalesce(c.wide_type, c.type) = 'int8'::regtype
            AND pg_get_constraintdef(k.oid) !~ ' NOT ENFORCED$'
    ), judged AS (
        -- The other columns are NULL in the trial. If a small ID fails too, they may be the cause.
        SELECT t.label, t.rel, t.name, t.conname, t.expression, t.on_child, t.of_new,
            t.of_new = 'false' AND (t.alone OR t.of_small IS DISTINCT FROM 'false') AS fails
        FROM tried t
    )
    -- A child table may be meant for old rows only.
    SELECT 'fails_check', CASE WHEN j.fails AND NOT j.on_child THEN 'blocker' ELSE 'warning' END,
        j.label,
        format('A new ID in %I, such as %s, %s fail CHECK %s.',
               j.name, new_id, CASE WHEN j.fails THEN 'would' ELSE 'may' END, j.expression),
        format('Loosen it, or drop it: ALTER TABLE %s DROP CONSTRAINT %I;', j.rel, j.conname)
    FROM judged j
    WHERE j.fails OR (j.of_new IS DISTINCT FROM 'true' AND j.expression ~ $$\m\d\d|\w\($$);
$body$;

-- Each column with those of its table, so that a trial need not search them all.
CREATE FUNCTION snowflake_internal.columns_by_table(cols snowflake_internal.id_column[])
RETURNS TABLE (col snowflake_internal.id_column, siblings snowflake_internal.id_column[])
LANGUAGE sql STABLE AS $$
    SELECT c, array_agg(c) OVER (PARTITION BY c.rel) FROM unnest(cols) c;
$$;

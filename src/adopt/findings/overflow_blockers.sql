-- Indexes and generated columns that new IDs would overflow.
CREATE FUNCTION snowflake_internal.overflow_blockers(
    cols snowflake_internal.id_column[], new_id bigint)
RETURNS SETOF snowflake_internal.finding
LANGUAGE sql AS $$
    SELECT 'overflow', 'blocker', e.label,
        format('It cannot be computed for a new ID in %I, such as %s: %s.',
               c.name, new_id, t.error_message),
        'Drop it, and write it anew with a wider type, such as numeric.'
    FROM columns_by_table(cols) own, LATERAL (SELECT (own.col).*) c, LATERAL (
        SELECT format('index %s', i.indexrelid::regclass), pg_get_expr(i.indexprs, c.rel)
        FROM pg_index i WHERE i.indrelid = c.rel AND i.indexprs IS NOT NULL AND i.indpred IS NULL
        UNION ALL
        SELECT format('table column %s.%I', c.rel, a.attname),
            format('(%s)::%s', pg_get_expr(d.adbin, c.rel), format_type(a.atttypid, a.atttypmod))
        FROM pg_attrdef d JOIN pg_attribute a ON a.attrelid = d.adrelid AND a.attnum = d.adnum
        WHERE d.adrelid = c.rel AND a.attgenerated <> '' AND c.wide_type IS NULL
    ) e (label, list), trial(format('SELECT ROW(%s) FROM (%s) stand_in',
        e.list, stand_in_query(c.rel, own.siblings, c.num, new_id)), role => owner_of(c.rel)) t
    WHERE NOT c.inherited AND t.error_code = '22003';
$$;

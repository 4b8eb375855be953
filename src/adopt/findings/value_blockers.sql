-- Values that would be lost or changed in bigint.
CREATE FUNCTION snowflake_internal.value_blockers(cols snowflake_internal.id_column[])
RETURNS SETOF snowflake_internal.finding
LANGUAGE sql
SET extra_float_digits = 1
AS $$
    SELECT 'misfit_value', 'blocker', c.label,
        coalesce('Its values could not be read: ' || t.error_message || '.',
            format('It holds %L, which is not exactly a bigint.',
                   left(t.answer, 60) || CASE WHEN length(t.answer) > 60 THEN '...' ELSE '' END)),
        CASE WHEN t.answer IS NULL THEN 'Call as a role that can read every row.'
            ELSE 'Correct or remove such values, in the rows and in the default. Text must be a '
                 'whole number with no spaces or leading zeros. A large float has lost digits.' END
    FROM unnest(cols) c, trial(
        CASE WHEN c.by_value AND NOT c.inherited THEN misfit_query(c) END,
        role => owner_of(c.rel)) t
    WHERE coalesce(t.answer, t.error_message) IS NOT NULL;
$$;

-- A query for one value of a column that bigint cannot hold as it is. Each value must come back the
-- same from bigint, so that no two become one.
CREATE FUNCTION snowflake_internal.misfit_query(c snowflake_internal.id_column) RETURNS text
LANGUAGE sql STABLE AS $body$
    SELECT format('SELECT v::text FROM (SELECT %s FROM %s %s) held (v) WHERE NOT (%s) LIMIT 1',
        format(each_value, quote_ident(c.name)), c.rel,
        -- ALTER TABLE converts the default, too. A key's is replaced, and a drawn number fits.
        CASE WHEN c.old_default IS NOT NULL AND NOT c.is_key AND NOT c.draws_number
            THEN 'UNION ALL SELECT ' || format(each_value, format('(%s)::%s', c.old_default,
                format_type(c.type, -1))) END,
        CASE coalesce(nullif(t.typelem, 0), t.oid)::regtype
            WHEN 'numeric'::regtype THEN format('v = trunc(v) AND v %s', in_range)
            -- Above these bounds a float has lost digits already.
            WHEN 'float8'::regtype THEN 'v = trunc(v) AND abs(v) <= 2 ^ 53'
            WHEN 'float4'::regtype THEN 'v = trunc(v) AND abs(v) <= 2 ^ 24'
            ELSE format($$CASE WHEN v::text COLLATE "C" ~ '^(0|-?[1-9][0-9]{0,18})$' $$
                        || 'THEN v::text::numeric %s ELSE v IS NULL END', in_range)
        END)
    FROM pg_type t, LATERAL (VALUES (
        CASE t.typelem WHEN 0 THEN '%s' ELSE 'unnest(%s)' END,
        'BETWEEN -9223372036854775808 AND 9223372036854775807')) piece (each_value, in_range)
    WHERE t.oid = c.type;
$body$;

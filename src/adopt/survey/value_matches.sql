-- Those of the candidates whose values are nearly all keys of one table, and reach at least half as
-- high as its keys. Ten values or fewer prove nothing.
CREATE FUNCTION snowflake_internal.value_matches(
    cols snowflake_internal.id_column[], candidates snowflake_internal.column_ref[])
RETURNS TABLE (rel regclass, num smallint, reason text)
LANGUAGE sql STABLE AS $$
    WITH sample AS MATERIALIZED (
        SELECT * FROM value_samples(candidates) s WHERE cardinality(s.numbers) > 10
    ), key AS MATERIALIZED (
        SELECT row_number() OVER (ORDER BY highest.answer::bigint, c.label) AS place, c.rel, c.name,
            highest.answer::bigint AS highest
        FROM unnest(cols) c, trial(CASE
            WHEN c.is_root AND c.type = ANY ('{int2,int4,int8}'::regtype[]) AND EXISTS (
                SELECT FROM pg_index i
                WHERE (i.indrelid, i.indkey[0]) = (c.rel, c.num) AND i.indpred IS NULL)
            THEN format('SELECT max(%1$I) FROM %2$s WHERE %1$I <= 2147483647', c.name, c.rel)
        END, role => owner_of(c.rel)) highest
        WHERE EXISTS (TABLE sample) AND highest.answer IS NOT NULL
    ), pair AS MATERIALIZED (
        -- To try every key for every column would take quadratic time, so each tries the nearest.
        SELECT s.*, generate_series(-2, 2) + width_bucket(
            s.highest, ARRAY(SELECT k.highest FROM key k ORDER BY k.place)) AS place
        FROM sample s
    )
    SELECT DISTINCT ON (p.rel, p.num) p.rel, p.num,
        format('Its values suggest that it holds %s.%I: %s of %s that were sampled are such keys.',
               k.rel, k.name, hits.answer, cardinality(p.numbers))
    FROM pair p JOIN key k USING (place), trial(CASE WHEN k.highest <= 2 * p.highest THEN format(
        'SELECT count(DISTINCT %1$I) FROM %2$s WHERE %1$I = ANY (%3$L::bigint[])',
        k.name, k.rel, p.numbers) END, role => owner_of(k.rel)) hits
    WHERE hits.answer::integer >= 0.8 * cardinality(p.numbers)
    ORDER BY p.rel, p.num, hits.answer::integer DESC, abs(k.highest - p.highest), k.place;
$$;

-- Some positive values of each integer column. Where its statistics are missing or stale, they come
-- from about 32 of the table's pages.
CREATE FUNCTION snowflake_internal.value_samples(candidates snowflake_internal.column_ref[])
RETURNS TABLE (rel regclass, num smallint, numbers bigint[], highest bigint)
LANGUAGE sql STABLE AS $body$
    WITH known AS MATERIALIZED (
        SELECT DISTINCT ON (schemaname, tablename, attname) * FROM pg_stats
        ORDER BY schemaname, tablename, attname, inherited DESC
    ), sampled (rel, num, numbers) AS MATERIALIZED (
        SELECT c.rel, c.num, CASE
            WHEN s.attname IS NOT NULL AND pg_stat_get_mod_since_analyze(t.oid) < t.reltuples
                THEN s.most_common_vals::text::bigint[] || s.histogram_bounds::text::bigint[]
            WHEN t.relkind = 'p' OR pg_relation_size(t.oid) > 0 THEN (trial(format(
                'SELECT array_agg(DISTINCT %I::bigint) FROM %s TABLESAMPLE SYSTEM (%s) '
                'REPEATABLE (0)', a.attname, c.rel,
                (SELECT least(100, 100.0 * 32 * 8192 / (1 + sum(pg_relation_size(part))))
                 FROM with_children(ARRAY[t.oid]) part)
            ), role => owner_of(c.rel))).answer::bigint[]
            END
        FROM unnest(candidates) c
        JOIN pg_class t ON t.oid = c.rel
        JOIN pg_namespace n ON n.oid = t.relnamespace
        JOIN pg_attribute a ON (a.attrelid, a.attnum) = (c.rel, c.num)
        JOIN pg_type y ON y.oid = a.atttypid
        LEFT JOIN known s
            ON (s.schemaname, s.tablename, s.attname) = (n.nspname, t.relname, a.attname)
        WHERE coalesce(nullif(y.typbasetype, 0), y.oid)::regtype = ANY ('{int2,int4}'::regtype[])
    )
    -- Any hundred of them will do, if they are spread over the range.
    SELECT s.rel, s.num, (array_agg(n ORDER BY hashint8(n)))[:100], max(n)
    FROM sampled s, LATERAL (SELECT DISTINCT unnest(s.numbers)) value (n)
    WHERE n > 0 GROUP BY s.rel, s.num;
$body$;

-- Keys whose old values look like Snowflake IDs of another layout.

-- A sentence on the layout that a column's IDs seem to have, if it is another.
-- Any large number is a valid ID in most layouts. So the highest ID is read in each, and its time
-- is compared with the row's timestamps and with the present. Without a match, all that remains is
-- a list of guesses: the layouts that date it between Twitter's first ID and now.
CREATE FUNCTION snowflake_internal.adopt_other_layout(
    rel regclass, col name, layout snowflake_layout, proof_only boolean)
RETURNS text
LANGUAGE sql AS $$
    WITH newest (id, seconds) AS MATERIALIZED (
        SELECT numbers[1]::bigint, numbers[2:] || extract(epoch FROM now())
        FROM adopt_try(format(
                'SELECT ARRAY[%1$I::numeric%3$s] FROM %2$s WHERE %1$I::bigint > %4$s '
                'ORDER BY %1$I::bigint DESC LIMIT 1',
                col, rel,
                (SELECT string_agg(format(', extract(epoch FROM %I)', a.attname), '')
                 FROM pg_attribute a
                 WHERE a.attrelid = rel
                     AND a.atttypid = ANY ('{timestamp,timestamptz}'::regtype[])),
                1::bigint << 40)) t, -- more than a sequence ever counts
            CAST(t.answer AS numeric[]) numbers
        WHERE t.answer IS NOT NULL
    ), candidate (place, name, own, layout) AS (
        SELECT 0, NULL, true,
            coalesce(adopt_other_layout.layout,
                     current_setting('snowflake.layout')::layout)
        UNION ALL
        SELECT place, name, false, name::layout
        FROM unnest(preset_names()) WITH ORDINALITY preset (name, place)
    ), reading AS MATERIALIZED (
        SELECT c.place, c.name, c.own, n.id, ts,
            to_char(ts AT TIME ZONE 'UTC', 'YYYY-MM-DD') AS day,
            EXISTS (SELECT FROM unnest(n.seconds) second
                    WHERE abs(second - extract(epoch FROM ts)) < 86400) AS agrees
        FROM newest n, candidate c, highest_id(c.layout) room (max_id),
            id_time(CASE WHEN n.id <= room.max_id THEN n.id END, c.layout) ts
    )
    SELECT format('It holds %s, which looks like an ID of another layout: %s.', r.id, string_agg(
        format('%s would have made it on %s', r.name, r.day), ', ' ORDER BY r.place))
    FROM reading r
    WHERE NOT r.own AND NOT EXISTS (SELECT FROM reading own WHERE own.own AND own.agrees)
        AND CASE WHEN proof_only OR EXISTS (SELECT FROM reading other WHERE other.agrees)
            THEN r.agrees
            ELSE r.name <> 'default' AND r.ts BETWEEN '2010-11-04 UTC' AND now() END
    GROUP BY r.id;
$$;

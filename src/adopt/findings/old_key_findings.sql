-- Keys whose highest value is above the new IDs, or looks like an ID of another layout.
CREATE FUNCTION snowflake_internal.old_key_findings(
    keys snowflake_internal.id_column[], wanted_layout snowflake_layout, new_id bigint)
RETURNS SETOF snowflake_internal.finding
LANGUAGE sql AS $$
    WITH highest AS (
        SELECT c.rel, c.name, c.label, c.layout, t.answer::bigint AS id, t.error_code,
            t.error_message
        FROM unnest(keys) c, trial(CASE
            -- A key that keeps a layout of its own is not to be measured by this one.
            WHEN c.is_root AND NOT c.keeps_layout AND (c.type = 'int8'::regtype
                OR c.wide_type = 'int8'::regtype AND (c.by_value OR new_id < 2 ^ 31))
            THEN format('SELECT pg_catalog.max(%I::bigint) FROM %s', c.name, c.rel) END,
            -- To plan any query of a table, the server expands the SQL functions in its indexes,
            -- and those may count on the usual search path.
            (SELECT reset_val FROM pg_settings WHERE name = 'search_path'), owner_of(c.rel)) t
    )
    SELECT 'old_key_is_higher', 'blocker', h.label,
        format('It holds %s, and new IDs would start below that, near %s.', h.id, new_id),
        'Use the layout of the existing IDs, or one with an earlier epoch: set the database''s '
        'snowflake.layout, or give "layout" to snowflake_adopt_all.'
    FROM highest h
    -- The pause lets the clock pass an ID of the current millisecond, which is no obstacle.
    WHERE CASE WHEN h.id >= new_id THEN
        h.id >= (SELECT sample_id(wanted_layout) FROM pg_sleep(0.001)) END
    UNION ALL
    -- Whoever has chosen a layout is troubled only with a match, and not with guesses.
    SELECT 'other_layout', 'warning', h.label, remark,
        'To read the times of old and new IDs alike, use their layout: set the database''s '
        'snowflake.layout, or give "layout" to snowflake_adopt_all.'
    FROM highest h, LATERAL (
        SELECT other_layout_remark(h.rel, h.name, h.layout,
            proof_only => wanted_layout IS NOT NULL OR layout_ne(h.layout, 'default'))
        WHERE h.id > 2 ^ 32 OFFSET 0
    ) guess (remark)
    WHERE remark IS NOT NULL
    UNION ALL
    SELECT 'unreadable_key', 'blocker', h.label,
        format('Its highest value could not be read: %s.', h.error_message),
        'Call as a role that can read every row.'
    -- A value that does not fit is reported by value_blockers.
    FROM highest h WHERE h.error_code NOT LIKE '22%';
$$;

-- Keys that hold a negative number, which the functions that read an ID refuse.
CREATE FUNCTION snowflake_internal.negative_key_warnings(keys snowflake_internal.id_column[])
RETURNS SETOF snowflake_internal.finding
LANGUAGE sql AS $$
    SELECT 'negative_key', 'warning', c.label,
        format('It holds the negative key %s. That row stays as it is, but snowflake_timestamp and '
               'snowflake_decode fail on it.', t.answer),
        format('Pass them greatest(%I, 0), for which they give NULL.', c.name)
    FROM unnest(keys) c, trial(CASE WHEN c.is_root THEN
        format('SELECT pg_catalog.min(%I::bigint) FROM %s', c.name, c.rel) END,
        (SELECT reset_val FROM pg_settings WHERE name = 'search_path'), owner_of(c.rel)) t
    WHERE t.answer::bigint < 0;
$$;

-- A sentence on the layout that a column's IDs seem to have, if it is another. Any large number is
-- a valid ID in most layouts. So the highest ID is read in each, and its time is compared with the
-- row's timestamps and with the present. Without a match, all that remains is a list of guesses:
-- the layouts that date it between Twitter's first ID and now.
CREATE FUNCTION snowflake_internal.other_layout_remark(
    rel regclass, col name, layout snowflake_layout, proof_only boolean)
RETURNS text
LANGUAGE sql AS $$
    WITH newest (id, seconds) AS (
        SELECT numbers[1]::bigint, numbers[2:] || extract(epoch FROM now())
        FROM trial(format(
                'SELECT ARRAY[%1$I::numeric%3$s] FROM %2$s WHERE %1$I::bigint > %4$s '
                'ORDER BY %1$I::bigint DESC LIMIT 1',
                col, rel,
                (SELECT string_agg(format(', extract(epoch FROM %I)', a.attname), '')
                 FROM pg_attribute a
                 WHERE a.attrelid = rel
                     AND a.atttypid = ANY ('{timestamp,timestamptz}'::regtype[])),
                1::bigint << 40), -- more than a sequence ever counts
                role => owner_of(rel)) t,
            CAST(t.answer AS numeric[]) numbers
        WHERE t.answer IS NOT NULL
    ), candidate (place, name, own, layout) AS (
        SELECT 0, NULL, true, other_layout_remark.layout
        UNION ALL
        SELECT place, name, false, name::layout
        FROM unnest(preset_names()) WITH ORDINALITY preset (name, place)
    ), reading AS (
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

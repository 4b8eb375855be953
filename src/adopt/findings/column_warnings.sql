-- Columns that may need attention, here or on another server.
CREATE FUNCTION snowflake_internal.column_warnings(cols snowflake_internal.id_column[])
RETURNS SETOF snowflake_internal.finding
LANGUAGE sql STABLE AS $$
    SELECT 'was_generated_always', 'warning', c.label,
        'It is GENERATED ALWAYS now, but a default lets callers give a value.',
        'To forbid that, grant INSERT and UPDATE on the other columns only.'
    FROM unnest(cols) c WHERE c.gets_default AND NOT c.inherited AND c.identity = 'a'
    UNION ALL
    SELECT 'reference_has_sequence', 'warning', c.label,
        'It refers to the key, but takes its default from a sequence.',
        'The default stays. Drop it if the column should only ever hold the key.'
    FROM unnest(cols) c
    WHERE NOT c.is_key AND NOT c.inherited AND c.wide_type IS NOT NULL
        AND (c.identity <> '' OR c.uses_sequence)
    UNION ALL
    SELECT 'second_key', 'warning', c.label,
        format('It also refers to %s.%I, which gets no new IDs.', f.confrelid::regclass, a.attname),
        'If that is where its values come from, adopt that column instead.'
    FROM unnest(cols) c
    JOIN pg_constraint f ON f.conrelid = c.rel AND c.num = ANY (f.conkey) AND f.conparentid = 0
    JOIN pg_attribute a
        ON a.attrelid = f.confrelid AND a.attnum = f.confkey[array_position(f.conkey, c.num)]
    WHERE (c.gets_default OR c.wide_type IS NOT NULL)
        AND (a.attrelid, a.attnum) NOT IN (SELECT other.rel::oid, other.num FROM unnest(cols) other)
    UNION ALL
    SELECT 'foreign_table', 'warning', c.label,
        'It belongs to a foreign table, whose remote column does not change.',
        'Widen the remote column first.'
    FROM unnest(cols) c JOIN pg_class t ON t.oid = c.rel
    WHERE c.wide_type IS NOT NULL AND t.relkind = 'f'
    UNION ALL
    -- These are in the catalog from PostgreSQL 18, and an inherited one cannot be renamed.
    SELECT DISTINCT 'not_null_names', 'warning', format('table %s', i.inhparent::regclass),
        format('Its children''s NOT NULL constraints on %I lose their own names and comments.',
               c.name),
        'They stay in force, under the parent''s name. Change any script that names them.'
    FROM unnest(cols) c
    JOIN pg_constraint k ON k.conrelid = c.rel AND k.contype = 'n' AND c.num = ANY (k.conkey)
    JOIN pg_inherits i ON i.inhrelid = c.rel
    WHERE c.wide_type IS NOT NULL AND k.coninhcount > 0
        AND (obj_description(k.oid, 'pg_constraint') IS NOT NULL OR NOT EXISTS (
            SELECT FROM pg_constraint p WHERE p.conrelid = i.inhparent AND p.conname = k.conname))
    UNION ALL
    SELECT 'published', 'warning', c.label,
        format('It is published by %s. A subscriber stops at the first ID that it cannot store. If '
               'values go in binary, as pglogical sends them by default, it stops whenever the two '
               'types differ, so hold off writes until both are widened.',
               string_agg(DISTINCT p.publisher, ', ')),
        format('On each subscriber, first run: ALTER TABLE %s ALTER COLUMN %I TYPE %s;',
               c.rel, c.name, c.wide_type)
    FROM unnest(cols) c JOIN published_tables() p ON p.rel = c.rel
    WHERE c.wide_type IS NOT NULL
    GROUP BY c.label, c.rel, c.name, c.wide_type;
$$;

-- The tables of publications, and of pglogical's replication sets. If the caller may not read
-- those sets, any table may be in one.
CREATE FUNCTION snowflake_internal.published_tables() RETURNS TABLE (rel oid, publisher text)
LANGUAGE sql STABLE ROWS 100 AS $body$
    WITH pglogical AS (
        SELECT t.* FROM pg_extension e, trial(CASE e.extname WHEN 'pglogical' THEN $$
            SELECT json_object_agg(set_reloid::oid, set_name)
            FROM pglogical.replication_set_table JOIN pglogical.replication_set USING (set_id)
        $$ END) t
    )
    SELECT t.oid, quote_ident(p.pubname)
    FROM pg_publication_tables p
    JOIN pg_namespace n ON n.nspname = p.schemaname
    JOIN pg_class t ON (t.relnamespace, t.relname) = (n.oid, p.tablename)
    UNION ALL
    SELECT key::oid, format('pglogical''s replication set %I', value)
    FROM pglogical, json_each_text(answer::json)
    UNION ALL
    SELECT t.oid, 'pglogical, if it is in a replication set, which you may not read'
    FROM pglogical, pg_class t WHERE error_code IS NOT NULL AND t.relkind = 'r';
$body$;

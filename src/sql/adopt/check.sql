-- snowflake_check: what endangers the keys that are adopted already.
--
-- requires: adopt/check_state.sql adopt/columns.sql adopt/other_layouts.sql adopt/routines.sql
-- requires: adopt/suspects.sql

-- The layout in which a default issues.
-- A default is read as text and never evaluated. NULL if it computes its layout.
CREATE FUNCTION snowflake_internal.check_layout_of(key_default text) RETURNS snowflake_layout
LANGUAGE sql STABLE STRICT AS $body$
    SELECT CASE d.argument WHEN '' THEN current_setting('snowflake.layout')
        ELSE substring(d.argument FROM $$\A(?:layout => )?'([^']*)'::[^']*\Z$$)
        END::layout
    FROM adopt_read_default(key_default) d;
$body$;

-- Keys whose default has another layout than their IDs.
CREATE FUNCTION snowflake_internal.check_layouts(cols snowflake_internal.adopt_column[])
RETURNS SETOF snowflake_internal.adopt_finding
LANGUAGE sql AS $$
    WITH key AS MATERIALIZED (
        SELECT c.rel, c.name, c.label, layout, t.answer::bigint AS highest
        FROM unnest(cols) c, check_layout_of(c.new_default) layout,
            adopt_try(CASE WHEN c.is_root AND c.type = 'int8'::regtype
                THEN format('SELECT max(%I) FROM %s', c.name, c.rel) END) t
        WHERE t.answer IS NOT NULL AND layout IS NOT NULL
    ), judged AS MATERIALIZED (
        SELECT k.label, k.layout, coalesce(
            adopt_other_layout(k.rel, k.name, k.layout, proof_only => true),
            CASE WHEN k.highest > max_id(clock_timestamp() + interval '1 hour', k.layout)
                THEN format('It holds %s, and new IDs sort below that.', k.highest) END) AS problem
        FROM key k WHERE k.highest > 1::bigint << 32
    )
    SELECT 'warning', j.label,
        format('%s Its default issues in the layout %s.', j.problem, j.layout),
        'IDs of two layouts can collide. Name the layout of the stored IDs in the default.'
    FROM judged j WHERE j.problem IS NOT NULL;
$$;

-- Partitions that are about to run out.
CREATE FUNCTION snowflake_internal.check_partitions(cols snowflake_internal.adopt_column[])
RETURNS SETOF snowflake_internal.adopt_finding
LANGUAGE sql STABLE SET enable_nestloop = off AS $$
    WITH ranged AS MATERIALIZED (
        -- A column that refers to a key has that key's layout, known if all keys share one.
        SELECT c.rel, c.name, p.partdefid <> 0 AS has_default, layout,
            min_id(now(), layout) AS now_id
        FROM unnest(cols) c
        JOIN pg_partitioned_table p ON (p.partrelid, p.partattrs[0]) = (c.rel, c.num)
        CROSS JOIN check_layout_of(coalesce(c.new_default, (
            SELECT min(k.new_default) FROM unnest(cols) k
            HAVING count(DISTINCT check_layout_of(k.new_default)::text) = 1))) layout
        WHERE p.partstrat = 'r' AND p.partnatts = 1 AND c.type = 'int8'::regtype
            AND layout IS NOT NULL
    ), part AS MATERIALIZED (
        SELECT r.rel, e.partition, e.from_id, e.to_id,
            bool_or(r.now_id >= e.from_id AND r.now_id < e.to_id) OVER tbl AS has_present,
            lead(e.from_id) OVER (tbl ORDER BY e.from_id) IS DISTINCT FROM e.to_id AS ends_run
        FROM ranged r, partitions_existing(r.rel) e
        WHERE e.to_id > r.now_id
        WINDOW tbl AS (PARTITION BY r.rel)
    ), last AS (
        SELECT DISTINCT ON (p.rel) p.rel, p.from_id, p.to_id
        FROM part p WHERE p.has_present AND p.ends_run ORDER BY p.rel, p.from_id
    ), slice AS (
        -- A partition that is divided again answers only for its own range.
        SELECT e.partition, e.from_id, e.to_id
        FROM ranged r, partitions_existing(r.rel) e
    )
    SELECT CASE WHEN l.rel IS NULL THEN 'blocker' ELSE 'warning' END, format('table %s', r.rel),
        CASE WHEN l.rel IS NULL THEN format('It has no partition for a new ID in %I.', r.name)
            ELSE format('Its partitions for new IDs in %I run out at %s.', r.name,
                        date_trunc('second', id_time(l.to_id::bigint, r.layout))) END,
        format('Add more, as with: SELECT %s.snowflake_maintain_partitions(%L, ''1 month'');',
               adopt_schema(), r.rel)
    FROM ranged r
    LEFT JOIN last l ON l.rel = r.rel
    LEFT JOIN slice own ON own.partition = r.rel::text
    WHERE NOT r.has_default
        AND (own.partition IS NULL OR r.now_id >= own.from_id
            AND coalesce(l.to_id, r.now_id) < own.to_id)
        AND (l.rel IS NULL OR l.to_id - r.now_id < 2 * (l.to_id - l.from_id)
            AND l.to_id < min_id(now() + interval '28 days', r.layout));
$$;

-- Functions that no longer resolve.
CREATE FUNCTION snowflake_internal.check_functions(hazards snowflake_internal.adopt_hazard[])
RETURNS SETOF snowflake_internal.adopt_finding
LANGUAGE sql AS $$
    WITH checked AS MATERIALIZED (
        SELECT c.label, c.certain, t.answer::jsonb AS errors
        FROM pg_extension x, adopt_code() c, adopt_try(CASE
            WHEN c.language = 'plpgsql' AND x.extname = 'plpgsql_check' THEN format(
                'SELECT pg_catalog.json_agg(e) FROM %s.plpgsql_check_function_tb('
                '%s::pg_catalog.regprocedure, %s::pg_catalog.regclass, fatal_errors => false, '
                'oldtable => %L, newtable => %L) e',
                x.extnamespace::regnamespace, c.routine, coalesce(c.host, 0), c.old_table,
                c.new_table) END, c.path) t
        WHERE x.extname = 'plpgsql_check' AND c.language = 'plpgsql' AND t.error_code IS NULL
    ), failure (label, message, certain) AS (
        SELECT c.label, full_message.message, c.certain
        FROM checked c,
            jsonb_to_recordset(c.errors) e (level text, sqlstate text, message text, detail text),
            concat(e.message, ' (' || rtrim(e.detail, '.') || ')') full_message (message)
        WHERE e.level = 'error' AND full_message.message ~ CASE
            WHEN e.sqlstate IN ('42883', '42725', '42804', '42846') THEN 'bigint'
            WHEN e.sqlstate = '42P01' THEN '_seq' END
        UNION ALL
        SELECT h.object, h.what, h.certain FROM unnest(hazards) h
        WHERE h.kind = 'broken' AND h.object NOT IN (SELECT c.label FROM checked c)
    )
    SELECT CASE WHEN bool_or(f.certain) THEN 'blocker' ELSE 'warning' END, f.label,
        format('It fails when it is called: %s.', string_agg(DISTINCT f.message, '; ')),
        'Change the statement, or make a version of what it calls that takes bigint.'
    FROM failure f GROUP BY f.label;
$$;

CREATE FUNCTION snowflake_check()
RETURNS TABLE (kind text, object text, detail text, hint text)
LANGUAGE sql VOLATILE PARALLEL UNSAFE
SET search_path = snowflake_internal, pg_temp
SET quote_all_identifiers = off
SET standard_conforming_strings = on
SET jit = off
AS $$
    WITH adopted (cols) AS MATERIALIZED (
        SELECT adopt_adopted()
    ), traced (cols, hazards) AS MATERIALIZED (
        -- Calls and results are hazards of a widening, and none is planned.
        SELECT cols, ARRAY(
            SELECT h FROM adopt_trace(cols) h WHERE h.kind NOT IN ('call', 'result'))
        FROM adopted WHERE cols <> '{}'
    )
    SELECT 'blocker' AS kind, c.label AS object,
        format('It %s, and its type, %s, is too small for new IDs.',
               CASE WHEN c.is_key THEN 'is a key' ELSE 'refers to a key' END, c.type) AS detail,
        'Call snowflake_adopt_all, which widens it.' AS hint
    FROM adopted, unnest(cols) c
    WHERE c.wide_type IS NOT NULL AND NOT c.inherited
        AND (NOT c.by_value OR c.type = ANY ('{float4,float8}'::regtype[]))
    UNION SELECT f.* FROM traced, adopt_check_suspects(cols, hazards) f
    UNION SELECT f.* FROM traced, adopt_check_code(cols, hazards) f
    UNION SELECT f.* FROM traced, adopt_check_unread(cols, hazards) f
    UNION SELECT f.* FROM traced, adopt_check_numbering(ARRAY(
            SELECT c FROM unnest(cols) c WHERE c.is_key), hazards) f
    UNION SELECT f.* FROM traced, check_functions(hazards) f
    UNION SELECT f.* FROM traced, check_layouts(cols) f
    UNION SELECT f.* FROM traced, check_partitions(cols) f
    UNION SELECT * FROM check_state_table()
    ORDER BY 1, 2, 3;
$$;
COMMENT ON FUNCTION snowflake_check IS 'what endangers this database''s snowflake keys now';

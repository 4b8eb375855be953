-- Views and expressions that would not take bigint.
CREATE FUNCTION snowflake_internal.type_blockers(
    cols snowflake_internal.id_column[], deps snowflake_internal.dependent[])
RETURNS SETOF snowflake_internal.finding
LANGUAGE sql AS $$
    WITH RECURSIVE changed (rel, depth, col, is_first) AS (
        SELECT c.rel::oid, 0, c, row_number() OVER (PARTITION BY c.rel) = 1
        FROM unnest(cols) c WHERE c.wide_type IS NOT NULL
        UNION ALL
        SELECT d.id, d.depth, NULL, true FROM unnest(deps) d
        WHERE d.kind IN ('view', 'materialized view') AND d.depth IS NOT NULL
    ), source (host, rel) AS (
        SELECT DISTINCT d.host::oid, d.host::oid FROM unnest(deps) d
        WHERE d.expressions <> '' OR d.host = d.id AND d.depth IS NOT NULL
        UNION
        SELECT s.host, d.ref_id
        FROM source s
        JOIN pg_rewrite w ON w.ev_class = s.rel AND w.rulename = '_RETURN',
            dependencies_of(w.tableoid, w.oid) d
        WHERE d.ref_class = 'pg_class'::regclass
            AND (d.ref_id IN (SELECT c.rel FROM changed c)) IS TRUE
    ), host AS (
        -- Each trial is given only the columns that it reads. FULL JOIN rules out a nested loop.
        SELECT s.host, bool_or(s.rel = s.host AND c.depth > 0) AS is_view,
            array_agg(s.rel::regclass ORDER BY c.depth) FILTER (WHERE c.is_first) AS rels,
            array_agg(c.col) FILTER (WHERE c.depth = 0) AS cols,
            format('pg_catalog, %s, pg_temp', string_agg(DISTINCT
                (SELECT t.relnamespace::regnamespace::text FROM pg_class t WHERE t.oid = s.rel),
                ', ')) AS path
        FROM source s FULL JOIN changed c ON c.rel = s.rel
        GROUP BY s.host
    ), subject AS MATERIALIZED (
        SELECT d.label, d.kind, d.id, d.expressions, h.*
        FROM unnest(deps) d FULL JOIN host h ON h.host = d.host
    ), tried AS (
        SELECT s.*, type_trial_error(
            s.host, s.kind, s.expressions, s.is_view, s.rels, s.cols, s.path) AS error_message
        FROM subject s WHERE s.expressions <> '' OR s.is_view AND s.id = s.host
    ), failure AS (
        -- If a trial fails with the old types too, the stand-in is at fault, and not bigint.
        SELECT s.label, s.error_message FROM tried s
        WHERE CASE WHEN s.error_message IS NOT NULL THEN type_trial_error(
            s.host, s.kind, s.expressions, s.is_view, s.rels, '{}', s.path) IS NULL END
    )
    SELECT 'fails_with_bigint', 'blocker', f.label,
        format('It does not work with bigint: %s.', f.error_message),
        'Give the function a version for bigint, or drop the object and write it anew afterwards.'
    FROM failure f;
$$;

-- Why a view, or expressions on a relation, would not parse with the wide types.
CREATE FUNCTION snowflake_internal.type_trial_error(
    host regclass, kind text, expressions text, is_view boolean, sources regclass[],
    cols snowflake_internal.id_column[], path text)
RETURNS text
LANGUAGE sql AS $body$
    -- A common table expression that nothing reads is parsed, but neither planned nor run.
    SELECT t.error_message
    FROM pg_class c, concat(CASE
            WHEN is_view THEN format('%s %s FROM %I',
                view_trial_query(sources, cols, path), expressions, c.relname)
            ELSE format('SELECT %s FROM %s', expressions, format(
                CASE kind WHEN 'trigger' THEN '(%1$s) old, (%1$s) new' ELSE '(%s) %I' END,
                stand_in_query(host, cols), c.relname))
        END) query,
        trial(format('WITH unread AS (%s) SELECT 1', query),
            CASE WHEN is_view THEN path ELSE 'pg_catalog, pg_temp' END) t
    WHERE c.oid = host AND (t.error_code IN ('42883', '42725', '42804')
        -- A whole row of a widened stand-in cannot be cast to the table's type as it is now.
        OR t.error_code = '42846' AND query !~ $$\.\*$$);
$body$;

-- A query that holds the given views, on stand-ins for the given tables. Under this search path a
-- view's text names its tables without their schemas, so that common table expressions of the same
-- names can take their places.
CREATE FUNCTION snowflake_internal.view_trial_query(
    sources regclass[], cols snowflake_internal.id_column[], path text)
RETURNS text
LANGUAGE sql AS $$
    SELECT format('WITH %s SELECT', string_agg(
        format('%I AS (%s)', (SELECT c.relname FROM pg_class c WHERE c.oid = s.rel),
            coalesce(rtrim(s.definition, ';'), stand_in_query(s.rel, cols))),
        ', ' ORDER BY s.ordinality))
    FROM texts_on_path(sources, path) WITH ORDINALITY s;
$$;

-- The relations that can be named without a schema on a search path, with each view's text there.
-- Other roles can write to that path, so no name here is left to it.
CREATE FUNCTION snowflake_internal.texts_on_path(rels oid[], path text)
RETURNS TABLE (rel oid, definition text)
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM pg_catalog.set_config('search_path', path, true);
    RETURN QUERY SELECT r, pg_catalog.pg_get_viewdef(r) FROM pg_catalog.unnest(rels) r
        WHERE pg_catalog.pg_table_is_visible(r);
END
$$;

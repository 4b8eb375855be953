-- Trials of whether each definition would still work with bigint. They change nothing.

-- A query for one row of a table as it will be, all NULL but for one column.
CREATE FUNCTION snowflake_internal.adopt_stand_in(
    tbl regclass, cols snowflake_internal.adopt_column[], num smallint DEFAULT 0, value bigint DEFAULT NULL)
RETURNS text
LANGUAGE sql STABLE AS $$
    SELECT 'SELECT ' || string_agg(
        format('%L::%s AS %I', CASE a.attnum WHEN adopt_stand_in.num THEN value END,
               coalesce(c.wide_type, nullif(t.typbasetype, 0)::regtype, t.oid::regtype), a.attname),
        ', ' ORDER BY a.attnum)
    FROM pg_attribute a
    JOIN pg_type t ON t.oid = a.atttypid
    LEFT JOIN unnest(cols) c ON c.rel = a.attrelid AND c.num = a.attnum
    WHERE a.attrelid = tbl AND a.attnum > 0;
$$;

-- The relations that can be named without a schema on a search path, with each view's text there.
CREATE FUNCTION snowflake_internal.adopt_texts_on_path(rels oid[], path text)
RETURNS TABLE (rel oid, place bigint, definition text)
LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    SELECT pg_catalog.set_config('search_path', path, true);
    SELECT r.rel, r.place, pg_catalog.pg_get_viewdef(r.rel)
    FROM pg_catalog.unnest(rels) WITH ORDINALITY r (rel, place)
    WHERE pg_catalog.pg_table_is_visible(r.rel);
$$;

-- A query that holds the given views, on stand-ins for the given tables.
-- Under this search path a view's text names its tables without their schemas, so that common
-- table expressions of the same names can take their places.
CREATE FUNCTION snowflake_internal.adopt_view_trial(
    sources regclass[], cols snowflake_internal.adopt_column[], path text)
RETURNS text
LANGUAGE sql AS $$
    SELECT format('WITH %s SELECT', string_agg(
        format('%I AS (%s)', c.relname, CASE WHEN c.relkind IN ('v', 'm')
            THEN rtrim(s.definition, ';') ELSE adopt_stand_in(s.rel, cols) END),
        ', ' ORDER BY s.place))
    FROM adopt_texts_on_path(sources, path) s JOIN pg_class c ON c.oid = s.rel;
$$;

-- Why a view, or expressions on a relation, would not parse with the wide types.
CREATE FUNCTION snowflake_internal.adopt_type_trial(
    host regclass, kind text, expressions text, is_view boolean, sources regclass[],
    cols snowflake_internal.adopt_column[], path text)
RETURNS text
LANGUAGE sql AS $body$
    -- A common table expression that nothing reads is parsed, but neither planned nor run.
    SELECT t.error_message
    FROM pg_class c, concat(CASE
            WHEN is_view THEN format('%s %s FROM %I',
                adopt_view_trial(sources, cols, path), expressions, c.relname)
            ELSE format('SELECT %s FROM %s', expressions, format(
                CASE kind WHEN 'trigger' THEN '(%1$s) old, (%1$s) new' ELSE '(%s) %I' END,
                adopt_stand_in(host, cols), c.relname))
        END) query,
        adopt_try(format('WITH unread AS (%s) SELECT 1', query),
                             CASE WHEN is_view THEN path ELSE 'pg_catalog, pg_temp' END) t
    WHERE c.oid = host AND (t.error_code IN ('42883', '42725', '42804')
        -- A whole row of a widened stand-in cannot be cast to the table's type as it is now.
        OR t.error_code = '42846' AND query !~ $$\.\*$$);
$body$;

-- Views and expressions that would not take bigint.
CREATE FUNCTION snowflake_internal.adopt_check_types(
    cols snowflake_internal.adopt_column[], deps snowflake_internal.adopt_dependent[])
RETURNS SETOF snowflake_internal.adopt_finding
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
            adopt_depends_from(w.tableoid, w.oid) d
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
    ), tried AS MATERIALIZED (
        SELECT s.*, adopt_type_trial(
            s.host, s.kind, s.expressions, s.is_view, s.rels, s.cols, s.path) AS error_message
        FROM subject s WHERE s.expressions <> '' OR s.is_view AND s.id = s.host
    ), failure AS (
        -- If a trial fails with the old types too, the stand-in is at fault, and not bigint.
        SELECT s.label, s.error_message FROM tried s
        WHERE CASE WHEN s.error_message IS NOT NULL THEN adopt_type_trial(
            s.host, s.kind, s.expressions, s.is_view, s.rels, '{}', s.path) IS NULL END
    )
    SELECT 'blocker', f.label, format('It does not work with bigint: %s.', f.error_message),
        'Give the function a version for bigint, or drop the object and write it anew afterwards.'
    FROM failure f;
$$;

-- Indexes and CHECKs that fail without the caller's search path, as in a restore.
CREATE FUNCTION snowflake_internal.adopt_check_search_path(
    cols snowflake_internal.adopt_column[], deps snowflake_internal.adopt_dependent[])
RETURNS SETOF snowflake_internal.adopt_finding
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
    SELECT 'blocker', c.label,
        format('It calls a function that counts on the search path: %s.', t.error_message),
        'Qualify the names in the function, or give it a path of its own: ' || c.cure
    FROM calling c, adopt_try(format('SELECT ROW(%s) FROM %s LIMIT 1', c.list, c.rel)) t
    WHERE t.error_code IN ('42883', '42P01', '42704');
$$;

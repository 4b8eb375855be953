-- Trials of whether each definition would still work with bigint. They change nothing.

CREATE FUNCTION _snowflake_adopt_stand_in(
    tbl regclass, cols _snowflake_adopt_column[], num smallint DEFAULT 0, value bigint DEFAULT NULL)
RETURNS text
LANGUAGE sql STABLE
BEGIN ATOMIC
    SELECT 'SELECT ' || string_agg(
        format('%L::%s AS %I', CASE a.attnum WHEN _snowflake_adopt_stand_in.num THEN value END,
               coalesce(c.wide_type, nullif(t.typbasetype, 0)::regtype, t.oid::regtype), a.attname),
        ', ' ORDER BY a.attnum)
    FROM pg_attribute a
    JOIN pg_type t ON t.oid = a.atttypid
    LEFT JOIN unnest(cols) c ON c.rel = a.attrelid AND c.num = a.attnum
    WHERE a.attrelid = tbl AND a.attnum > 0;
END;
COMMENT ON FUNCTION _snowflake_adopt_stand_in IS
    'internal: a query for one row of a table as it will be, all NULL but for one column';

-- Under this search path a view's text names its tables without their schemas, so that common
-- table expressions of the same names can take their places.
CREATE FUNCTION _snowflake_adopt_view_trial(
    sources regclass[], cols _snowflake_adopt_column[], path text)
RETURNS text
LANGUAGE sql
SET search_path = pg_catalog, pg_temp
BEGIN ATOMIC
    SELECT set_config('search_path', path, true);
    SELECT format('WITH %s SELECT', string_agg(
        format('%I AS (%s)', c.relname, CASE WHEN c.relkind IN ('v', 'm')
            THEN rtrim(pg_get_viewdef(c.oid), ';')
            ELSE _snowflake_adopt_stand_in(s.rel, cols) END),
        ', ' ORDER BY s.place))
    FROM unnest(sources) WITH ORDINALITY s (rel, place) JOIN pg_class c ON c.oid = s.rel
    WHERE pg_table_is_visible(c.oid);
END;
COMMENT ON FUNCTION _snowflake_adopt_view_trial IS
    'internal: a query that holds the given views, on stand-ins for the given tables';

CREATE FUNCTION _snowflake_adopt_type_trial(
    host regclass, kind text, expressions text, is_view boolean, sources regclass[],
    cols _snowflake_adopt_column[], path text)
RETURNS text
LANGUAGE sql
BEGIN ATOMIC
    -- A common table expression that nothing reads is parsed, but neither planned nor run.
    SELECT t.error_message
    FROM pg_class c, concat(CASE
            WHEN is_view THEN format('%s %s FROM %I',
                _snowflake_adopt_view_trial(sources, cols, path), expressions, c.relname)
            ELSE format('SELECT %s FROM %s', expressions, format(
                CASE kind WHEN 'trigger' THEN '(%1$s) old, (%1$s) new' ELSE '(%s) %I' END,
                _snowflake_adopt_stand_in(host, cols), c.relname))
        END) query,
        _snowflake_adopt_try(format('WITH unread AS (%s) SELECT 1', query),
                             CASE WHEN is_view THEN path ELSE 'pg_catalog, pg_temp' END) t
    WHERE c.oid = host AND (t.error_code IN ('42883', '42725', '42804')
        -- A whole row of a widened stand-in cannot be cast to the table's type as it is now.
        OR t.error_code = '42846' AND query !~ $$\.\*$$);
END;
COMMENT ON FUNCTION _snowflake_adopt_type_trial IS
    'internal: why a view, or expressions on a relation, would not parse with the wide types';

CREATE FUNCTION _snowflake_adopt_check_types(
    cols _snowflake_adopt_column[], deps _snowflake_adopt_dependent[])
RETURNS SETOF _snowflake_adopt_finding
LANGUAGE sql
BEGIN ATOMIC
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
            _snowflake_adopt_depends_from(w.tableoid, w.oid) d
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
        SELECT s.*, _snowflake_adopt_type_trial(
            s.host, s.kind, s.expressions, s.is_view, s.rels, s.cols, s.path) AS error_message
        FROM subject s WHERE s.expressions <> '' OR s.is_view AND s.id = s.host
    ), failure AS (
        -- If a trial fails with the old types too, the stand-in is at fault, and not bigint.
        SELECT s.label, s.error_message FROM tried s
        WHERE CASE WHEN s.error_message IS NOT NULL THEN _snowflake_adopt_type_trial(
            s.host, s.kind, s.expressions, s.is_view, s.rels, '{}', s.path) IS NULL END
    )
    SELECT 'blocker', f.label, format('It does not work with bigint: %s.', f.error_message),
        'Give the function a version for bigint, or drop the object and write it anew afterwards.'
    FROM failure f;
END;
COMMENT ON FUNCTION _snowflake_adopt_check_types IS
    'internal: views and expressions that would not take bigint';

CREATE FUNCTION _snowflake_adopt_check_search_path(
    cols _snowflake_adopt_column[], deps _snowflake_adopt_dependent[])
RETURNS SETOF _snowflake_adopt_finding
LANGUAGE sql
BEGIN ATOMIC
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
    FROM calling c, _snowflake_adopt_try(format('SELECT ROW(%s) FROM %s LIMIT 1', c.list, c.rel)) t
    WHERE t.error_code IN ('42883', '42P01', '42704');
END;
COMMENT ON FUNCTION _snowflake_adopt_check_search_path IS
    'internal: indexes and CHECKs that fail without the caller''s search path, as in a restore';

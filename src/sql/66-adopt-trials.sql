-- snowflake_adopt: trials of the new type and of a new ID, which lock no one out and store nothing.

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

CREATE FUNCTION _snowflake_adopt_check_types(
    cols _snowflake_adopt_column[], deps _snowflake_adopt_dependent[])
RETURNS SETOF _snowflake_adopt_finding
LANGUAGE sql
BEGIN ATOMIC
    WITH RECURSIVE changed (rel, depth) AS (
        SELECT c.rel::oid, 0 FROM unnest(cols) c WHERE c.wide_type IS NOT NULL
        UNION
        SELECT d.id, d.depth FROM unnest(deps) d
        WHERE d.kind IN ('view', 'materialized view') AND d.depth IS NOT NULL
    ), source (view, rel, depth) AS (
        SELECT c.rel, c.rel, c.depth FROM changed c WHERE c.depth > 0
        UNION
        SELECT s.view, c.rel, c.depth
        FROM source s
        JOIN pg_rewrite w ON w.ev_class = s.rel AND w.rulename = '_RETURN'
        JOIN pg_depend d ON d.classid = w.tableoid AND d.objid = w.oid
        JOIN changed c ON d.refclassid = 'pg_class'::regclass AND c.rel = d.refobjid
    ), view_source (view, rels, path) AS (
        SELECT s.view, array_agg(s.rel::regclass ORDER BY s.depth),
            format('pg_catalog, %s, pg_temp',
                   string_agg(DISTINCT c.relnamespace::regnamespace::text, ', '))
        FROM source s JOIN pg_class c ON c.oid = s.rel
        GROUP BY s.view
    ), variant (is_wide, widened) AS (
        VALUES (true, cols), (false, '{}')
    ), trial (label, is_wide, query, path) AS MATERIALIZED (
        SELECT d.label, is_wide, format('%s %s FROM %I',
                _snowflake_adopt_view_trial(v.rels, widened, v.path), d.expressions, c.relname),
            v.path
        FROM variant, view_source v
        JOIN pg_class c ON c.oid = v.view
        JOIN unnest(deps) d ON d.host = v.view AND (d.id = v.view OR d.expressions <> '')
        UNION ALL
        SELECT d.label, is_wide, format('SELECT %s FROM %s', d.expressions, format(
                CASE d.kind WHEN 'trigger' THEN '(%1$s) old, (%1$s) new' ELSE '(%s) %I' END,
                _snowflake_adopt_stand_in(d.host, widened), c.relname)),
            'pg_catalog, pg_temp'
        FROM variant, unnest(deps) d JOIN pg_class c ON c.oid = d.host
        WHERE d.expressions <> '' AND c.relkind <> 'm'
    ), failure AS (
        -- A common table expression that nothing reads is parsed, but neither planned nor run.
        SELECT trial.label, trial.is_wide, t.error_message
        FROM trial,
            _snowflake_adopt_try(format('WITH unread AS (%s) SELECT 1', trial.query), trial.path) t
        WHERE t.error_code IN ('42883', '42725', '42804')
            -- A whole row of a widened stand-in cannot be cast to the table's type as it is now.
            OR t.error_code = '42846' AND trial.query !~ $$\.\*$$
    )
    -- What fails with the old types too says only that the stand-in was not good enough.
    SELECT 'blocker', f.label, format('It does not work with bigint: %s.', min(f.error_message)),
        'Give the function a version for bigint, or drop the object and write it anew afterwards.'
    FROM failure f GROUP BY f.label HAVING bool_and(f.is_wide)
    UNION ALL
    SELECT DISTINCT 'warning', d.label,
        format('It casts %I to a type that is too small for new IDs.', c.name), 'Cast to bigint.'
    FROM unnest(deps) d, unnest(cols) c, concat(d.create_sql, d.expressions) definition
    WHERE definition ~ '::(integer|smallint)'
        AND definition ~ (_snowflake_adopt_pattern(c.name::text) || $$\)::(integer|smallint)$$)
    UNION ALL
    -- These hold statements, for whose tables nothing can stand in.
    SELECT DISTINCT 'warning', d.label,
        format('It calls %s. If it passes the key, it cannot be made again.', p.oid::regprocedure),
        'Give that function a version for bigint.'
    FROM unnest(deps) d
    JOIN pg_depend uses ON (uses.classid, uses.objid) = (d.class, d.id)
    JOIN pg_proc p ON (p.tableoid, p.oid) = (uses.refclassid, uses.refobjid)
    WHERE (d.kind IN ('rule', 'function', 'procedure')
           OR d.kind = 'policy' AND d.expressions ~ 'SELECT')
        AND p.proargtypes::oid[] && '{int2,int4,int2[],int4[]}'::regtype[]::oid[];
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

CREATE FUNCTION _snowflake_adopt_check_generator(
    tbl regclass, cols _snowflake_adopt_column[], new_id bigint)
RETURNS SETOF _snowflake_adopt_finding
LANGUAGE sql
BEGIN ATOMIC
    WITH highest AS (
        -- The pause lets the clock pass an ID of the current millisecond, which is no obstacle.
        SELECT c.label, t.answer, t.error_message
        FROM unnest(cols) c, _snowflake_adopt_try(CASE
            WHEN c.gets_default AND c.rel = tbl AND (c.type = 'int8'::regtype OR new_id < 2 ^ 31)
            THEN format('SELECT max(%1$I) FROM %2$s HAVING max(%1$I) >= '
                        '(SELECT %3$s.snowflake_min_id(clock_timestamp()) FROM pg_sleep(0.001))',
                        c.name, c.rel, _snowflake_adopt_schema()) END) t
    ), generator (problem) AS (
        -- A table's owner need not be allowed to read the status, but can read the settings.
        SELECT coalesce(t.answer, t.error_message)
        FROM _snowflake_adopt_schema() home, _snowflake_adopt_try(format(CASE
            WHEN has_table_privilege(format('%s.snowflake_status', home), 'SELECT') THEN
                $$SELECT concat('its state is "', state, '". ', rtrim(detail, '.'))
                  FROM %s.snowflake_status WHERE state NOT IN ('ready', 'waiting')$$
            WHEN coalesce(current_setting('snowflake.worker_source', true), 'setting') = 'setting'
            THEN $$SELECT NULL WHERE 0 > %s.snowflake_make(
                       now(), current_setting('snowflake.worker_id')::integer, 0)$$
            END, home)) t
    )
    SELECT 'blocker', 'the generator', format('It cannot issue IDs here: %s.', g.problem),
        format('Check snowflake.worker_id. The database''s owner can see more: '
               'SELECT * FROM %s.snowflake_status;', _snowflake_adopt_schema())
    FROM generator g WHERE g.problem IS NOT NULL
    UNION ALL
    SELECT 'blocker', h.label,
        format('It holds %s, and new IDs would start below that, near %s.', h.answer, new_id),
        'Set the database''s snowflake.layout to that of the existing IDs, or to one with an '
        'earlier epoch.'
    FROM highest h WHERE h.answer IS NOT NULL
    UNION ALL
    SELECT 'blocker', h.label, format('Its highest value could not be read: %s.', h.error_message),
        'Call as a role that can read every row.'
    FROM highest h WHERE h.error_message IS NOT NULL;
END;
COMMENT ON FUNCTION _snowflake_adopt_check_generator IS
    'internal: whether new IDs can be issued, and will lie above the old';

CREATE FUNCTION _snowflake_adopt_check_constraints(
    tbl regclass, cols _snowflake_adopt_column[], new_id bigint)
RETURNS SETOF _snowflake_adopt_finding
LANGUAGE sql
BEGIN ATOMIC
    WITH tried AS MATERIALIZED (
        SELECT format('table constraint %I on %s', k.conname, c.rel) AS label, c.rel, c.name,
            k.conname, cardinality(k.conkey) = 1 AS alone, c.inherited AND c.rel <> tbl AS on_child,
            expression, verdict.of_small, verdict.of_new
        FROM unnest(cols) c
        JOIN pg_constraint k ON k.conrelid = c.rel AND k.contype = 'c' AND c.num = ANY (k.conkey)
        CROSS JOIN pg_get_expr(k.conbin, k.conrelid) expression
        CROSS JOIN LATERAL (
            SELECT min(outcome) FILTER (WHERE id = 1), min(outcome) FILTER (WHERE id > 1)
            FROM unnest(ARRAY[1, new_id, new_id + 1]) id,
                _snowflake_adopt_try(format('SELECT %s FROM (%s) stand_in',
                    expression, _snowflake_adopt_stand_in(c.rel, cols, c.num, id))) t,
                coalesce(t.answer, CASE WHEN t.error_code LIKE '22%' THEN 'false' END) outcome
        ) verdict (of_small, of_new)
        WHERE (k.coninhcount = 0 OR c.rel = tbl) AND c.type = ANY ('{int2,int4,int8}'::regtype[])
            AND pg_get_constraintdef(k.oid) !~ ' NOT ENFORCED$'
    ), judged AS (
        -- The other columns are NULL in the trial. If a small ID fails too, they may be the cause.
        SELECT t.label, t.rel, t.name, t.conname, t.expression, t.on_child, t.of_new,
            t.of_new = 'false' AND (t.alone OR t.of_small IS DISTINCT FROM 'false') AS fails
        FROM tried t
    )
    -- A child table may be meant for old rows only.
    SELECT CASE WHEN j.fails AND NOT j.on_child THEN 'blocker' ELSE 'warning' END, j.label,
        format('A new ID in %I, such as %s, %s fail CHECK %s.',
               j.name, new_id, CASE WHEN j.fails THEN 'would' ELSE 'may' END, j.expression),
        format('Loosen it, or drop it: ALTER TABLE %s DROP CONSTRAINT %I;', j.rel, j.conname)
    FROM judged j
    WHERE j.fails OR (j.of_new IS DISTINCT FROM 'true' AND j.expression ~ $$\m\d\d|\w\($$);
END;
COMMENT ON FUNCTION _snowflake_adopt_check_constraints IS
    'internal: CHECK constraints that new IDs would fail';

CREATE FUNCTION _snowflake_adopt_check_overflow(cols _snowflake_adopt_column[], new_id bigint)
RETURNS SETOF _snowflake_adopt_finding
LANGUAGE sql
BEGIN ATOMIC
    SELECT 'blocker', e.label,
        format('It cannot be computed for a new ID in %I, such as %s: %s.',
               c.name, new_id, t.error_message),
        'Drop it, and write it anew with a wider type, such as numeric.'
    FROM unnest(cols) c, LATERAL (
        SELECT format('index %s', i.indexrelid::regclass), pg_get_expr(i.indexprs, c.rel)
        FROM pg_index i WHERE i.indrelid = c.rel AND i.indexprs IS NOT NULL AND i.indpred IS NULL
        UNION ALL
        SELECT format('table column %s.%I', c.rel, a.attname),
            format('(%s)::%s', pg_get_expr(d.adbin, c.rel), format_type(a.atttypid, a.atttypmod))
        FROM pg_attrdef d JOIN pg_attribute a ON a.attrelid = d.adrelid AND a.attnum = d.adnum
        WHERE d.adrelid = c.rel AND a.attgenerated <> '' AND c.wide_type IS NULL
    ) e (label, list), _snowflake_adopt_try(format('SELECT ROW(%s) FROM (%s) stand_in',
        e.list, _snowflake_adopt_stand_in(c.rel, cols, c.num, new_id))) t
    WHERE NOT c.inherited AND t.error_code = '22003';
END;
COMMENT ON FUNCTION _snowflake_adopt_check_overflow IS
    'internal: indexes and generated columns that new IDs would overflow';

CREATE FUNCTION _snowflake_adopt_check_partitions(cols _snowflake_adopt_column[], new_id bigint)
RETURNS SETOF _snowflake_adopt_finding
LANGUAGE sql
SET enable_partition_pruning = on
SET constraint_exclusion = off
BEGIN ATOMIC
    WITH partition_key (root, name, is_plain) AS MATERIALIZED (
        SELECT pg_partition_root(c.rel), c.name, bool_and(c.num = ANY (p.partattrs))
        FROM unnest(cols) c
        JOIN pg_depend d ON (d.classid, d.objid, d.objsubid) = ('pg_class'::regclass, c.rel, c.num)
        JOIN pg_partitioned_table p ON p.partrelid = c.rel
        WHERE d.deptype = 'i' AND c.type = 'int8'::regtype AND p.partstrat <> 'h'
        GROUP BY 1, 2
    ), pruned AS (
        -- The planner leaves out each partition that cannot hold the ID.
        SELECT k.root, k.name, k.is_plain AND t.answer IS NOT NULL AS is_known,
            t.answer::jsonb #>> '{0,Plan,One-Time Filter}' = 'false' AS none_left
        FROM partition_key k, _snowflake_adopt_try(format(
            'EXPLAIN (FORMAT JSON) SELECT FROM %s WHERE %I = %s', k.root, k.name, new_id)) t
    )
    SELECT CASE WHEN p.none_left THEN 'blocker' ELSE 'warning' END, format('table %s', p.root),
        format('%s partition for a new ID in %I, such as %s.',
               CASE WHEN p.none_left THEN 'It has no' ELSE 'It may have no' END, p.name, new_id),
        'Add one. snowflake_min_id gives the bounds for a span of time.'
    FROM pruned p WHERE p.none_left OR NOT p.is_known;
END;
COMMENT ON FUNCTION _snowflake_adopt_check_partitions IS
    'internal: partitioned tables that have no place for new IDs';

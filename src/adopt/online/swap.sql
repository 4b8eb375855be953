-- The swap: one short transaction that reads no table, and puts the twins in place.
--
-- requires: adopt/online/late_keys.sql

-- The SQL that gives twins all that their columns have, and then their names.
CREATE FUNCTION snowflake_internal.swap_columns(
    cols snowflake_internal.id_column[], deps snowflake_internal.dependent[])
RETURNS text
LANGUAGE sql STABLE AS $$
    WITH col AS MATERIALIZED (
        SELECT c.rel, c.num, c.name, c.inherited, a.attnotnull, a.attidentity, twin,
            (SELECT count(*) FROM pg_partition_ancestors(c.rel)) AS level,
            twin_name(c.label) AS spare_name
        FROM unnest(cols) c JOIN pg_attribute a ON (a.attrelid, a.attnum) = (c.rel, c.num),
            twin_column(c.name) twin
    ), not_null AS (
        -- From PostgreSQL 18, NOT NULL is a constraint, with a name and perhaps a comment.
        SELECT c.*, k.conname, obj_description(k.oid, 'pg_constraint') AS comment
        FROM col c
        LEFT JOIN pg_constraint k ON k.conrelid = c.rel AND k.contype = 'n' AND k.conkey[1] = c.num
        WHERE c.attnotnull AND NOT EXISTS (
            SELECT FROM pg_inherits i JOIN pg_attribute a ON a.attrelid = i.inhparent
            WHERE i.inhrelid = c.rel AND a.attname = c.name AND a.attnotnull)
    ), own_sequence AS (
        SELECT c.*, s.*, t.relnamespace::regnamespace AS schema, d.deptype = 'i' AS is_identity,
            CASE s.seqtypid WHEN 'int2'::regtype THEN 32767 ELSE 2147483647 END AS type_max
        FROM col c
        JOIN pg_depend d ON (d.refclassid, d.refobjid, d.refobjsubid, d.classid)
            = ('pg_class'::regclass, c.rel, c.num, 'pg_class'::regclass)
        JOIN pg_sequence s ON s.seqrelid = d.objid
        JOIN pg_class t ON t.oid = s.seqrelid
    ), statement (phase, level, sql) AS (
        -- This comes first, because the proof goes with the first old column.
        SELECT 1, n.level, CASE WHEN n.conname IS NULL
            THEN format('ALTER TABLE %s ALTER COLUMN %I SET NOT NULL;', n.rel, n.twin)
            ELSE format('ALTER TABLE %s ADD CONSTRAINT %I NOT NULL %I;',
                        n.rel, n.spare_name, n.twin) END
        FROM not_null n
        UNION ALL
        SELECT 2, 0,
            format('ALTER SEQUENCE %s OWNED BY %s.%I;', s.seqrelid::regclass, s.rel, s.twin)
        FROM own_sequence s WHERE NOT s.is_identity
        UNION ALL
        -- An identity's sequence cannot change columns, so a new one takes its name and its place.
        SELECT 2, 0, concat(
            format(E'ALTER SEQUENCE %s RENAME TO %I;\n', s.seqrelid::regclass, s.spare_name),
            format('ALTER TABLE %s ALTER COLUMN %I ADD GENERATED %s AS IDENTITY (SEQUENCE NAME %s',
                   s.rel, s.twin, CASE s.attidentity WHEN 'a' THEN 'ALWAYS' ELSE 'BY DEFAULT' END,
                   s.seqrelid::regclass),
            ' START ', s.seqstart, ' INCREMENT ', s.seqincrement, ' CACHE ', s.seqcache,
            ' MINVALUE ' || nullif(s.seqmin, -1 - s.type_max),
            ' MAXVALUE ' || nullif(s.seqmax, s.type_max), CASE WHEN s.seqcycle THEN ' CYCLE' END,
            format(E');\nSELECT setval(%L, last_value, is_called) FROM %s.%I;',
                   s.seqrelid::regclass, s.schema, s.spare_name))
        FROM own_sequence s WHERE s.is_identity
        UNION ALL
        SELECT 3, c.level, format('ALTER TABLE ONLY %s ALTER COLUMN %I SET DEFAULT %s;',
                                  c.rel, c.twin, pg_get_expr(d.adbin, d.adrelid))
        FROM col c JOIN pg_attrdef d ON (d.adrelid, d.adnum) = (c.rel, c.num)
        WHERE d.oid NOT IN (SELECT dep.id FROM unnest(deps) dep WHERE dep.kind = 'default value')
        UNION ALL
        SELECT 3, c.level, twin_settings(c.rel, c.num) FROM col c
        UNION ALL
        SELECT 3, c.level, format('COMMENT ON COLUMN %s.%I IS %L;', c.rel, c.twin, comment)
        FROM col c, col_description(c.rel, c.num) comment
        UNION ALL
        SELECT 4, 0, format(E'ALTER TABLE %1$s DROP COLUMN %2$I;\n'
                            'ALTER TABLE %1$s RENAME COLUMN %3$I TO %2$I;', c.rel, c.name, c.twin)
        FROM col c WHERE NOT c.inherited
        UNION ALL
        SELECT 5, n.level, concat(
            format('ALTER TABLE %s RENAME CONSTRAINT %I TO %I;', n.rel, n.spare_name, n.conname),
            format(E'\nCOMMENT ON CONSTRAINT %I ON %s IS ', n.conname, n.rel)
                || quote_literal(n.comment) || ';')
        FROM not_null n WHERE n.conname IS NOT NULL
    )
    SELECT string_agg(s.sql, E'\n' ORDER BY s.phase, s.level, s.sql) FROM statement s;
$$;

-- The SQL that makes a twin the index.
CREATE FUNCTION snowflake_internal.swap_index(id oid, twin name, nums smallint[]) RETURNS text
LANGUAGE sql STABLE AS $$
    SELECT concat_ws(E'\n',
        CASE WHEN k.oid IS NULL
            THEN format('ALTER INDEX %s.%I RENAME TO %I;',
                        c.relnamespace::regnamespace, twin, c.relname)
            ELSE format('ALTER TABLE %s ADD CONSTRAINT %I %s USING INDEX %I;', i.indrelid::regclass,
                k.conname, CASE k.contype WHEN 'p' THEN 'PRIMARY KEY' ELSE 'UNIQUE' END, twin) END,
        (SELECT string_agg(format('ALTER TABLE %s RENAME COLUMN %I TO %I;', id::regclass,
                                  twin_column(a.attname), a.attname), E'\n')
         FROM pg_attribute a
         WHERE a.attrelid = i.indrelid AND a.attnum = ANY (nums) AND a.attnum = ANY (i.indkey)),
        (SELECT format('ALTER INDEX %s ATTACH PARTITION %s;', p.inhparent::regclass, id::regclass)
         FROM pg_inherits p WHERE p.inhrelid = id))
    FROM pg_index i
    JOIN pg_class c ON c.oid = i.indexrelid
    LEFT JOIN pg_constraint k
        ON (k.conrelid, k.conindid) = (i.indrelid, c.oid) AND k.contype IN ('p', 'u')
    WHERE i.indexrelid = id;
$$;

-- The SQL that swaps these tables' twins in, and whether all of them are ready.
-- The locking run's steps drop and remake all that depends on the columns. Here they are given
-- other SQL for whatever would have to read a table.
CREATE FUNCTION snowflake_internal.swap_plan(
    tables regclass[], twinned snowflake_internal.id_column[],
    OUT sql text, OUT relations regclass[], OUT late snowflake_internal.late_key[],
    OUT objects bigint, OUT is_ready boolean)
LANGUAGE sql AS $$
    WITH found (cols) AS MATERIALIZED (
        SELECT ARRAY(
            SELECT c FROM unnest(twinned) c
            WHERE coalesce(pg_partition_root(c.rel), c.rel) = ANY (tables))
    ), given (cols, deps) AS MATERIALIZED (
        SELECT cols, ARRAY(
            SELECT d FROM dependents(cols) d
            WHERE NOT is_online_object(d.label))
        FROM found
    ), dep AS MATERIALIZED (
        SELECT d AS whole, d.kind, d.id, d.host, t.name AS twin, t.is_valid AS twin_is_valid,
            k.contype, k.conname, k.confrelid, k.coninhcount, k.conparentid, k.convalidated,
            CASE WHEN k.contype = 'f' AND k.conparentid = 0 AND k.convalidated AND t.id IS NULL
                THEN ARRAY(SELECT l FROM make_late(d.id) l) ELSE '{}' END AS late
        FROM given
        CROSS JOIN unnest(deps) d
        LEFT JOIN twin_objects(twinned, deps) t ON (t.id, t.label) = (d.id, d.label)
        LEFT JOIN pg_constraint k ON (k.tableoid, k.oid) = (d.class, d.id)
        -- An earlier swap, that of the referring table, deals with such a key.
        WHERE t.kind IS DISTINCT FROM 'f' OR partition_root(d.host) = ANY (tables)
            OR NOT EXISTS (
                SELECT FROM unnest(twinned) c WHERE c.rel = d.host AND c.num = ANY (k.conkey))
    ), changed (deps) AS MATERIALIZED (
        SELECT ARRAY(
            SELECT jsonb_populate_record(d.whole, CASE
                WHEN d.kind = 'index' AND d.twin IS NOT NULL THEN jsonb_build_object(
                    'drop_sql', CASE WHEN NOT EXISTS (SELECT FROM pg_inherits WHERE inhrelid = d.id)
                        THEN coalesce((
                            SELECT format('ALTER TABLE %s DROP CONSTRAINT %I;', d.host, k.conname)
                            FROM pg_constraint k
                            WHERE (k.conrelid, k.conindid) = (d.host, d.id) AND k.contype <> 'f'),
                            format('DROP INDEX %s;', d.id::regclass)) END,
                    'create_sql', swap_index(d.id, d.twin, ARRAY(
                        SELECT c.num FROM given, unnest(cols) c WHERE c.rel = d.host)))
                WHEN d.twin IS NOT NULL OR d.contype = 'c' AND d.coninhcount = 0
                THEN jsonb_build_object(
                    'drop_sql', format('ALTER TABLE %s DROP CONSTRAINT %I;', d.host, d.conname),
                    'create_sql', CASE WHEN d.twin IS NULL
                        THEN format('ALTER TABLE %s ADD CONSTRAINT %I %s;',
                                    d.host, d.conname, pg_get_constraintdef(d.id))
                        ELSE format('ALTER TABLE %s RENAME CONSTRAINT %I TO %I;',
                                    d.host, d.twin, d.conname) END)
                -- A partition's CHECK gets its comment back after its parent's has got its name.
                WHEN d.contype = 'c' THEN jsonb_build_object('depth', (d.whole).depth + 1)
                WHEN d.late <> '{}' OR d.conparentid <> 0 AND d.convalidated
                    THEN '{"create_sql": null}'
                ELSE '{}' END)
            FROM dep d)
    ), step AS MATERIALIZED (
        SELECT s.* FROM given, changed, locking_steps(cols, changed.deps, '{}') WITH ORDINALITY s
    ), late_key AS (
        SELECT l AS whole, l.* FROM dep d, unnest(d.late) l
    )
    SELECT concat_ws(E'\n',
            (SELECT string_agg(format(E'DROP TRIGGER %I ON %s;\nDROP FUNCTION %s;',
                coalesce(t.name::text, copier_name(root)), root,
                copier_function(root)), E'\n')
             FROM unnest(tables) root LEFT JOIN copiers() t ON t.rel = root),
            (SELECT string_agg(s.sql, E'\n' ORDER BY ordinality) FROM step s WHERE action = 'drop'),
            swap_columns(cols, deps),
            (SELECT string_agg(s.sql, E'\n' ORDER BY ordinality) FROM step s
             WHERE action = 'remake'),
            (SELECT string_agg(format(E'ALTER TABLE %1$s ADD CONSTRAINT %2$I %3$s NOT VALID;\n'
                'COMMENT ON CONSTRAINT %2$I ON %1$s IS %4$L;',
                l.rel, l.name, l.definition, '~snowflake_late ' || l.note::text), E'\n')
             FROM late_key l),
            'SELECT snowflake_internal.discard_plans();'),
        ARRAY(
            SELECT unnest(tables)
            UNION
            SELECT partition_root(rel)
            FROM dep d, unnest(ARRAY[d.host, nullif(d.confrelid, 0)::regclass]) rel
            WHERE rel IS NOT NULL),
        ARRAY(SELECT l.whole FROM late_key l),
        cardinality(cols) + (SELECT count(*) FROM dep),
        NOT EXISTS (SELECT FROM twin_proofs(cols) p WHERE p.is_valid IS NOT TRUE)
            AND tables <@ ARRAY(SELECT c.rel FROM unnest(cols) c)
            AND NOT EXISTS (SELECT FROM step s WHERE s.action = 'refresh')
            AND NOT EXISTS (
                SELECT FROM dep d
                WHERE d.twin IS NOT NULL AND d.twin_is_valid IS NOT TRUE
                    OR (d.whole).create_sql IS NULL)
    FROM given;
$$;

-- The statements, or an error.
CREATE FUNCTION snowflake_internal.require_ready(is_ready boolean, statements text) RETURNS text
LANGUAGE plpgsql
AS $$
BEGIN
    IF is_ready THEN
        RETURN statements;
    END IF;
    RAISE object_not_in_prerequisite_state USING
        MESSAGE = 'the tables have changed since the plan was made';
END
$$;

-- An error unless each column that refers to these is wide or has a twin.
-- A foreign key that is newer than the plan may come from a column that could not hold a new ID.
CREATE FUNCTION snowflake_internal.require_twins(rels regclass[], names name[]) RETURNS text
LANGUAGE sql STABLE SET search_path = snowflake_internal, pg_temp AS $$
    SELECT require_ready(NOT EXISTS (
        SELECT c.rel, c.num FROM unnest(id_columns('{}', ARRAY(
            SELECT ROW(a.attrelid, a.attnum)::column_ref
            FROM unnest(rels, names) c (rel, name)
            JOIN pg_attribute a ON (a.attrelid, a.attname) = (c.rel, c.name)))) c
        WHERE c.wide_type IS NOT NULL
        EXCEPT
        SELECT c.rel, c.num FROM unnest(twinned_columns()) c), NULL);
$$;

-- Swap twins in, and then set the defaults.
-- The first plan may be hours old, and dropping a column would silently drop an index that has been
-- made since. So the swap is planned again, while the caller holds off changes to the schema, but
-- before any client has to wait. What can still be created, such as a view, makes the drop fail.
CREATE FUNCTION snowflake_internal.swap_twins(
    tables regclass[], relations regclass[], defaults text)
RETURNS void
LANGUAGE sql SET search_path = snowflake_internal, pg_temp AS $$
    SELECT run_briefly(swap_twins.relations, 'ACCESS EXCLUSIVE',
        require_ready(
            p.is_ready AND p.relations <@ swap_twins.relations,
            concat_ws(E'\n', p.sql, defaults)))
    FROM swap_plan(tables, twinned_columns()) p;
$$;

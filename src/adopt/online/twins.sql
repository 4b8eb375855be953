-- Twins: the bigint columns, and the indexes and constraints on them, that wait for the swap.
--
-- All that a run has done is found again in the catalog. Each object that it makes, other than a
-- column, has "~snowflake_" in its name, and a hash of its definition. So an object whose original
-- has changed since is no longer recognized, and is dropped and made anew.

-- A step that pg_snowflake carries out.
CREATE TYPE snowflake_internal.online_task AS (
    action snowflake_internal.step_action,
    object text,
    detail text,
    sql text,
    bytes bigint,         -- the disk that it may need
    relations regclass[], -- the tables and views that it waits for
    lock_mode text,       -- NULL unless it stops writes, and so must lock briefly
    command text          -- what the client sends, if that is not just the SQL
);

-- The name of a column's twin.
-- A subscriber needs a column of this name, so it does not depend on anything local.
CREATE FUNCTION snowflake_internal.twin_column(col name) RETURNS name
LANGUAGE sql IMMUTABLE AS $$
    SELECT '_snowflake_' || CASE WHEN octet_length(col::text) <= 52 THEN col::text
        ELSE to_hex(hashtextextended(col::text, 0)) END;
$$;

-- A name for an online run's object.
-- The tilde makes a CHECK come after the user's, so that an error names theirs.
CREATE FUNCTION snowflake_internal.twin_name(definition text) RETURNS name
LANGUAGE sql IMMUTABLE AS $$
    SELECT '~snowflake_' || to_hex(hashtextextended(definition, 0));
$$;

-- Whether an online run made this object.
CREATE FUNCTION snowflake_internal.is_online_object(label text) RETURNS boolean
LANGUAGE sql IMMUTABLE AS $$
    SELECT strpos(label, '~snowflake_') > 0;
$$;

-- These columns, to be widened only.
CREATE FUNCTION snowflake_internal.columns_to_widen(rels regclass[], nums smallint[])
RETURNS snowflake_internal.id_column[]
LANGUAGE sql STABLE AS $$
    SELECT ARRAY(
        SELECT jsonb_populate_record(NULL::id_column, jsonb_build_object(
            'rel', a.attrelid, 'num', a.attnum, 'name', a.attname,
            'label', format('column %s.%I', c.rel, a.attname), 'type', a.atttypid,
            'wide_type', CASE t.typcategory WHEN 'A' THEN 'int8[]' ELSE 'int8' END,
            'inherited', a.attinhcount > 0,
            'is_key', false, 'is_root', false, 'gets_default', false, 'by_value', false))
        FROM unnest(rels, nums) c (rel, num)
        JOIN pg_attribute a ON (a.attrelid, a.attnum) = (c.rel, c.num)
        JOIN pg_type t ON t.oid = a.atttypid
        ORDER BY a.attrelid, a.attnum);
$$;

-- The triggers that fill twin columns.
CREATE FUNCTION snowflake_internal.copiers()
RETURNS TABLE (id oid, rel regclass, name name, is_clone boolean, routine regprocedure)
LANGUAGE sql STABLE AS $$
    SELECT t.oid, t.tgrelid::regclass, t.tgname, t.tgparentid <> 0, t.tgfoid::regprocedure
    FROM pg_trigger t WHERE is_online_object(t.tgname::text);
$$;

-- The columns that have twins now.
-- A twin is kept equal to its column only while our trigger's WHEN clause reads them both.
CREATE FUNCTION snowflake_internal.twinned_columns() RETURNS snowflake_internal.id_column[]
LANGUAGE sql STABLE AS $$
    WITH watched AS MATERIALIZED (
        SELECT DISTINCT t.rel, a.attname
        FROM copiers() t
        JOIN pg_depend d ON (d.classid, d.objid, d.refclassid, d.refobjid)
            = ('pg_trigger'::regclass, t.id, 'pg_class'::regclass, t.rel)
        JOIN pg_attribute a ON (a.attrelid, a.attnum) = (d.refobjid, d.refobjsubid)
        WHERE NOT t.is_clone
    )
    SELECT columns_to_widen(array_agg(tree.rel), array_agg(a.attnum))
    FROM watched c
    JOIN watched twin
        ON (twin.rel, twin.attname) = (c.rel, twin_column(c.attname))
    CROSS JOIN LATERAL (SELECT c.rel UNION SELECT relid FROM pg_partition_tree(c.rel)) tree (rel)
    JOIN pg_attribute a ON (a.attrelid, a.attname) = (tree.rel, c.attname);
$$;

-- The twin columns, orphaned or not.
-- A name is not proof enough to drop a column, so each twin has a comment too. A twin is orphaned
-- when its column is dropped or renamed, or when its table is detached, or is a copy.
CREATE FUNCTION snowflake_internal.marked_twins()
RETURNS TABLE (rel regclass, num smallint, name name, inherited boolean, is_orphan boolean)
LANGUAGE sql STABLE AS $$
    SELECT a.attrelid::regclass, a.attnum, a.attname, a.attinhcount > 0,
        (a.attrelid, a.attname) NOT IN (
            SELECT c.rel::oid, twin_column(c.name)
            FROM unnest(twinned_columns()) c)
    FROM pg_description d
    JOIN pg_class t ON (t.tableoid, t.oid) = (d.classoid, d.objoid)
    JOIN pg_attribute a ON (a.attrelid, a.attnum) = (d.objoid, d.objsubid)
    WHERE d.description = '~snowflake_twin' AND starts_with(a.attname, '_snowflake_')
        AND t.relkind IN ('r', 'p') AND t.relpersistence <> 't';
$$;

-- The CHECK on the twins of each table with rows; is_valid is NULL if it is missing.
-- The proof is a CHECK that each twin equals its column. Once it is validated, no row can be lost
-- in the swap, whatever happened to the fill. It also spares SET NOT NULL its scan.
CREATE FUNCTION snowflake_internal.twin_proofs(cols snowflake_internal.id_column[])
RETURNS TABLE (rel regclass, name name, expression text, is_valid boolean)
LANGUAGE sql STABLE AS $$
    SELECT p.rel, twin_name(p.expression), p.expression, k.convalidated
    FROM (
        SELECT c.rel, string_agg(format(CASE
                WHEN a.attnotnull THEN '%1$I IS NOT NULL AND %1$I = %2$I::%3$s'
                ELSE '%1$I IS NOT DISTINCT FROM %2$I::%3$s' END,
            twin_column(c.name), c.name, c.wide_type), ' AND ' ORDER BY c.name)
        FROM unnest(cols) c
        JOIN pg_class t ON t.oid = c.rel AND t.relkind = 'r'
        JOIN pg_attribute a ON (a.attrelid, a.attnum) = (c.rel, c.num)
        GROUP BY c.rel
    ) p (rel, expression)
    LEFT JOIN pg_constraint k
        ON (k.conrelid, k.conname) = (p.rel, twin_name(p.expression));
$$;

-- A column list, with twins put in.
CREATE FUNCTION snowflake_internal.twin_list(rel oid, nums smallint[], twinned smallint[])
RETURNS text
LANGUAGE sql STABLE AS $$
    SELECT (
        SELECT string_agg(quote_ident(CASE WHEN a.attnum = ANY (twinned)
            THEN twin_column(a.attname) ELSE a.attname END), ', ' ORDER BY n.place)
        FROM unnest(nums) WITH ORDINALITY n (num, place)
        JOIN pg_attribute a ON (a.attrelid, a.attnum) = (rel, n.num));
$$;

-- The indexes, CHECKs and foreign keys that get twins; is_valid is NULL if missing.
-- A foreign key that is left out here is checked after the swap instead (late_keys.sql).
CREATE FUNCTION snowflake_internal.twin_objects(
    twinned snowflake_internal.id_column[], deps snowflake_internal.dependent[])
RETURNS TABLE (
    kind "char", id oid, label text, rel regclass, parent regclass, name name, definition text,
    is_valid boolean)
LANGUAGE sql STABLE AS $$
    WITH tbl (rel, nums) AS MATERIALIZED (
        SELECT c.rel::oid, array_agg(c.num ORDER BY c.name) FROM unnest(twinned) c GROUP BY 1
    ), dep AS MATERIALIZED (
        SELECT d.kind, d.id, d.label, d.host, t.relkind, coalesce(tbl.nums, '{}') AS nums
        FROM unnest(deps) d JOIN pg_class t ON t.oid = d.host LEFT JOIN tbl ON tbl.rel = t.oid
        WHERE NOT is_online_object(d.label)
    ), original (kind, id, label, rel, parent, nums, definition) AS (
        SELECT 'i'::"char", d.id, d.label, d.host, NULL::oid, d.nums, pg_get_indexdef(d.id)
        FROM dep d WHERE d.kind = 'index' AND d.relkind = 'r'
        UNION ALL
        SELECT 'c', d.id, d.label, d.host, NULL, d.nums, pg_get_constraintdef(d.id)
        FROM dep d JOIN pg_constraint k ON k.oid = d.id
        WHERE d.kind = 'table constraint' AND k.contype = 'c' AND k.coninhcount = 0
            AND k.convalidated
        UNION ALL
        SELECT 'f', d.id, d.label, d.host, k.confrelid, '{}',
            format('FOREIGN KEY (%s) REFERENCES %s(%s)%s',
                twin_list(k.conrelid, k.conkey, d.nums), k.confrelid::regclass,
                twin_list(k.confrelid, k.confkey, theirs.nums),
                substring(def FROM '\)([A-Z ]*)$'))
        FROM dep d
        JOIN pg_constraint k ON k.oid = d.id
        JOIN pg_class parent ON parent.oid = k.confrelid
        JOIN pg_index i ON i.indexrelid = k.conindid
        LEFT JOIN tbl ON tbl.rel = k.confrelid
        CROSS JOIN coalesce(tbl.nums, '{}') theirs (nums)
        CROSS JOIN pg_get_constraintdef(k.oid) def
        WHERE d.kind = 'table constraint' AND k.contype = 'f' AND k.conparentid = 0
            AND k.convalidated
            -- A partitioned table takes no NOT VALID key, and no ready index for its primary key.
            AND d.relkind = 'r' AND parent.relkind = 'r' AND NOT parent.relispartition
            -- A twin has no default, and SET CONSTRAINTS with a name would not defer it.
            AND 'd' NOT IN (k.confupdtype, k.confdeltype) AND k.condeferrable = k.condeferred
            -- If the twin acted first, a row would be updated twice. Or it would change the key's
            -- other columns, and the original would no longer find the row.
            AND k.confupdtype IN ('a', 'r') AND k.confdeltype <> 'n'
            AND def !~ 'SET NULL \(|, PERIOD '
            -- It would depend on the old index, if that only includes a widened column.
            AND (k.confkey && theirs.nums OR NOT i.indkey::smallint[] && theirs.nums)
    )
    SELECT o.kind, o.id, o.label, o.rel, o.parent::regclass, n.name, o.definition, CASE o.kind
        WHEN 'i' THEN (
            SELECT i.indisvalid FROM pg_index i JOIN pg_class c ON c.oid = i.indexrelid
            WHERE (i.indrelid, c.relname) = (o.rel, n.name))
        ELSE (
            SELECT k.convalidated FROM pg_constraint k
            WHERE (k.conrelid, k.conname) = (o.rel, n.name)) END
    FROM original o, twin_name(
        concat(o.label, o.definition, twin_list(o.rel, o.nums, '{}'))) n (name);
$$;

-- The definitions of indexes and CHECKs, with other names for some columns.
-- Only the server can tell a column from a function or type of the same name. So the definitions
-- are tried on an empty copy of the table, whose columns are then renamed. All of it is undone.
CREATE FUNCTION snowflake_internal.reworded_definitions(
    rel regclass, indexes oid[], checks oid[], names name[], twins name[])
RETURNS TABLE (id oid, definition text)
LANGUAGE plpgsql
SET search_path = pg_catalog, pg_temp
AS $$
DECLARE
    statement text;
    copy regclass;
BEGIN
    EXECUTE format('CREATE TEMP TABLE snowflake_copy (LIKE %s)', rel);
    copy := 'pg_temp.snowflake_copy';
    FOR statement IN
        SELECT format('CREATE %s INDEX %I ON %s %s', u.word, 'snowflake_' || c.oid, copy, substr(
            pg_get_indexdef(c.oid),
            length(format('CREATE %sINDEX %I ON %s ', u.word, relname, rel))))
        FROM pg_index i JOIN pg_class c ON c.oid = i.indexrelid,
            LATERAL (SELECT CASE WHEN i.indisunique THEN 'UNIQUE ' END) u (word)
        WHERE c.oid = ANY (indexes)
        UNION ALL
        SELECT format('ALTER TABLE %s ADD CONSTRAINT %I %s', copy, k, pg_get_constraintdef(k))
        FROM unnest(checks) k
    LOOP
        EXECUTE statement;
    END LOOP;
    FOR i IN 1 .. coalesce(cardinality(names), 0) LOOP
        EXECUTE format('ALTER TABLE %s DROP COLUMN IF EXISTS %I', copy, twins[i]);
        EXECUTE format('ALTER TABLE %s RENAME COLUMN %I TO %I', copy, names[i], twins[i]);
    END LOOP;

    RETURN QUERY
        SELECT old.oid, concat(
            substring(left(def, length(def) - length(predicate)) FROM 'USING .*'),
            ' TABLESPACE ' || quote_ident(s.spcname), predicate)
        FROM pg_index i
        JOIN pg_class c ON c.oid = i.indexrelid
        JOIN unnest(indexes) original ON c.relname = 'snowflake_' || original
        JOIN pg_class old ON old.oid = original
        LEFT JOIN pg_tablespace s ON s.oid = old.reltablespace
        CROSS JOIN pg_get_indexdef(c.oid) def
        CROSS JOIN coalesce(' WHERE ' || pg_get_expr(i.indpred, copy), '') predicate
        WHERE i.indrelid = copy
        UNION ALL
        SELECT original, pg_get_constraintdef(k.oid)
        FROM unnest(checks) original
        JOIN pg_constraint k ON (k.conrelid, k.conname) = (copy, original::text);
    RAISE SQLSTATE 'SFUND';
EXCEPTION WHEN SQLSTATE 'SFUND' THEN
    RETURN;
END
$$;

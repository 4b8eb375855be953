-- A number in a layout's first hour had a time, and now has none. What was stored from that time is
-- stale: indexes are rebuilt, columns and materialized views are named, and a constraint that such
-- a row now breaks stops the update. Users' expressions run only as their table's owner.

CREATE FUNCTION snowflake_internal.old_key_condition(expressions pg_node_tree, tbl oid) RETURNS text
    AS 'MODULE_PATHNAME', 'snowflake_old_key_condition' LANGUAGE c STRICT;

-- All that calls a changed function, also through users' views, operators and SQL-standard bodies.
CREATE FUNCTION snowflake_internal.changed_objects() RETURNS TABLE (catalog oid, id oid)
LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    WITH RECURSIVE changed (catalog, id) AS (
        SELECT p.tableoid, p.oid
        FROM pg_proc p JOIN pg_extension e ON e.extnamespace = p.pronamespace
        WHERE e.extname = 'snowflake' AND p.proname IN (
            'snowflake_timestamp', 'snowflake_decode', 'snowflake_in_range', 'snowflake_make')
        UNION
        SELECT coalesce(v.tableoid, d.classid), coalesce(v.oid, d.objid)
        FROM changed c
        JOIN pg_depend d ON (d.refclassid, d.refobjid) = (c.catalog, c.id) AND d.deptype = 'n'
        LEFT JOIN pg_rewrite r ON (r.tableoid, r.oid, r.rulename) = (d.classid, d.objid, '_RETURN')
        LEFT JOIN pg_class v ON v.oid = r.ev_class
        WHERE c.catalog IN ('pg_proc'::regclass, 'pg_operator'::regclass) OR (v.oid IS NOT NULL
            AND (SELECT relkind FROM pg_class WHERE oid = c.id) IN ('v', 'm')))
    SELECT * FROM changed
$$;

-- Before PostgreSQL 15, it is the table that depends on what its generated columns call.
CREATE FUNCTION snowflake_internal.changed_columns() RETURNS SETOF pg_attrdef
LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    SELECT g.* FROM pg_attrdef g
    JOIN pg_attribute a ON (a.attrelid, a.attnum) = (g.adrelid, g.adnum) AND a.attgenerated <> ''
    WHERE (g.tableoid, g.oid) IN (SELECT * FROM snowflake_internal.changed_objects())
        OR ('pg_class'::regclass, g.adrelid) IN (SELECT * FROM snowflake_internal.changed_objects())
$$;

-- Each rule that may now be broken, as a condition for the rows that break it.
CREATE FUNCTION snowflake_internal.changed_rules() RETURNS TABLE (tbl oid, broken text, remedy text)
LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    WITH changed AS (SELECT * FROM snowflake_internal.changed_objects()),
        generated AS (SELECT * FROM snowflake_internal.changed_columns())
    SELECT conrelid, format('NOT (%s)', pg_get_expr(conbin, conrelid)),
        format('ALTER TABLE %s DROP CONSTRAINT %I;', conrelid::regclass, conname)
    FROM pg_constraint k
    WHERE contype = 'c' AND convalidated AND conrelid <> 0 AND ((tableoid, oid) IN (TABLE changed)
        OR EXISTS (SELECT FROM generated WHERE adrelid = conrelid AND adnum = ANY (conkey)))
    UNION ALL
    SELECT attrelid, format('num_nulls(%I) > %s', attname, (NOT attnotnull)::integer),
        format('ALTER TABLE %s ALTER %I DROP %s;', attrelid::regclass, attname,
            CASE WHEN attnotnull THEN 'NOT NULL' ELSE 'EXPRESSION' END)
    FROM generated JOIN pg_attribute ON (attrelid, attnum) = (adrelid, adnum)
    UNION ALL
    SELECT attrelid, format('num_nulls(%I::text::%s) > 1', attname, atttypid::regtype),
        format('ALTER DOMAIN %s DROP CONSTRAINT %I;', contypid::regtype, conname)
    FROM pg_constraint k JOIN pg_attribute ON atttypid = contypid AND contypid <> 0
    WHERE convalidated AND (k.tableoid, k.oid) IN (TABLE changed)
    UNION ALL
    SELECT relid, format('NOT (%s)', pg_get_partition_constraintdef(relid)),
        format('ALTER TABLE %s DETACH PARTITION %s;', parentrelid, relid)
    FROM pg_partitioned_table, pg_partition_tree(partrelid)
    WHERE ('pg_class'::regclass, partrelid) IN (TABLE changed) AND isleaf
        AND pg_get_partition_constraintdef(relid) IS NOT NULL
$$;

-- Whether a row of the table meets the condition, or makes it fail. Generated columns are computed
-- anew, as they are by a restore.
CREATE FUNCTION snowflake_internal.has_row(tbl oid, condition text) RETURNS boolean
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN (
        SELECT snowflake_internal.run_as(relowner, format(
            'SELECT EXISTS (SELECT FROM (SELECT tableoid, %s FROM ONLY %s) %I WHERE %s)',
            string_agg(coalesce(
                '(' || pg_get_expr(adbin, adrelid) || ')::' || format_type(atttypid, atttypmod),
                quote_ident(attname)) || ' AS ' || quote_ident(attname), ', ' ORDER BY attnum),
            tbl::regclass, relname, condition))::boolean
        FROM pg_class c
        JOIN pg_attribute ON attrelid = c.oid AND attnum > 0 AND NOT attisdropped
        LEFT JOIN pg_attrdef ON (adrelid, adnum) = (attrelid, attnum) AND attgenerated <> ''
        WHERE c.oid = tbl AND relkind IN ('r', 'm') AND relispopulated AND relpersistence <> 't'
        GROUP BY relowner, relname);
EXCEPTION WHEN integrity_constraint_violation OR datetime_field_overflow THEN
    RETURN true;
END
$$;

CREATE PROCEDURE snowflake_internal.mend_old_keys()
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    remedies text := (
        SELECT string_agg(DISTINCT remedy, E'\n') FROM snowflake_internal.changed_rules()
        WHERE snowflake_internal.has_row(tbl, broken));
    stale record;
BEGIN
    IF remedies IS NOT NULL THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = 'cannot update extension "snowflake" while constraints need old keys'' times',
            DETAIL = 'A number in a layout''s first hour, such as a serial key, now has no time.',
            HINT = E'Run this, and update again:\n' || remedies;
    END IF;

    FOR stale IN
        SELECT indexrelid::regclass AS index, indrelid, concat_ws(' OR ', 'false',
            snowflake_internal.old_key_condition(indexprs, indrelid),
            snowflake_internal.old_key_condition(indpred, indrelid)) AS condition
        FROM pg_index
        WHERE indisvalid AND (indexprs IS NOT NULL OR indpred IS NOT NULL)
            AND ('pg_class'::regclass, indexrelid) IN (
                SELECT * FROM snowflake_internal.changed_objects())
    LOOP
        IF snowflake_internal.has_row(stale.indrelid, stale.condition) THEN
            EXECUTE format('REINDEX INDEX %s', stale.index);
        END IF;
    END LOOP;

    -- A generated column is computed anew only if a column that it reads is assigned.
    FOR stale IN
        SELECT adrelid::regclass AS tbl, attname, condition, (
            SELECT source.attname FROM pg_depend d
            JOIN pg_attribute source ON (attrelid, attnum) = (refobjid, refobjsubid)
            WHERE (classid, objid, objsubid) IN (
                    ('pg_attrdef'::regclass, g.oid, 0), ('pg_class'::regclass, adrelid, adnum))
                AND refobjid = adrelid AND attgenerated = ''
            ORDER BY attidentity, attnum LIMIT 1) AS source
        FROM snowflake_internal.changed_columns() g
        JOIN pg_attribute ON (attrelid, attnum) = (adrelid, adnum) AND attgenerated = 's',
            snowflake_internal.old_key_condition(adbin, adrelid) condition
    LOOP
        IF snowflake_internal.has_row(stale.tbl, stale.condition) THEN
            RAISE WARNING 'column % of table % holds false times for old keys',
                quote_ident(stale.attname), stale.tbl
            USING HINT = format(E'Refresh it:\nUPDATE ONLY %s SET %I = %2$I WHERE %3$s;',
                stale.tbl, stale.source, stale.condition);
        END IF;
    END LOOP;

    FOR stale IN
        SELECT oid::regclass AS view FROM pg_class WHERE relkind = 'm' AND relispopulated
            AND (tableoid, oid) IN (SELECT * FROM snowflake_internal.changed_objects())
    LOOP
        RAISE WARNING 'materialized view % may hold false times', stale.view
        USING HINT = format(E'Refresh it:\nREFRESH MATERIALIZED VIEW %s;', stale.view);
    END LOOP;
END
$$;

CALL snowflake_internal.mend_old_keys();

DROP ROUTINE snowflake_internal.mend_old_keys, snowflake_internal.has_row,
    snowflake_internal.changed_rules, snowflake_internal.changed_columns,
    snowflake_internal.changed_objects, snowflake_internal.old_key_condition;

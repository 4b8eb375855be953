-- requires: adopt/trace/trace_keys.sql

-- The columns that are too small for an ID, have no foreign key to a key, and may hold one, each
-- with the best evidence. A needless suspect costs four bytes a row, and a missed one stops the
-- application.
CREATE FUNCTION snowflake_internal.suspects(
    cols snowflake_internal.id_column[], hazards snowflake_internal.hazard[])
RETURNS TABLE (
    rel regclass, num smallint, name name, type text, reason text, certain boolean,
    can_widen boolean, in_code boolean)
LANGUAGE sql STABLE SET enable_nestloop = off AS $$
    WITH loose (refs) AS (
        SELECT ARRAY(
            SELECT ROW(rel, num)::column_ref FROM (
                SELECT * FROM small_columns()
                EXCEPT SELECT * FROM accounted_columns()
                EXCEPT SELECT c.rel, c.num FROM unnest(cols) c) remaining)
    ), named AS (
        SELECT n.* FROM loose, namesakes(cols, refs) n
    ), evidence (rel, num, rank, reason, certain) AS (
        SELECT h.rel, h.num, 1,
            format('The %s stores %s.%I in it.', h.object, h.key_rel, h.key_name), h.certain
        FROM unnest(hazards) h WHERE h.kind = 'overflow' AND h.rel IS NOT NULL
        UNION ALL
        SELECT h.rel, h.num, 2,
            format('The %s matches it with %s.%I.', h.object, h.key_rel, h.key_name), false
        FROM unnest(hazards) h
        WHERE h.kind = 'mismatch' AND (h.rel, h.num) IN (SELECT r.* FROM loose, unnest(refs) r)
        UNION ALL
        SELECT n.rel, n.num, 3, n.reason, false FROM loose, table_copies(cols, refs) n
        UNION ALL
        SELECT n.rel, n.num, CASE WHEN n.is_clear THEN 4 ELSE 6 END, n.reason, false FROM named n
        WHERE n.reason IS NOT NULL
        UNION ALL
        SELECT v.rel, v.num, 5, v.reason, false FROM value_matches(cols, ARRAY(
            SELECT ROW(n.rel, n.num)::column_ref FROM named n WHERE NOT n.is_clear)) v
    )
    SELECT DISTINCT ON (e.rel, e.num) e.rel, e.num, a.attname,
        format_type(a.atttypid, a.atttypmod), e.reason, e.certain,
        t.relkind IN ('r', 'p') AND is_users_own(t.tableoid, t.oid)
            AND coalesce(nullif(y.typelem, 0), y.oid)::regtype
                = ANY ('{int2,int4,float4,float8,numeric}'::regtype[]),
        e.rank <= 2
    FROM evidence e
    JOIN pg_class t ON t.oid = e.rel
    JOIN pg_attribute a ON (a.attrelid, a.attnum) = (e.rel, e.num)
    JOIN pg_type y ON y.oid = a.atttypid
    ORDER BY e.rel, e.num, e.certain DESC, e.rank, e.reason;
$$;

-- The numeric columns and arrays of the user's tables that cannot hold 19 digits.
CREATE FUNCTION snowflake_internal.small_columns() RETURNS SETOF snowflake_internal.column_ref
LANGUAGE sql STABLE AS $$
    SELECT t.oid::regclass, a.attnum
    FROM pg_class t
    JOIN pg_attribute a ON a.attrelid = t.oid
    JOIN pg_type y ON y.oid = a.atttypid
    CROSS JOIN LATERAL (
        SELECT coalesce(nullif(y.typbasetype, 0), nullif(y.typelem, 0), y.oid)::regtype,
            greatest(a.atttypmod, y.typtypmod) - 4
    ) base (type, modifier)
    WHERE t.relkind IN ('r', 'p') AND t.relpersistence <> 't' AND is_users_own(t.tableoid, t.oid)
        AND a.attnum > 0 AND a.attinhcount = 0 AND a.attgenerated = ''
        AND (base.type = ANY ('{int2,int4,float4,float8}'::regtype[])
            -- The modifier of a numeric has the precision in its high half, and then the scale.
            OR base.type = 'numeric'::regtype AND base.modifier >> 16 BETWEEN 1 AND 18
                AND base.modifier & 65535 = 0);
$$;

-- The columns whose values are known to come from elsewhere: through a foreign key, from a sequence
-- of their own, or from a CHECK's list of codes.
CREATE FUNCTION snowflake_internal.accounted_columns() RETURNS SETOF snowflake_internal.column_ref
LANGUAGE sql STABLE AS $body$
    SELECT f.conrelid::regclass, unnest(f.conkey) FROM pg_constraint f WHERE f.contype = 'f'
    UNION ALL
    SELECT d.refobjid, d.refobjsubid::smallint
    FROM pg_class s JOIN pg_depend d ON (d.classid, d.objid) = (s.tableoid, s.oid)
    WHERE s.relkind = 'S' AND d.refclassid = s.tableoid
    UNION ALL
    SELECT k.conrelid, k.conkey[1] FROM pg_constraint k
    WHERE k.contype = 'c' AND cardinality(k.conkey) = 1
        AND pg_get_expr(k.conbin, k.conrelid) ~ $$\A\(\S+ = (ANY \(|\S+\)\Z)$$;
$body$;

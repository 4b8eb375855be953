-- Suspects: columns that are too small for an ID, have no foreign key to a key, and may hold one.
-- A needless suspect costs four bytes a row, and a missed one stops the application.
--
-- requires: adopt/namesakes.sql adopt/trace.sql

-- Each suspect, with the best evidence.
CREATE FUNCTION snowflake_internal.adopt_suspicions(
    cols snowflake_internal.adopt_column[], hazards snowflake_internal.adopt_hazard[])
RETURNS TABLE (
    rel regclass, num smallint, name name, type text, reason text, certain boolean,
    can_widen boolean, in_table boolean)
LANGUAGE sql STABLE SET enable_nestloop = off AS $body$
    WITH loose (places) AS MATERIALIZED (
        -- Nothing says where these get their values from.
        SELECT ARRAY(SELECT ROW(l.rel, l.num)::adopt_place FROM (
            SELECT a.attrelid, a.attnum
            FROM pg_class t
            JOIN pg_attribute a ON a.attrelid = t.oid
            JOIN pg_type y ON y.oid = a.atttypid
            CROSS JOIN LATERAL (
                SELECT coalesce(nullif(y.typbasetype, 0), nullif(y.typelem, 0), y.oid)::regtype,
                    greatest(a.atttypmod, y.typtypmod) - 4
            ) base (type, digits)
            WHERE t.relkind IN ('r', 'p') AND t.relpersistence <> 't'
                AND adopt_is_users(t.tableoid, t.oid)
                AND a.attnum > 0 AND a.attinhcount = 0 AND a.attgenerated = ''
                AND (base.type = ANY ('{int2,int4,float4,float8}'::regtype[])
                    OR base.type = 'numeric'::regtype AND base.digits >> 16 BETWEEN 1 AND 18
                        AND base.digits & 65535 = 0)
            EXCEPT SELECT c.rel, c.num FROM unnest(cols) c
            EXCEPT SELECT f.conrelid, unnest(f.conkey) FROM pg_constraint f WHERE f.contype = 'f'
            -- A CHECK that lists a column's values shows that it holds codes.
            EXCEPT SELECT k.conrelid, k.conkey[1] FROM pg_constraint k
                WHERE k.contype = 'c' AND cardinality(k.conkey) = 1
                    AND pg_get_expr(k.conbin, k.conrelid) ~ $$\A\(\S+ = (ANY \(|\S+\)\Z)$$
            EXCEPT SELECT d.refobjid, d.refobjsubid
                FROM pg_class s JOIN pg_depend d ON (d.classid, d.objid) = (s.tableoid, s.oid)
                WHERE s.relkind = 'S' AND d.refclassid = s.tableoid
        ) l (rel, num))
    ), evidence (rel, num, rank, reason, certain) AS (
        SELECT h.rel, h.num, 1,
            format('The %s stores %s.%I in it.', h.object, h.key_rel, h.key_name), h.certain
        FROM unnest(hazards) h WHERE h.kind = 'overflow' AND h.rel IS NOT NULL
        UNION ALL
        SELECT h.rel, h.num, 2,
            format('The %s matches it with %s.%I.', h.object, h.key_rel, h.key_name), false
        FROM unnest(hazards) h
        WHERE h.kind = 'mismatch' AND (h.rel, h.num) IN (SELECT p.* FROM loose, unnest(places) p)
        UNION ALL
        SELECT n.rel, n.num, 3, n.reason, false FROM loose, adopt_copies(cols, places) n
        UNION ALL
        SELECT n.rel, n.num, 4, n.reason, false
        FROM loose, adopt_namesakes(cols, places) n
    )
    SELECT DISTINCT ON (e.rel, e.num) e.rel, e.num, a.attname,
        format_type(a.atttypid, a.atttypmod), e.reason, e.certain,
        t.relkind IN ('r', 'p') AND adopt_is_users(t.tableoid, t.oid)
            AND coalesce(nullif(y.typelem, 0), y.oid)::regtype
                = ANY ('{int2,int4,float4,float8,numeric}'::regtype[]),
        t.relkind <> 'c'
    FROM evidence e
    JOIN pg_class t ON t.oid = e.rel
    JOIN pg_attribute a ON (a.attrelid, a.attnum) = (e.rel, e.num)
    JOIN pg_type y ON y.oid = a.atttypid
    ORDER BY e.rel, e.num, e.certain DESC, e.rank, e.reason;
$body$;

-- The columns that widen_suspects widens.
CREATE FUNCTION snowflake_internal.adopt_suspects(cols snowflake_internal.adopt_column[])
RETURNS TABLE (rel regclass, num smallint)
LANGUAGE sql AS $$
    SELECT s.rel, s.num
    FROM adopt_suspicions(cols, ARRAY(SELECT h FROM adopt_trace(cols) h)) s
    WHERE s.can_widen AND cols <> '{}';
$$;

-- A finding for each suspect.
CREATE FUNCTION snowflake_internal.adopt_check_suspects(
    cols snowflake_internal.adopt_column[], hazards snowflake_internal.adopt_hazard[])
RETURNS SETOF snowflake_internal.adopt_finding
LANGUAGE sql STABLE AS $body$
    SELECT CASE WHEN s.certain THEN 'blocker' ELSE 'warning' END, 'column ' || place,
        format('%s Its type, %s, is too small for new IDs.', s.reason, s.type),
        CASE WHEN s.can_widen THEN
                format('Add %L to "also", or call snowflake_adopt_all with widen_suspects.', place)
            WHEN s.in_table THEN
                'Give it a type that holds 19 digits, with ALTER TABLE ... ALTER COLUMN ... TYPE.'
            ELSE format('In the same transaction: ALTER TYPE %s ALTER ATTRIBUTE %I TYPE bigint%s;',
                        s.rel, s.name, substring(s.type FROM $$\[]$$))
        END
    FROM adopt_suspicions(cols, hazards) s, format('%s.%I', s.rel, s.name) place;
$body$;

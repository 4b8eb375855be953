-- Following the keys through the database's code. The C++ in this folder has the server's parser
-- analyze each statement, and runs none.

-- Where in code a new ID would go wrong.
CREATE TYPE snowflake_internal.hazard AS (
    kind text,         -- see Hazard::Kind in flow.hpp
    object text,       -- the function, view, rule, policy or index
    host oid,          -- the relation that this is, or is on
    key_rel regclass,  -- the column whose values get there
    key_name name,
    rel regclass,      -- the column that is too small or is assigned, if that is the hazard
    num smallint,
    what text,         -- otherwise the variable, cast, call or statement
    certain boolean
);

-- Where the code would go wrong if these columns held new IDs.
CREATE FUNCTION snowflake_internal.trace_keys(cols snowflake_internal.id_column[])
RETURNS SETOF snowflake_internal.hazard
AS 'MODULE_PATHNAME', 'snowflake_adopt_trace' LANGUAGE c STRICT
SET search_path = pg_catalog, pg_temp
-- The parser would repeat its notices about each function.
SET client_min_messages = error;

-- The database's own code; a trigger function once for each table.
CREATE FUNCTION snowflake_internal.user_code()
RETURNS TABLE (
    label text, routine oid, host oid, is_view boolean, tree pg_node_tree,
    source text, language name, path text, old_table name, new_table name, is_shared boolean)
LANGUAGE sql STABLE SET search_path = snowflake_internal, pg_temp SET enable_nestloop = off AS $$
    WITH stored (class, id, sub, host, is_view, tree) AS (
        SELECT 'pg_class'::regclass::oid, r.ev_class, 0, r.ev_class, true, r.ev_action
        FROM pg_rewrite r WHERE r.rulename = '_RETURN'
        UNION ALL
        SELECT r.tableoid, r.oid, 0, r.ev_class, false, part.tree
        FROM pg_rewrite r, LATERAL (VALUES (r.ev_qual), (r.ev_action)) part (tree)
        WHERE r.rulename <> '_RETURN' AND r.ev_enabled <> 'D'
        UNION ALL
        SELECT p.tableoid, p.oid, 0, p.polrelid, false, part.tree
        FROM pg_policy p, LATERAL (VALUES (p.polqual), (p.polwithcheck)) part (tree)
        UNION ALL
        SELECT c.tableoid, c.oid, 0, i.indrelid, false, i.indexprs
        FROM pg_index i JOIN pg_class c ON c.oid = i.indexrelid WHERE NOT c.relispartition
        UNION ALL
        SELECT 'pg_class'::regclass::oid, d.adrelid, d.adnum, d.adrelid, false, d.adbin
        FROM pg_attrdef d JOIN pg_attribute a ON (a.attrelid, a.attnum) = (d.adrelid, d.adnum)
        WHERE a.attgenerated <> '' AND a.attinhcount = 0
    ), fired AS (
        SELECT DISTINCT t.tgfoid, t.tgrelid, t.tgoldtable, t.tgnewtable, c.relnamespace
        FROM pg_trigger t JOIN pg_class c ON c.oid = t.tgrelid
        WHERE NOT t.tgisinternal AND t.tgparentid = 0 AND t.tgenabled <> 'D'
    )
    SELECT o.type || ' ' || o.identity, NULL::oid, s.host, s.is_view, s.tree,
        NULL, NULL::name, NULL, NULL::name, NULL::name, false
    FROM stored s, pg_identify_object(s.class, s.id, s.sub) o
    WHERE s.tree IS NOT NULL AND o.identity IS NOT NULL
        AND is_users_own('pg_class'::regclass, s.host)
    UNION ALL
    SELECT o.type || ' ' || o.identity, p.oid, f.tgrelid, false, p.prosqlbody,
        coalesce(pg_get_function_sqlbody(p.oid), p.prosrc), l.lanname,
        -- Without a path of its own, a function has the application's, which we can only guess.
        coalesce(
            (SELECT substr(setting, length('search_path=') + 1) FROM unnest(p.proconfig) setting
             WHERE starts_with(setting, 'search_path=')),
            concat_ws(', ', f.relnamespace::regnamespace, p.pronamespace::regnamespace,
                (SELECT nullif(reset_val, '') FROM pg_settings WHERE name = 'search_path'))),
        f.tgoldtable, f.tgnewtable, count(*) OVER (PARTITION BY p.oid) > 1
    FROM pg_proc p
    JOIN pg_language l ON l.oid = p.prolang
    CROSS JOIN pg_identify_object(p.tableoid, p.oid, 0) o
    LEFT JOIN fired f ON f.tgfoid = p.oid
    WHERE is_users_own(p.tableoid, p.oid) AND o.identity IS NOT NULL
        AND l.lanname NOT IN ('c', 'internal') AND NOT pg_is_other_temp_schema(p.pronamespace)
        AND (p.prorettype <> 'trigger'::regtype OR f.tgrelid IS NOT NULL);
$$;

-- The SQL to give a remade object its owner, comments and settings.
CREATE FUNCTION snowflake_internal.properties_sql(
    dep snowflake_internal.dependent, with_owner boolean)
RETURNS text
LANGUAGE sql STABLE AS $$
    WITH keyword (word) AS (
        SELECT CASE dep.kind WHEN 'statistics object' THEN 'STATISTICS'
            WHEN 'table constraint' THEN 'CONSTRAINT' ELSE upper(dep.kind) END
    ), attribute AS (
        -- An index's columns are named by the server, and may not get the same names again.
        SELECT a.attnum, a.attname, a.attstattarget, a.attoptions,
            format('ALTER %s %s ALTER COLUMN %s', upper(dep.kind), dep.identity, CASE dep.kind
                WHEN 'index' THEN a.attnum::text ELSE quote_ident(a.attname) END) AS target
        FROM pg_attribute a
        WHERE dep.class = 'pg_class'::regclass AND a.attrelid = dep.id AND a.attnum > 0
    ), firing (word, name, mode) AS (
        SELECT 'TRIGGER', t.tgname, t.tgenabled FROM pg_trigger t
        WHERE dep.kind = 'trigger' AND t.oid = dep.id AND t.tgenabled <> 'O'
        UNION ALL
        SELECT 'RULE', r.rulename, r.ev_enabled FROM pg_rewrite r
        WHERE dep.kind = 'rule' AND r.oid = dep.id AND r.ev_enabled <> 'O'
    ), property (sql) AS (
        SELECT format('ALTER %s %s OWNER TO %s;', word, dep.identity, dep.owner::regrole)
        FROM keyword
        WHERE with_owner AND dep.schema IS NOT NULL AND pg_get_userbyid(dep.owner) <> current_user
        UNION ALL
        SELECT format('COMMENT ON %s IS %L;', CASE d.objsubid
            WHEN 0 THEN format('%s %s', word, dep.identity)
            ELSE format('COLUMN %s.%I', dep.identity, a.attname) END, d.description)
        FROM keyword, pg_description d LEFT JOIN attribute a ON a.attnum = d.objsubid
        WHERE d.classoid = dep.class AND d.objoid = dep.id
        UNION ALL
        -- The constraint that an index or a trigger stands for has a comment of its own.
        SELECT format('COMMENT ON CONSTRAINT %I ON %s IS %L;', k.conname, dep.host, d.description)
        FROM pg_constraint k
        JOIN pg_description d ON d.classoid = k.tableoid AND d.objoid = k.oid
        WHERE k.conrelid = dep.host AND CASE dep.kind
            WHEN 'index' THEN k.conindid = dep.id AND k.contype <> 'f'
            WHEN 'trigger' THEN k.oid = (SELECT tgconstraint FROM pg_trigger WHERE oid = dep.id) END
        UNION ALL
        SELECT format('%s SET STATISTICS %s;', target, attstattarget)
        FROM attribute WHERE attstattarget >= 0
        UNION ALL
        SELECT setting
        FROM attribute, unnest(ARRAY[
            target || ' SET (' || array_to_string(attoptions, ', ') || ');',
            storage_sql(dep.id, attnum)]) setting
        WHERE dep.kind = 'materialized view'
        UNION ALL
        SELECT format('ALTER TABLE %s REPLICA IDENTITY %s;',
                      dep.identity, CASE c.relreplident WHEN 'f' THEN 'FULL' ELSE 'NOTHING' END)
        FROM pg_class c
        WHERE dep.kind = 'materialized view' AND c.oid = dep.id AND c.relreplident IN ('f', 'n')
        UNION ALL
        SELECT format('ALTER TABLE ONLY %s %s %I;', dep.host, mark, c.relname)
        FROM pg_index i JOIN pg_class c ON c.oid = i.indexrelid, LATERAL (VALUES
            ('CLUSTER ON', i.indisclustered),
            ('REPLICA IDENTITY USING INDEX', i.indisreplident)) marks (mark, is_set)
        WHERE dep.kind = 'index' AND i.indexrelid = dep.id AND dep.create_sql <> '' AND is_set
        UNION ALL
        SELECT format('ALTER TABLE ONLY %s %s %s %I;', dep.host, CASE mode WHEN 'D' THEN 'DISABLE'
            WHEN 'R' THEN 'ENABLE REPLICA' ELSE 'ENABLE ALWAYS' END, word, name)
        FROM firing
    )
    SELECT string_agg(sql, E'\n') FROM property;
$$;

-- The SQL to give a column its storage and compression, if it has its own.
CREATE FUNCTION snowflake_internal.storage_sql(rel regclass, num smallint) RETURNS text
LANGUAGE sql STABLE AS $$
    SELECT string_agg(
        format('ALTER TABLE ONLY %s ALTER COLUMN %I SET %s;', rel, a.attname, setting), E'\n')
    FROM pg_attribute a JOIN pg_type t ON t.oid = a.atttypid, unnest(ARRAY[
        'COMPRESSION ' || CASE a.attcompression WHEN 'p' THEN 'pglz' WHEN 'l' THEN 'lz4' END,
        'STORAGE ' || CASE nullif(a.attstorage, t.typstorage) WHEN 'p' THEN 'PLAIN'
            WHEN 'e' THEN 'EXTERNAL' WHEN 'm' THEN 'MAIN' WHEN 'x' THEN 'EXTENDED' END]) setting
    WHERE a.attrelid = rel AND a.attnum = num AND setting IS NOT NULL;
$$;

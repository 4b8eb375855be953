-- The steps before the swap, less those that are done.
--
-- requires: adopt/online/twins.sql

-- The SQL to give a twin its column's statistics target, options and grants.
-- A role that may read each column must be able to read the twin too, or SELECT * would fail.
CREATE FUNCTION snowflake_internal.twin_settings(rel regclass, num smallint) RETURNS text
LANGUAGE sql STABLE AS $$
    SELECT nullif(concat_ws(E'\n',
        CASE WHEN a.attstattarget >= 0 THEN
            format('%s SET STATISTICS %s;', target, a.attstattarget) END,
        target || ' SET (' || array_to_string(a.attoptions, ', ') || ');',
        (SELECT format('REVOKE ALL (%I) ON %s FROM ', twin, rel)
            || string_agg(DISTINCT coalesce(nullif(g.grantee, 0)::regrole::text, 'PUBLIC'), ', ')
            || ';'
         FROM pg_attribute t, aclexplode(t.attacl) g WHERE (t.attrelid, t.attname) = (rel, twin)),
        (SELECT string_agg(format('GRANT %s (%I) ON %s TO %s%s;', g.privilege_type, twin, rel,
                coalesce(nullif(g.grantee, 0)::regrole::text, 'PUBLIC'),
                CASE WHEN g.is_grantable THEN ' WITH GRANT OPTION' END), E'\n' ORDER BY ordinality)
         FROM aclexplode(a.attacl) WITH ORDINALITY g)), '')
    FROM pg_attribute a, twin_column(a.attname) twin,
        format('ALTER TABLE ONLY %s ALTER COLUMN %I', rel, twin) target
    WHERE (a.attrelid, a.attnum) = (rel, num);
$$;

-- A name for a trigger to fire last.
-- Triggers fire in the order of their names, and ours must see what the others have made of a row.
CREATE FUNCTION snowflake_internal.copier_name(root regclass) RETURNS text
LANGUAGE sql STABLE AS $$
    SELECT (
        SELECT concat(max(t.tgname::text COLLATE "C"), '~snowflake_twins') FROM pg_trigger t
        WHERE t.tgrelid IN (SELECT root UNION SELECT relid FROM pg_partition_tree(root))
            AND t.tgname > '~snowflake_twins' AND NOT is_online_object(t.tgname::text));
$$;

-- The function that fills a table's twins, or will.
CREATE FUNCTION snowflake_internal.copier_function(root regclass) RETURNS text
LANGUAGE sql STABLE AS $$
    SELECT coalesce(
        (SELECT t.routine::text FROM copiers() t WHERE t.rel = root),
        (SELECT format('%s.%I()', c.relnamespace::regnamespace, twin_name(root::text))
         FROM pg_class c WHERE c.oid = root));
$$;

-- For each table to fill, how to avoid its triggers and rules, and which still fire.
CREATE FUNCTION snowflake_internal.update_hooks(cols snowflake_internal.id_column[])
RETURNS TABLE (rel regclass, as_replica boolean, firing text, has_rule boolean)
LANGUAGE sql AS $body$
    WITH hook (rel, label, mode, is_rule) AS (
        SELECT t.tgrelid, format('trigger %I', t.tgname), t.tgenabled, false FROM pg_trigger t
        WHERE t.tgtype::integer & 16 <> 0 AND cardinality(t.tgattr::smallint[]) = 0 -- any UPDATE
            AND (NOT t.tgisinternal OR t.tgparentid <> 0 AND t.tgconstrrelid = 0)
            AND NOT is_online_object(t.tgname::text)
        UNION ALL
        SELECT r.ev_class, format('rule %I', r.rulename), r.ev_enabled, true FROM pg_rewrite r
        WHERE r.ev_type = '2'
    ), caller (may) AS MATERIALIZED (
        SELECT t.error_code IS NULL FROM trial(
            $$SELECT set_config('session_replication_role', 'replica', true)$$) t
    ), tbl (rel, as_replica) AS (
        SELECT p.rel, caller.may AND p.rel NOT IN (SELECT h.rel FROM hook h WHERE h.mode = 'R')
        FROM caller, twin_proofs(cols) p WHERE p.is_valid IS NOT TRUE
    )
    SELECT t.rel, t.as_replica, string_agg(h.label, ', ' ORDER BY h.label), bool_or(h.is_rule)
    FROM tbl t
    LEFT JOIN hook h ON h.rel = t.rel AND (h.mode = 'A' OR h.mode = 'O' AND NOT t.as_replica)
    GROUP BY t.rel, t.as_replica;
$body$;

-- The steps that add twin columns.
CREATE FUNCTION snowflake_internal.add_twin_tasks(cols snowflake_internal.id_column[])
RETURNS SETOF snowflake_internal.online_task
LANGUAGE sql STABLE AS $$
    WITH proof (root, statements) AS (
        SELECT partition_root(p.rel), string_agg(format(
            'ALTER TABLE %s ADD CONSTRAINT %I CHECK (%s) NO INHERIT NOT VALID;',
            p.rel, p.name, p.expression), E'\n' ORDER BY p.rel)
        FROM twin_proofs(cols) p WHERE p.is_valid IS NULL GROUP BY 1
    ), tbl AS (
        SELECT partition_root(c.rel) AS root,
            string_agg(format('ADD COLUMN %I %s', twin, c.wide_type), ', ' ORDER BY c.num)
                FILTER (WHERE NOT c.inherited AND a.attname IS NULL) AS additions,
            string_agg(format('NEW.%I := NEW.%I;', twin, c.name), ' ' ORDER BY c.num)
                FILTER (WHERE NOT c.inherited) AS assignments,
            string_agg(format('NEW.%I IS DISTINCT FROM NEW.%I::%s', twin, c.name, c.wide_type),
                       ' OR ' ORDER BY c.num) FILTER (WHERE NOT c.inherited) AS differs,
            string_agg(quote_ident(c.name), ', ' ORDER BY c.num)
                FILTER (WHERE NOT c.inherited) AS names,
            string_agg(concat_ws(E'\n',
                format('COMMENT ON COLUMN %s.%I IS ''~snowflake_twin'';', c.rel, twin),
                twin_settings(c.rel, c.num)), E'\n') AS settings
        FROM unnest(cols) c
        CROSS JOIN twin_column(c.name) twin
        LEFT JOIN pg_attribute a ON (a.attrelid, a.attname) = (c.rel, twin)
        GROUP BY 1
    )
    SELECT 'add_twins'::step_action, format('table %s', t.root),
        format('Add a bigint column beside %s, and a trigger that keeps them equal.', t.names),
        concat_ws(E'\n',
            format('ALTER TABLE %s ', t.root) || t.additions || ';', t.settings,
            CASE WHEN old.id IS NOT NULL THEN
                format(E'DROP TRIGGER %I ON %s;\nDROP FUNCTION %s;', old.name, t.root, code) END,
            format('CREATE FUNCTION %s RETURNS trigger LANGUAGE plpgsql AS %L;',
                   code, format('BEGIN %s RETURN NEW; END', t.assignments)),
            format('CREATE TRIGGER %I BEFORE INSERT OR UPDATE ON %s FOR EACH ROW WHEN (%s) '
                   'EXECUTE FUNCTION %s;', copier, t.root, t.differs, code),
            -- Otherwise it would not fire for the rows that a subscriber receives.
            format('ALTER TABLE %s ENABLE ALWAYS TRIGGER %I;', t.root, copier),
            proof.statements),
        NULL::bigint, ARRAY[t.root], 'ACCESS EXCLUSIVE', NULL
    FROM tbl t
    LEFT JOIN proof ON proof.root = t.root
    LEFT JOIN copiers() old ON old.rel = t.root
    CROSS JOIN copier_name(t.root) copier
    CROSS JOIN copier_function(t.root) code
    WHERE t.additions IS NOT NULL OR proof.root IS NOT NULL;
$$;

-- The steps that drop our constraints and indexes, but for the sound ones named.
CREATE FUNCTION snowflake_internal.removal_tasks(keep name[])
RETURNS SETOF snowflake_internal.online_task
LANGUAGE sql STABLE AS $$
    SELECT 'drop'::step_action, format('constraint %I on %s', k.conname, k.conrelid::regclass),
        'An earlier run made it.',
        format('ALTER TABLE %s DROP CONSTRAINT %I;', k.conrelid::regclass, k.conname), NULL::bigint,
        array_remove(ARRAY[k.conrelid, k.confrelid], 0)::regclass[], 'ACCESS EXCLUSIVE', NULL
    FROM pg_constraint k LEFT JOIN pg_class i ON i.oid = k.conindid
    WHERE is_online_object(k.conname::text) AND k.coninhcount = 0 AND (
        k.conname NOT IN (SELECT unnest(keep))
        -- A foreign key holds on to its index.
        OR is_online_object(i.relname::text) AND i.relname NOT IN (SELECT unnest(keep))
        -- A detached partition, or a copy made with LIKE, has the CHECKs but not the trigger.
        OR k.contype = 'c' AND k.conrelid NOT IN (SELECT t.rel FROM copiers() t))
    UNION ALL
    SELECT 'drop'::step_action, format('index %s', c.oid::regclass),
        'An earlier run made it, or began to.',
        format('DROP INDEX CONCURRENTLY %s;', c.oid::regclass), NULL, NULL, NULL, NULL
    FROM pg_index i JOIN pg_class c ON c.oid = i.indexrelid
    WHERE is_online_object(c.relname::text)
        AND (NOT i.indisvalid OR c.relname NOT IN (SELECT unnest(keep)));
$$;

-- The steps that are left before the swap.
CREATE FUNCTION snowflake_internal.preparation_tasks(
    cols snowflake_internal.id_column[], deps snowflake_internal.dependent[])
RETURNS SETOF snowflake_internal.online_task
LANGUAGE sql AS $$
    WITH proof AS MATERIALIZED (
        SELECT * FROM twin_proofs(cols)
    ), twin AS MATERIALIZED (
        SELECT * FROM twin_objects(cols, deps)
    ), tbl AS MATERIALIZED (
        SELECT c.rel, array_agg(c.name) AS names, array_agg(twin) AS twins,
            string_agg(format('%I = %I', twin, c.name), ', ') AS assignments,
            -- It runs under the user's search path, so it names no operator without its schema.
            format('ctid OPERATOR(pg_catalog.>=) $1 AND ctid OPERATOR(pg_catalog.<) $2 AND (%s)',
                string_agg(format('%I IS NULL AND %I IS NOT NULL', twin, c.name), ' OR '))
                AS unfilled
        FROM unnest(cols) c, twin_column(c.name) twin
        GROUP BY c.rel
    ), reworded AS MATERIALIZED (
        SELECT r.* FROM (
            SELECT t.rel, array_agg(t.id) FILTER (WHERE t.kind = 'i'),
                array_agg(t.id) FILTER (WHERE t.kind = 'c')
            FROM twin t WHERE t.kind <> 'f' AND t.is_valid IS NOT TRUE GROUP BY t.rel
        ) wanted (rel, indexes, checks)
        LEFT JOIN tbl USING (rel),
        reworded_definitions(wanted.rel, wanted.indexes, wanted.checks, tbl.names, tbl.twins) r
    ), kept AS MATERIALIZED (
        -- Renaming an index or its table changes the name that its twin should have. The old twin
        -- cannot be dropped if a swapped table refers to it, so it gets that name.
        SELECT DISTINCT ON (c.oid) t.id, t.name, c.oid::regclass AS old, c.relname AS old_name
        FROM twin t
        JOIN reworded r USING (id)
        JOIN pg_index i ON i.indexrelid = t.id AND i.indisunique
        JOIN pg_constraint k
            ON k.confrelid = t.rel AND NOT is_online_object(k.conname::text)
        JOIN pg_class c ON c.oid = k.conindid AND is_online_object(c.relname::text)
        WHERE t.kind = 'i' AND t.is_valid IS NULL AND c.relname NOT IN (SELECT name FROM twin)
            AND r.definition = concat(substring(pg_get_indexdef(c.oid) FROM 'USING .*'), (
                SELECT format(' TABLESPACE %I', s.spcname) FROM pg_tablespace s
                WHERE s.oid = c.reltablespace))
    ), unbuilt AS MATERIALIZED (
        SELECT * FROM twin t
        WHERE t.kind = 'i' AND t.is_valid IS NOT TRUE AND t.id NOT IN (SELECT id FROM kept)
    ), barrier AS MATERIALIZED (
        -- After the swap, a snapshot from before the fill would see empty columns. A concurrent
        -- build waits until none is left, so there must be one, if only of an empty index.
        SELECT p.rel, tbl.twins[1] AS col FROM proof p JOIN tbl USING (rel)
        WHERE NOT EXISTS (TABLE unbuilt)
        ORDER BY pg_relation_size(p.rel) LIMIT 1
    ), step (phase, place, action, object, detail, sql, bytes, relations, lock_mode, command) AS (
        SELECT 1, (t.lock_mode IS NULL)::text, t.* FROM removal_tasks(ARRAY(
            SELECT name FROM proof UNION SELECT name FROM twin UNION SELECT old_name FROM kept)) t
        UNION ALL
        SELECT 2, '', 'rename'::step_action, format('index %s', k.old),
            'Its original has been renamed.',
            format('ALTER INDEX %s RENAME TO %I;', k.old, k.name), NULL, NULL, NULL, NULL
        FROM kept k
        UNION ALL
        SELECT 2, '', t.* FROM add_twin_tasks(cols) t
        UNION ALL
        SELECT 3, p.rel::text || 1, 'fill'::step_action, format('table %s', p.rel),
            'Copy the values of the old rows, a few pages at a time.', fill,
            pg_total_relation_size(p.rel), ARRAY[p.rel], NULL,
            format('SELECT * FROM snowflake_internal.fill_twins('
                   '%L, %L, %L, %L, %L, $1, $2, $3, $4)',
                   p.rel, p.name, fill,
                   format('SELECT true FROM ONLY %s WHERE %s', p.rel, tbl.unfilled), h.as_replica)
        FROM proof p JOIN tbl USING (rel) JOIN update_hooks(cols) h USING (rel),
            format('UPDATE ONLY %s SET %s WHERE %s;', p.rel, tbl.assignments, tbl.unfilled) fill
        UNION ALL
        SELECT 3, p.rel::text || 2, 'verify'::step_action, format('table %s', p.rel),
            'Check that every twin equals its column.',
            format('ALTER TABLE %s VALIDATE CONSTRAINT %I;', p.rel, p.name), NULL, NULL, NULL, NULL
        FROM proof p WHERE p.is_valid IS NOT TRUE
        UNION ALL
        SELECT 4, '', 'build_twin'::step_action, t.label, 'Build it while writes go on.',
            format('CREATE %sINDEX CONCURRENTLY %I ON %s %s;',
                   CASE WHEN i.indisunique THEN 'UNIQUE ' END, t.name, t.rel, r.definition),
            pg_relation_size(t.id), NULL, NULL, NULL
        FROM unbuilt t JOIN reworded r USING (id) JOIN pg_index i ON i.indexrelid = t.id
        UNION ALL
        SELECT 4, place, 'wait'::step_action, 'older transactions',
            'They would see the twins empty.', sql,
            NULL, NULL, NULL, NULL
        FROM barrier b JOIN pg_class c ON c.oid = b.rel, LATERAL (VALUES
            ('1', format('CREATE INDEX CONCURRENTLY "~snowflake_wait" ON %s (%I) WHERE false;',
                         b.rel, b.col)),
            ('2', format('DROP INDEX CONCURRENTLY %s."~snowflake_wait";',
                         c.relnamespace::regnamespace))) statement (place, sql)
        UNION ALL
        SELECT DISTINCT 5, '', 'analyze'::step_action, format('table %s', c.rel),
            'Gather statistics, for the twins'' foreign keys and for queries after the swap.',
            format('ANALYZE %s;', c.rel), NULL::bigint, NULL::regclass[], NULL, NULL
        FROM unnest(cols) c WHERE NOT c.inherited
        UNION ALL
        SELECT 6, t.label || 1, 'add_twin'::step_action, t.label,
            'It holds for new rows from now on.',
            format('ALTER TABLE %s ADD CONSTRAINT %I %s NOT VALID;', t.rel, t.name,
                   CASE t.kind WHEN 'f' THEN t.definition ELSE r.definition END),
            NULL, array_remove(ARRAY[t.rel, t.parent], NULL),
            CASE t.kind WHEN 'f' THEN 'SHARE ROW EXCLUSIVE' ELSE 'ACCESS EXCLUSIVE' END, NULL
        FROM twin t LEFT JOIN reworded r USING (id) WHERE t.kind <> 'i' AND t.is_valid IS NULL
        UNION ALL
        SELECT 6, t.label || 2, 'validate_twin'::step_action, t.label, 'Check the old rows.',
            format('ALTER TABLE %s VALIDATE CONSTRAINT %I;', t.rel, t.name), NULL, NULL, NULL, NULL
        FROM twin t WHERE t.kind <> 'i' AND t.is_valid IS NOT TRUE
    )
    SELECT s.action, s.object, s.detail, s.sql, s.bytes, s.relations, s.lock_mode, s.command
    FROM step s ORDER BY s.phase, s.place COLLATE "C", s.object;
$$;

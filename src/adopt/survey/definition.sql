-- The SQL that drops an object and the SQL that makes it again as it was, with the other fields of
-- a dependent that vary by its kind. A branch may name catalog columns that older servers lack.
CREATE FUNCTION snowflake_internal.definition(
    id oid, kind text, identity text,
    OUT host regclass, OUT owner oid, OUT schema oid, OUT drop_sql text, OUT create_sql text,
    OUT expressions text)
LANGUAGE plpgsql STABLE
SET plan_cache_mode = force_generic_plan
AS $$
BEGIN
    drop_sql := format('DROP %s %s;', upper(kind), identity);
    CASE
    WHEN kind IN ('view', 'materialized view') THEN
        SELECT * INTO host, owner, schema, create_sql FROM view_definition(id, kind, identity);

    WHEN kind = 'index' THEN
        SELECT * INTO host, schema, drop_sql, create_sql, expressions
        FROM index_definition(id, identity);

    WHEN kind = 'table constraint' THEN
        -- ALTER TABLE looks after a CHECK, but would validate a foreign key once for either end.
        SELECT k.conrelid, coalesce(f.sql, ''), CASE WHEN f.sql IS NOT NULL THEN
            format('ALTER TABLE %s DROP CONSTRAINT %I;', k.conrelid::regclass, k.conname) END,
            CASE WHEN k.coninhcount = 0 THEN pg_get_expr(k.conbin, k.conrelid) END
        INTO host, create_sql, drop_sql, expressions
        FROM pg_constraint k LEFT JOIN foreign_key_definition(id) f ON true
        WHERE k.oid = id;

    WHEN kind = 'trigger' THEN
        SELECT tgrelid, CASE WHEN tgparentid = 0 THEN drop_sql END,
            CASE WHEN tgparentid = 0 THEN pg_get_triggerdef(id) || ';' ELSE '' END
        INTO host, drop_sql, create_sql
        FROM pg_trigger WHERE oid = id;

        -- pg_get_expr cannot print a WHEN clause. Quoted text is passed over whole, so that no part
        -- of a name or an argument is taken for it.
        expressions := substring(create_sql FROM format(
            '^%1$s FOR EACH ROW WHEN (%1$s) EXECUTE FUNCTION ',
            $re$(?:[^"']|"[^"]*"|'[^']*')*$re$));

    WHEN kind = 'rule' THEN
        SELECT ev_class, pg_get_ruledef(id) INTO host, create_sql FROM pg_rewrite WHERE oid = id;

    WHEN kind = 'policy' THEN
        SELECT polrelid,
            concat('CREATE POLICY ', identity,
                CASE WHEN NOT polpermissive THEN ' AS RESTRICTIVE' END,
                ' FOR ', CASE polcmd WHEN 'r' THEN 'SELECT' WHEN 'a' THEN 'INSERT'
                    WHEN 'w' THEN 'UPDATE' WHEN 'd' THEN 'DELETE' ELSE 'ALL' END,
                ' TO ', CASE WHEN polroles = '{0}' THEN 'PUBLIC'
                    ELSE array_to_string(polroles::regrole[], ', ') END,
                ' USING (' || pg_get_expr(polqual, polrelid) || ')',
                ' WITH CHECK (' || pg_get_expr(polwithcheck, polrelid) || ')', ';'),
            concat_ws(', ', pg_get_expr(polqual, polrelid), pg_get_expr(polwithcheck, polrelid))
        INTO host, create_sql, expressions
        FROM pg_policy WHERE oid = id;

    WHEN kind IN ('function', 'procedure') THEN
        SELECT proowner, pronamespace, rtrim(pg_get_functiondef(id), E'\n') || ';'
        INTO owner, schema, create_sql
        FROM pg_proc WHERE oid = id;

    WHEN kind = 'statistics object' THEN
        drop_sql := format('DROP STATISTICS %s;', identity);
        SELECT stxrelid, stxowner, stxnamespace,
            concat_ws(E'\n', pg_get_statisticsobjdef(id) || ';', CASE WHEN stxstattarget >= 0 THEN
                format('ALTER STATISTICS %s SET STATISTICS %s;', identity, stxstattarget) END),
            array_to_string(pg_get_statisticsobjdef_expressions(id), ', ')
        INTO host, owner, schema, create_sql, expressions
        FROM pg_statistic_ext WHERE oid = id;

    WHEN kind = 'default value' THEN
        SELECT adrelid, format('%s DROP DEFAULT;', target),
            format('%s SET DEFAULT %s;', target, pg_get_expr(adbin, adrelid))
        INTO host, drop_sql, create_sql
        FROM pg_attrdef
        JOIN pg_attribute ON attrelid = adrelid AND attnum = adnum
        CROSS JOIN format('ALTER TABLE ONLY %s ALTER COLUMN %I', adrelid::regclass, attname) target
        WHERE oid = id;

    WHEN kind = 'publication relation' THEN
        SELECT prrelid, pubowner,
            format('ALTER PUBLICATION %I DROP TABLE ONLY %s;', pubname, prrelid::regclass),
            concat(format('ALTER PUBLICATION %I ADD TABLE ONLY %s', pubname, prrelid::regclass),
                (SELECT ' (' || string_agg(quote_ident(attname), ', ' ORDER BY attnum) || ')'
                 FROM pg_attribute WHERE attrelid = prrelid AND attnum = ANY (prattrs)),
                ' WHERE (' || pg_get_expr(prqual, prrelid) || ')', ';'),
            pg_get_expr(prqual, prrelid)
        INTO host, owner, drop_sql, create_sql, expressions
        FROM pg_publication_rel r JOIN pg_publication p ON p.oid = prpubid
        WHERE r.oid = id;

    ELSE
        drop_sql := NULL;
    END CASE;
END
$$;

CREATE FUNCTION snowflake_internal.view_definition(id oid, kind text, identity text)
RETURNS TABLE (host oid, owner oid, schema oid, create_sql text)
LANGUAGE sql STABLE AS $$
    SELECT c.oid, c.relowner, c.relnamespace,
        concat('CREATE ', upper(kind), ' ', identity,
            ' USING ' || quote_ident(am.amname),
            ' WITH (' || (
                SELECT string_agg(format('%s%I = %L', prefix, option_name, option_value), ', ')
                FROM (VALUES ('', c.reloptions), ('toast.', toast.reloptions)) o (prefix, list),
                    pg_options_to_table(list)
            ) || ')',
            ' TABLESPACE ' || quote_ident(space.spcname),
            E' AS\n', rtrim(pg_get_viewdef(c.oid), ';'),
            CASE c.relkind WHEN 'm' THEN E'\n  WITH NO DATA' END, ';')
    FROM pg_class c
    LEFT JOIN pg_class toast ON toast.oid = c.reltoastrelid
    LEFT JOIN pg_am am ON am.oid = c.relam
    LEFT JOIN pg_tablespace space ON space.oid = c.reltablespace
    WHERE c.oid = id;
$$;

-- ALTER TABLE rebuilds a table's indexes, but those of partitions would lose names and options. So
-- we remake those ourselves, and those of materialized views.
CREATE FUNCTION snowflake_internal.index_definition(id oid, identity text)
RETURNS TABLE (host oid, schema oid, drop_sql text, create_sql text, expressions text)
LANGUAGE sql STABLE AS $$
    SELECT t.oid, CASE WHEN is_remade THEN c.relnamespace END,
        CASE
            WHEN NOT is_remade OR c.relispartition THEN NULL
            WHEN k.oid IS NULL THEN format('DROP INDEX %s;', identity)
            ELSE format('ALTER TABLE %s DROP CONSTRAINT %I;', t.oid::regclass, k.conname)
        END,
        CASE WHEN NOT is_remade THEN '' ELSE concat_ws(E'\n',
            CASE
                WHEN k.oid IS NULL THEN pg_get_indexdef(id) || ';'
                ELSE format('ALTER TABLE ONLY %s ADD CONSTRAINT %I %s;', t.oid::regclass, k.conname,
                    CASE WHEN k.contype = 'x' OR c.reloptions IS NULL
                        THEN pg_get_constraintdef(k.oid)
                        -- It is printed without its options, which go before any DEFERRABLE.
                        ELSE regexp_replace(pg_get_constraintdef(k.oid), '(?=[A-Z ]*$)',
                            format(' WITH (%s)', array_to_string(c.reloptions, ', ')))
                    END)
            END,
            (SELECT format('ALTER INDEX %s SET TABLESPACE %I;', identity, spcname)
             FROM pg_tablespace WHERE oid = c.reltablespace),
            (SELECT format('ALTER INDEX %s ATTACH PARTITION %s;', inhparent::regclass, identity)
             FROM pg_inherits WHERE inhrelid = id))
        END,
        concat_ws(', ', pg_get_expr(i.indexprs, t.oid), pg_get_expr(i.indpred, t.oid))
    FROM pg_index i
    JOIN pg_class c ON c.oid = i.indexrelid
    JOIN pg_class t ON t.oid = i.indrelid
    LEFT JOIN pg_constraint k
        ON k.conrelid = t.oid AND k.conindid = id AND k.contype IN ('p', 'u', 'x')
    CROSS JOIN LATERAL (SELECT c.relispartition OR t.relkind IN ('p', 'm')) way (is_remade)
    WHERE i.indexrelid = id;
$$;

-- There is no row for another constraint, or for a partition's copy, which comes back with its
-- parent's. If a copy has a name of its own, or is valid while its parent's is not, it is made
-- first, and the parent's then attaches it.
CREATE FUNCTION snowflake_internal.foreign_key_definition(id oid) RETURNS TABLE (sql text)
LANGUAGE sql STABLE AS $$
    WITH RECURSIVE family (member, level, differs) AS (
        SELECT oid, 0, true FROM pg_constraint WHERE oid = id AND contype = 'f' AND conparentid = 0
        UNION ALL
        SELECT child.oid, level + 1,
            (child.conname, child.convalidated) <> (parent.conname, parent.convalidated)
        FROM family
        JOIN pg_constraint parent ON parent.oid = member
        JOIN pg_inherits ON inhparent = parent.conrelid
        CROSS JOIN LATERAL (SELECT * FROM pg_constraint WHERE conrelid = inhrelid OFFSET 0) child
        WHERE child.conparentid = member AND child.confrelid = parent.confrelid
    ), addition (sql, target) AS (
        SELECT string_agg(format('ALTER TABLE %s ADD CONSTRAINT %I %s;', conrelid::regclass,
                conname, pg_get_constraintdef(oid)), E'\n' ORDER BY level DESC, oid), confrelid
        FROM family JOIN pg_constraint ON oid = member
        WHERE differs
        GROUP BY confrelid
    )
    -- Validation would report rows as missing that a policy hides from the table's owner.
    SELECT CASE WHEN row_security_active(t.oid) AND pg_has_role(t.relowner, 'USAGE')
        THEN format(E'ALTER TABLE %1$s NO FORCE %2$s;\n%3$s\nALTER TABLE %1$s FORCE %2$s;',
                    t.oid::regclass, 'ROW LEVEL SECURITY', a.sql)
        ELSE a.sql END
    FROM addition a JOIN pg_class t ON t.oid = a.target;
$$;

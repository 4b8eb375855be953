-- The part of a script that notes who owns each object that is made again, and who may use it, as
-- statements in the variable "rights". The copy may have had none of these roles.
CREATE FUNCTION snowflake_internal.noting_rights(
    deps snowflake_internal.dependent[], seqs snowflake_internal.key_sequence[])
RETURNS text
LANGUAGE sql STABLE AS $body$
    SELECT $$-- Note the owners and privileges of what will be made again.
FOR item IN
    WITH wanted (kind, name, old) AS (SELECT * FROM $$ || values_sql(ARRAY(
        SELECT format('%L, %2$L, %2$L', CASE d.kind WHEN 'statistics object' THEN 'STATISTICS'
            WHEN 'function' THEN 'ROUTINE' WHEN 'procedure' THEN 'ROUTINE' ELSE upper(d.kind) END,
            d.identity)
        FROM unnest(deps) d WHERE d.schema IS NOT NULL AND d.owner IS NOT NULL
        UNION ALL
        SELECT format('%L, %L, %L', 'SEQUENCE', coalesce(s.new, s.old::text), s.old)
        FROM unnest(seqs) s)) || $$ v)
    SELECT kind, name, o.*, CASE WHEN kind LIKE '%VIEW' THEN 'TABLE' ELSE kind END AS word
    FROM wanted, LATERAL (
        SELECT relowner::regrole, 0, NULL, coalesce(
            relacl, acldefault(CASE relkind WHEN 'S' THEN 's' ELSE 'r' END::"char", relowner))
        FROM pg_class WHERE oid = CASE WHEN kind ~ 'VIEW|SEQUENCE' THEN to_regclass(old) END
        UNION ALL
        SELECT relowner, attnum, quote_ident(attname), attacl
        FROM pg_class JOIN pg_attribute ON attrelid = oid AND attacl IS NOT NULL
        WHERE oid = CASE WHEN kind ~ 'VIEW' THEN to_regclass(old) END
        UNION ALL
        SELECT proowner, 0, NULL, coalesce(proacl, acldefault('f', proowner))
        FROM pg_proc WHERE oid = CASE kind WHEN 'ROUTINE' THEN to_regprocedure(old) END
        UNION ALL
        SELECT stxowner, 0, NULL, NULL FROM pg_statistic_ext
        WHERE kind = 'STATISTICS' AND old = format('%s.%I', stxnamespace::regnamespace, stxname)
    ) o (owner, num, col, acl)
    ORDER BY o.num
LOOP
    IF EXISTS (SELECT FROM aclexplode(nullif(item.acl, '{}')) WHERE grantor <> item.owner) THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('privileges on %s were granted by another than its owner', item.name),
            HINT = 'Revoke those, and grant them again afterwards.';
    END IF;
    IF item.col IS NULL THEN
        rights := rights || format('ALTER %s %s OWNER TO %s;', item.kind, item.name, item.owner);
    END IF;
    -- A new object gets the default privileges, which the old one may never have had.
    IF item.col IS NULL AND item.acl IS NOT NULL THEN
        rights := rights || format('REVOKE ALL ON %s %s FROM %s;', item.word, item.name, concat_ws(
            ', ', 'PUBLIC', item.owner, (
                SELECT string_agg(DISTINCT nullif(grantee, 0)::regrole::text, ', ')
                FROM pg_default_acl, aclexplode(nullif(defaclacl, '{}')))));
    END IF;
    rights := concat(rights, (
        SELECT string_agg(concat('GRANT ', privilege_type, ' (' || item.col || ')', ' ON ',
            item.word, ' ', item.name, ' TO ',
            coalesce(nullif(grantee, 0)::regrole::text, 'PUBLIC'),
            CASE WHEN is_grantable THEN ' WITH GRANT OPTION' END, ';'), '')
        FROM aclexplode(nullif(item.acl, '{}'))));
END LOOP;$$;
$body$;

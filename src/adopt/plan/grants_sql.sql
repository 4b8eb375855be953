-- The SQL to give a remade view, sequence or function its old privileges, and no others.
CREATE FUNCTION snowflake_internal.grants_sql(dep snowflake_internal.dependent) RETURNS text
LANGUAGE sql STABLE AS $$
    WITH target (name, default_type, has_acl) AS (
        SELECT 'TABLE ' || dep.identity, 'r'::"char", c.relacl IS NOT NULL FROM pg_class c
        WHERE dep.kind IN ('view', 'materialized view') AND c.oid = dep.id
        UNION ALL
        SELECT 'SEQUENCE ' || dep.identity, 'S', c.relacl IS NOT NULL FROM pg_class c
        WHERE dep.kind = 'sequence' AND c.oid = dep.id
        UNION ALL
        SELECT 'ROUTINE ' || dep.identity, 'f', p.proacl IS NOT NULL FROM pg_proc p
        WHERE dep.kind IN ('function', 'procedure') AND p.oid = dep.id
    ), stray (grantee) AS (
        -- A new object gets the caller's default privileges, which the old one may never have had.
        SELECT item.grantee
        FROM target t, pg_default_acl d LEFT JOIN aclexplode(d.defaclacl) item ON true
        WHERE pg_get_userbyid(d.defaclrole) = current_user
            AND d.defaclobjtype = t.default_type AND d.defaclnamespace IN (0, dep.schema)
    ), reset AS (
        SELECT FROM target WHERE has_acl OR EXISTS (SELECT FROM stray)
    ), statement (turn, sql) AS (
        SELECT '{0}'::bigint[], format('REVOKE ALL ON %s FROM PUBLIC, %s;', t.name, (
            SELECT string_agg(r.grantee::regrole::text, ', ' ORDER BY r.grantee)
            FROM (SELECT grantee FROM stray UNION SELECT dep.owner) r WHERE r.grantee <> 0))
        FROM target t, reset
        UNION ALL
        -- The server records the current role as the grantor, and GRANTED BY cannot change that.
        SELECT min(p.turn), concat(
            'SET LOCAL ROLE ' || nullif(p.grantor, dep.owner)::regrole::text || '; ',
            'GRANT ', string_agg(concat(p.privilege, ' (' || quote_ident(p.col) || ')'), ', '
                                 ORDER BY p.turn),
            ' ON ', t.name,
            ' TO ', coalesce(nullif(p.grantee, 0)::regrole::text, 'PUBLIC'),
            CASE WHEN p.grantable THEN ' WITH GRANT OPTION' END, ';',
            CASE WHEN p.grantor <> dep.owner THEN
                format(' SET LOCAL ROLE %L;', current_setting('role')) END)
        FROM target t, granted_privileges(dep) p
        WHERE p.col IS NOT NULL OR EXISTS (SELECT FROM reset)
        GROUP BY t.name, p.col, p.grantor, p.grantee, p.grantable,
            CASE WHEN p.grantor <> dep.owner THEN p.turn END
    )
    SELECT string_agg(sql, E'\n' ORDER BY turn) FROM statement;
$$;

-- What is granted on such an object, and the turn of each grant, if it has one.
CREATE FUNCTION snowflake_internal.granted_privileges(dep snowflake_internal.dependent)
RETURNS TABLE (turn bigint[], col name, grantor oid, grantee oid, privilege text, grantable boolean)
LANGUAGE sql STABLE AS $$
    WITH RECURSIVE acl (num, col, items) AS (
        SELECT 0, NULL::name, coalesce(c.relacl, acldefault('r', c.relowner)) FROM pg_class c
        WHERE dep.kind IN ('view', 'materialized view') AND c.oid = dep.id
        UNION ALL
        SELECT 0, NULL, coalesce(c.relacl, acldefault('s', c.relowner)) FROM pg_class c
        WHERE dep.kind = 'sequence' AND c.oid = dep.id
        UNION ALL
        SELECT a.attnum, a.attname, a.attacl FROM pg_attribute a
        WHERE dep.kind IN ('view', 'materialized view') AND a.attrelid = dep.id
        UNION ALL
        SELECT 0, NULL, coalesce(p.proacl, acldefault('f', p.proowner)) FROM pg_proc p
        WHERE dep.kind IN ('function', 'procedure') AND p.oid = dep.id
    ), item AS (
        SELECT row_number() OVER (ORDER BY acl.num, e.ordinality) AS place,
            acl.col, e.grantor, e.grantee, e.privilege_type, e.is_grantable
        FROM acl, aclexplode(acl.items) WITH ORDINALITY e
    ), chain (place, latest, earlier) AS (
        -- Privileges are granted in their old order, except that each waits until its grantor has
        -- the grant option. A GRANT that came too soon would do nothing, and raise no error.
        SELECT i.place, i.place, '{}'::bigint[] FROM item i WHERE i.grantor = dep.owner
        UNION ALL
        SELECT i.place, greatest(i.place, c.latest), c.earlier || c.place
        FROM chain c
        JOIN item option ON option.place = c.place AND option.is_grantable
        JOIN item i ON (i.grantor, i.privilege_type) = (option.grantee, option.privilege_type)
        WHERE (option.col IS NULL OR option.col = i.col) AND i.place <> ALL (c.earlier || c.place)
    )
    SELECT
        (SELECT min(ARRAY[c.latest, cardinality(c.earlier)]) FROM chain c WHERE c.place = i.place),
        i.col, i.grantor, i.grantee, i.privilege_type, i.is_grantable
    FROM item i;
$$;

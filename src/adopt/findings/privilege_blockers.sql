-- Privileges that the steps need, and that are not held.
CREATE FUNCTION snowflake_internal.privilege_blockers(
    cols snowflake_internal.id_column[], deps snowflake_internal.dependent[])
RETURNS SETOF snowflake_internal.finding
LANGUAGE sql STABLE AS $$
    WITH lacking AS (
        SELECT * FROM lacking_on_schemas(cols, deps)
        UNION
        SELECT * FROM lacking_on_objects(cols, deps)
    )
    SELECT 'missing_privilege', 'blocker', l.label,
        format('To change it, %s needs %s on %s.', l.role::regrole, l.privilege, l.target),
        format('Allow that for now: GRANT %s ON %s TO %s;', l.privilege, l.target, l.role::regrole)
    FROM lacking l;
$$;

CREATE FUNCTION snowflake_internal.lacking_on_schemas(
    cols snowflake_internal.id_column[], deps snowflake_internal.dependent[])
RETURNS TABLE (label text, role oid, privilege text, target text)
LANGUAGE sql STABLE AS $$
    WITH caller (id, is_superuser) AS (
        SELECT r.oid, r.rolsuper FROM pg_roles r WHERE r.rolname = current_user
    ), needed (label, role, privilege, schema) AS (
        SELECT t.label, caller.id, 'USAGE', t.schema FROM caller, callers_tables(cols, deps) t
        UNION
        SELECT d.label, caller.id, 'USAGE', to_regnamespace(o.schema)
        FROM caller, unnest(deps) d, used_objects(d.class, d.id) u,
            pg_identify_object(u.class, u.id, 0) o
        WHERE NOT caller.is_superuser
        UNION
        SELECT d.label, n.role, n.privilege, d.schema
        FROM caller, unnest(deps) d, LATERAL (VALUES
            (caller.id, 'USAGE'), (caller.id, 'CREATE'), (d.owner, 'CREATE')) n (role, privilege)
        WHERE d.create_sql <> '' AND NOT caller.is_superuser
        UNION
        SELECT d.label, p.grantor, 'USAGE', d.schema
        FROM unnest(deps) d, granted_privileges(d) p WHERE p.grantor <> d.owner
    )
    SELECT n.label, n.role, n.privilege, format('SCHEMA %s', n.schema::regnamespace)
    FROM needed n WHERE NOT has_schema_privilege(n.role, n.schema, n.privilege);
$$;

CREATE FUNCTION snowflake_internal.lacking_on_objects(
    cols snowflake_internal.id_column[], deps snowflake_internal.dependent[])
RETURNS TABLE (label text, role oid, privilege text, target text)
LANGUAGE sql STABLE AS $$
    WITH own_table AS (
        SELECT * FROM callers_tables(cols, deps)
    ), remade AS (
        SELECT * FROM unnest(deps) d WHERE d.create_sql <> ''
    ), lacking (label, privilege, target) AS (
        -- LOCK needs one of these, and an owner may have given them up.
        SELECT t.label, 'UPDATE', format('TABLE %s', t.rel::regclass)
        FROM own_table t WHERE NOT has_table_privilege(t.rel, 'UPDATE, DELETE, TRUNCATE')
        UNION ALL
        SELECT d.label, 'REFERENCES', format('TABLE %s', f.confrelid::regclass)
        FROM remade d JOIN pg_constraint f ON f.tableoid = d.class AND f.oid = d.id,
            unnest(f.confkey) num
        WHERE NOT has_column_privilege(f.confrelid, num, 'REFERENCES')
        UNION ALL
        SELECT d.label, 'TRIGGER', format('TABLE %s', d.host)
        FROM remade d JOIN own_table t ON t.rel = d.host
        WHERE d.kind = 'trigger' AND NOT has_table_privilege(t.rel, 'TRIGGER')
        UNION ALL
        SELECT d.label, 'EXECUTE', format('FUNCTION %s', t.tgfoid::regprocedure)
        FROM remade d JOIN pg_trigger t ON t.tableoid = d.class AND t.oid = d.id
        WHERE NOT has_function_privilege(t.tgfoid, 'EXECUTE')
        UNION ALL
        SELECT d.label, 'CREATE', format('TABLESPACE %I', s.spcname)
        FROM remade d
        JOIN pg_class c ON c.tableoid = d.class AND c.oid = d.id
        JOIN pg_tablespace s ON s.oid = c.reltablespace
        WHERE NOT has_tablespace_privilege(s.oid, 'CREATE')
    )
    SELECT l.label, quote_ident(current_user)::regrole::oid, l.privilege, l.target FROM lacking l
    UNION ALL
    -- REFRESH reads as the owner, whoever calls.
    SELECT d.label, d.owner, 'SELECT', format('TABLE %s', u.id::regclass)
    FROM unnest(deps) d JOIN pg_class m ON m.oid = d.id, used_objects(d.class, d.id) u
    WHERE d.kind = 'materialized view' AND m.relispopulated
        AND u.class = 'pg_class'::regclass AND u.sub > 0
        AND NOT has_column_privilege(d.owner, u.id, u.sub::smallint, 'SELECT');
$$;

-- The changed tables that the caller owns. Another's is reported as that, and no grant would help.
CREATE FUNCTION snowflake_internal.callers_tables(
    cols snowflake_internal.id_column[], deps snowflake_internal.dependent[])
RETURNS TABLE (label text, rel oid, schema oid)
LANGUAGE sql STABLE AS $$
    SELECT format('table %s', r), c.oid, c.relnamespace
    FROM changed_relations(cols, deps) r JOIN pg_class c ON c.oid = r
    WHERE c.relkind IN ('r', 'p') AND pg_has_role(c.relowner, 'USAGE');
$$;

-- What the definition of an object names. That of a view is in its rule.
CREATE FUNCTION snowflake_internal.used_objects(user_class oid, user_id oid)
RETURNS TABLE (class oid, id oid, sub integer)
LANGUAGE sql STABLE AS $$
    SELECT d.ref_class, d.ref_id, d.ref_sub
    FROM (
        SELECT user_class, user_id
        UNION ALL
        SELECT r.class, r.id FROM dependencies_on(user_class, user_id) r
        WHERE (r.class, r.type) = ('pg_rewrite'::regclass, 'i')
    ) part (class, id), dependencies_of(part.class, part.id) d
    WHERE d.type IN ('n', 'a', 'P');
$$;

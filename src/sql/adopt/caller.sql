-- Blockers in the caller's rights or transaction.
--
-- requires: adopt/dependents.sql adopt/grants.sql

-- Roles that the caller cannot act as.
CREATE FUNCTION snowflake_internal.adopt_check_roles(
    cols snowflake_internal.adopt_column[], deps snowflake_internal.adopt_dependent[])
RETURNS SETOF snowflake_internal.adopt_finding
LANGUAGE sql STABLE AS $$
    WITH server (set_role) AS (
        -- From PostgreSQL 16, a member of a role is not always allowed to become it.
        SELECT CASE WHEN current_setting('server_version_num')::integer >= 160000
            THEN 'SET' ELSE 'MEMBER' END
    ), owned (label, owner) AS (
        SELECT o.type || ' ' || o.identity, c.relowner
        FROM adopt_relations(cols, deps) r
        JOIN pg_class c ON c.oid = r, pg_identify_object(c.tableoid, c.oid, 0) o
        UNION
        SELECT d.label, d.owner FROM unnest(deps) d
    )
    SELECT 'blocker', o.label, format('It belongs to %s.', o.owner::regrole),
        'Call as a member of that role, or as a superuser.'
    FROM owned o WHERE NOT pg_has_role(o.owner, 'USAGE')
    UNION ALL
    SELECT 'blocker', d.label,
        format('To give it back to its owner, you must be able to SET ROLE %s.', d.owner::regrole),
        'Call as that role, or as a superuser.'
    FROM server, unnest(deps) d
    WHERE d.schema IS NOT NULL AND pg_has_role(d.owner, 'USAGE')
        AND NOT pg_has_role(d.owner, set_role)
    UNION ALL
    SELECT DISTINCT 'blocker', d.label,
        format('Privileges on it were granted by %s, and only that role can grant them again.',
               p.grantor::regrole),
        CASE WHEN p.turn IS NULL THEN 'Give that role its grant option back.'
            ELSE 'Connect as a member of that role, or as a superuser.' END
    FROM server, unnest(deps) d, adopt_privileges(d) p
    WHERE p.grantor <> d.owner
        AND (p.turn IS NULL OR NOT pg_has_role(session_user, p.grantor, set_role));
$$;

-- Privileges that the steps need, and that are not held.
CREATE FUNCTION snowflake_internal.adopt_check_rights(
    cols snowflake_internal.adopt_column[], deps snowflake_internal.adopt_dependent[])
RETURNS SETOF snowflake_internal.adopt_finding
LANGUAGE sql STABLE AS $$
    WITH caller (id, is_superuser) AS (
        SELECT r.oid, r.rolsuper FROM pg_roles r WHERE r.rolname = current_user
    ), own_table (label, rel, schema) AS (
        -- Another's table is reported as that, and no grant would help.
        SELECT format('table %s', r), c.oid, c.relnamespace
        FROM adopt_relations(cols, deps) r JOIN pg_class c ON c.oid = r
        WHERE c.relkind IN ('r', 'p') AND pg_has_role(c.relowner, 'USAGE')
    ), remade AS (
        SELECT * FROM unnest(deps) d WHERE d.create_sql <> ''
    ), used AS MATERIALIZED (
        SELECT d.label, d.kind, d.id, d.owner, e.ref_class, e.ref_id, e.ref_sub
        FROM caller, unnest(deps) d, LATERAL (
            SELECT d.class::oid, d.id
            UNION ALL
            SELECT i.class, i.id FROM adopt_depends_on(d.class, d.id) i
            WHERE (i.class, i.type) = ('pg_rewrite'::regclass, 'i')
        ) part (class, id), adopt_depends_from(part.class, part.id) e
        WHERE e.type IN ('n', 'a', 'P')
            AND (NOT caller.is_superuser OR d.kind = 'materialized view')
    ), on_schema (label, role, privilege, schema) AS (
        SELECT t.label, caller.id, 'USAGE', t.schema FROM caller, own_table t
        UNION
        SELECT u.label, caller.id, 'USAGE', to_regnamespace(o.schema)
        FROM caller, used u, pg_identify_object(u.ref_class, u.ref_id, 0) o
        UNION
        SELECT d.label, caller.id, 'USAGE', d.schema FROM caller, remade d
        UNION
        SELECT d.label, maker, 'CREATE', d.schema
        FROM caller, remade d, unnest(ARRAY[caller.id, d.owner]) maker
        WHERE NOT caller.is_superuser
        UNION
        SELECT d.label, p.grantor, 'USAGE', d.schema
        FROM unnest(deps) d, adopt_privileges(d) p WHERE p.grantor <> d.owner
    ), lacking (label, role, privilege, target) AS (
        SELECT s.label, s.role, s.privilege, format('SCHEMA %s', s.schema::regnamespace)
        FROM on_schema s WHERE NOT has_schema_privilege(s.role, s.schema, s.privilege)
        UNION
        -- LOCK needs one of these, and an owner may have given them up.
        SELECT t.label, caller.id, 'UPDATE', format('TABLE %s', t.rel::regclass)
        FROM caller, own_table t WHERE NOT has_table_privilege(t.rel, 'UPDATE, DELETE, TRUNCATE')
        UNION
        SELECT d.label, caller.id, 'REFERENCES', format('TABLE %s', f.confrelid::regclass)
        FROM caller, remade d JOIN pg_constraint f ON f.tableoid = d.class AND f.oid = d.id,
            unnest(f.confkey) num
        WHERE NOT has_column_privilege(f.confrelid, num, 'REFERENCES')
        UNION
        SELECT d.label, caller.id, 'TRIGGER', format('TABLE %s', d.host)
        FROM caller, remade d JOIN own_table t ON t.rel = d.host
        WHERE d.kind = 'trigger' AND NOT has_table_privilege(t.rel, 'TRIGGER')
        UNION
        SELECT d.label, caller.id, 'EXECUTE', format('FUNCTION %s', t.tgfoid::regprocedure)
        FROM caller, remade d JOIN pg_trigger t ON t.tableoid = d.class AND t.oid = d.id
        WHERE NOT has_function_privilege(t.tgfoid, 'EXECUTE')
        UNION
        SELECT d.label, caller.id, 'CREATE', format('TABLESPACE %I', s.spcname)
        FROM caller, remade d
        JOIN pg_class c ON c.tableoid = d.class AND c.oid = d.id
        JOIN pg_tablespace s ON s.oid = c.reltablespace
        WHERE NOT has_tablespace_privilege(s.oid, 'CREATE')
        UNION
        -- REFRESH reads as the owner, whoever calls.
        SELECT u.label, u.owner, 'SELECT', format('TABLE %s', u.ref_id::regclass)
        FROM used u JOIN pg_class m ON m.oid = u.id
        WHERE u.kind = 'materialized view' AND m.relispopulated
            AND u.ref_class = 'pg_class'::regclass AND u.ref_sub > 0
            AND NOT has_column_privilege(u.owner, u.ref_id, u.ref_sub::smallint, 'SELECT')
    )
    SELECT 'blocker', l.label,
        format('To change it, %s needs %s on %s.', l.role::regrole, l.privilege, l.target),
        format('Allow that for now: GRANT %s ON %s TO %s;', l.privilege, l.target, l.role::regrole)
    FROM lacking l;
$$;

-- What this transaction, or another connection, has in the way.
CREATE FUNCTION snowflake_internal.adopt_check_session(
    cols snowflake_internal.adopt_column[], deps snowflake_internal.adopt_dependent[])
RETURNS SETOF snowflake_internal.adopt_finding
LANGUAGE sql AS $$
    WITH changed (rel) AS (
        SELECT r::oid FROM adopt_relations(cols, deps) r
        UNION
        SELECT f.confrelid
        FROM unnest(deps) d JOIN pg_constraint f ON f.tableoid = d.class AND f.oid = d.id
    ), in_use (rel) AS MATERIALIZED (
        SELECT DISTINCT c.oid::regclass
        FROM changed
        JOIN pg_class c ON c.oid = changed.rel
        JOIN pg_locks l ON l.relation = c.oid
        WHERE l.pid = pg_backend_pid() AND c.relkind = 'r'
            AND (l.mode = 'RowExclusiveLock' OR EXISTS (SELECT FROM pg_cursors WHERE name <> ''))
    )
    -- No catalog shows pending events or a cursor's tables, but any ALTER TABLE is refused for
    -- them. This one is undone, and its lock lets reads and writes through.
    SELECT 'blocker', format('table %s', u.rel),
        format('This transaction is still using it: %s.', t.error_message),
        'Commit first, or close cursors and fire pending trigger events: '
        'SET CONSTRAINTS ALL IMMEDIATE;'
    FROM in_use u, adopt_try(format('ALTER TABLE %s RESET (fillfactor)', u.rel)) t
    WHERE t.error_code = '55006'
    UNION ALL
    SELECT 'blocker', format('%s %s', o.type, o.identity), 'It belongs to another connection.',
        'Drop it there, or close that connection.'
    FROM changed JOIN pg_class c ON c.oid = changed.rel, pg_identify_object(c.tableoid, c.oid, 0) o
    WHERE pg_is_other_temp_schema(c.relnamespace)
    UNION ALL
    SELECT 'blocker', 'this transaction',
        'Its snapshot would hide rows and objects that others commit before the locks are granted.',
        'Begin with: BEGIN ISOLATION LEVEL READ COMMITTED;'
    WHERE current_setting('transaction_isolation') IN ('repeatable read', 'serializable')
        AND EXISTS (SELECT FROM changed);
$$;

-- snowflake_adopt: what in the catalogs, or about the caller, stands in the way.

CREATE FUNCTION _snowflake_adopt_check_columns(tbl regclass, cols _snowflake_adopt_column[])
RETURNS SETOF _snowflake_adopt_finding
LANGUAGE sql STABLE
BEGIN ATOMIC
    WITH RECURSIVE narrow AS (
        SELECT c.rel, c.num, c.label FROM unnest(cols) c WHERE c.wide_type IS NOT NULL
    ), holder (rel, type) AS (
        -- A row type may be wrapped in arrays, domains, ranges and other row types.
        SELECT n.rel, t.reltype FROM narrow n JOIN pg_class t ON t.oid = n.rel
        UNION
        SELECT h.rel, coalesce(wrapper.reltype, d.objid)
        FROM holder h
        JOIN pg_depend d ON d.refclassid = 'pg_type'::regclass AND d.refobjid = h.type
        LEFT JOIN pg_class wrapper ON wrapper.tableoid = d.classid AND wrapper.oid = d.objid
        WHERE d.classid = 'pg_type'::regclass OR wrapper.relkind IN ('c', 'v')
    )
    SELECT 'blocker', c.label, format('Its type is the domain %s.', c.type),
        format('Take it off the domain, add the domain''s constraints that are still wanted, and '
               'call again: ALTER TABLE %s ALTER COLUMN %I TYPE %s;',
               c.rel, c.name, t.typbasetype::regtype)
    FROM unnest(cols) c JOIN pg_type t ON t.oid = c.type
    WHERE t.typtype = 'd' AND NOT c.inherited
    UNION ALL
    SELECT 'blocker', c.label, format('Its type is %s, which is not an integer type.', c.type),
        'Add a bigint column beside it, as the manual shows for UUID keys.'
    FROM unnest(cols) c JOIN pg_type t ON t.oid = c.type
    WHERE t.typtype <> 'd' AND (c.rel = tbl OR NOT c.inherited)
        AND c.type <> ALL ('{int2,int4,int8}'::regtype[])
        AND (c.is_key OR c.type <> ALL ('{int2[],int4[],int8[]}'::regtype[]))
    UNION ALL
    SELECT 'blocker', c.label, 'It belongs to a partition, and new rows get the parent''s default.',
        format('Adopt the key of %s.', pg_partition_root(c.rel))
    FROM unnest(cols) c JOIN pg_class t ON t.oid = c.rel
    WHERE c.gets_default AND c.rel = tbl AND t.relispartition
    UNION ALL
    SELECT 'blocker', c.label, 'It is a generated column.',
        format('Make it a plain column: ALTER TABLE %s ALTER COLUMN %I DROP EXPRESSION;',
               c.rel, c.name)
    FROM unnest(cols) c JOIN pg_attribute a ON a.attrelid = c.rel AND a.attnum = c.num
    WHERE c.gets_default AND c.rel = tbl AND a.attgenerated <> ''
    UNION ALL
    -- The columns of a partition key, and only they, are internal to their table.
    SELECT 'blocker', n.label, 'It is in the partition key, whose type cannot be changed.',
        'Make a new partitioned table in which it is bigint, copy the rows, and swap the names.'
    FROM narrow n
    JOIN pg_depend d ON (d.classid, d.objid, d.objsubid) = ('pg_class'::regclass, n.rel, n.num)
    WHERE d.deptype = 'i'
    UNION ALL
    SELECT 'blocker', n.label, 'It is inherited from more than one parent.',
        'Detach the table from all parents but one with ALTER TABLE ... NO INHERIT, widen the '
        'others, and attach it again afterwards.'
    FROM narrow n JOIN pg_attribute a ON a.attrelid = n.rel AND a.attnum = n.num
    WHERE a.attinhcount > 1
    UNION ALL
    SELECT 'blocker', n.label,
        format('Its table takes its columns from the type %s.', t.reloftype::regtype),
        format('Part them: ALTER TABLE %s NOT OF;', n.rel)
    FROM narrow n JOIN pg_class t ON t.oid = n.rel
    WHERE t.reloftype <> 0
    UNION ALL
    SELECT 'blocker', format('column %s.%I', t.oid::regclass, a.attname),
        format('It stores rows of %s, whose type must change.', h.rel),
        'Change it to jsonb, or to a composite type of its own.'
    FROM holder h
    JOIN pg_attribute a ON a.atttypid = h.type
    JOIN pg_class t ON t.oid = a.attrelid
    WHERE t.relkind IN ('r', 'p', 'm');
END;
COMMENT ON FUNCTION _snowflake_adopt_check_columns IS 'internal: columns that cannot be changed';

CREATE FUNCTION _snowflake_adopt_check_dependents(
    cols _snowflake_adopt_column[], deps _snowflake_adopt_dependent[])
RETURNS SETOF _snowflake_adopt_finding
LANGUAGE sql STABLE
BEGIN ATOMIC
    WITH RECURSIVE reads (label, rel, through) AS (
        SELECT d.label, d.id, true FROM unnest(deps) d JOIN pg_class c ON c.oid = d.id
        WHERE d.kind = 'materialized view' AND c.relispopulated
        UNION
        SELECT r.label, c.oid, c.relkind = 'v'
        FROM reads r
        JOIN pg_rewrite w ON w.ev_class = r.rel AND w.rulename = '_RETURN'
        JOIN pg_depend d ON d.classid = w.tableoid AND d.objid = w.oid
        JOIN pg_class c ON c.tableoid = d.refclassid AND c.oid = d.refobjid
        WHERE r.through
    ), changed (class, id, label) AS (
        SELECT d.class, d.id, d.label FROM unnest(deps) d
        UNION
        SELECT 'pg_class'::regclass, c.rel::oid, format('table %s', c.rel) FROM unnest(cols) c
        WHERE c.wide_type IS NOT NULL OR c.gets_default
    )
    SELECT 'blocker', d.label,
        'It depends on a column that is widened, or on a view of one, and cannot be made again.',
        CASE WHEN a.attgenerated <> '' THEN
            format('Drop it, and add it again afterwards: ALTER TABLE %s DROP COLUMN %I;',
                   a.attrelid::regclass, a.attname)
        ELSE 'Drop it or change its type, and undo that afterwards.' END
    FROM unnest(deps) d
    LEFT JOIN pg_attribute a ON d.sub > 0 AND a.attrelid = d.id AND a.attnum = d.sub
    WHERE d.create_sql IS NULL
    UNION ALL
    SELECT 'blocker', d.label, 'It depends on a cycle of views or functions.',
        'Break the cycle with CREATE OR REPLACE, and close it again afterwards.'
    FROM unnest(deps) d WHERE d.depth IS NULL
    UNION ALL
    SELECT 'blocker', c.label, format('It is tied to the extension %I.', x.extname),
        'Undo the tie with ALTER EXTENSION ... DROP, or ALTER ... NO DEPENDS ON EXTENSION.'
    FROM changed c
    JOIN pg_depend d ON d.classid = c.class AND d.objid = c.id AND d.deptype IN ('e', 'x')
    JOIN pg_extension x ON x.oid = d.refobjid
    UNION ALL
    SELECT DISTINCT 'blocker', d.label, 'It has a security label, which would be lost.',
        'Drop it, and create and label it again afterwards.'
    FROM unnest(deps) d JOIN pg_seclabel l ON l.classoid = d.class AND l.objoid = d.id
    WHERE d.drop_sql IS NOT NULL
    UNION ALL
    SELECT DISTINCT 'blocker', d.label, 'Its triggers have been disabled or set to another mode.',
        'Enable them with ALTER TABLE ... ENABLE TRIGGER ALL, or drop the constraint.'
    FROM unnest(deps) d JOIN pg_trigger t ON t.tgconstraint = d.id
    WHERE d.kind = 'table constraint' AND t.tgenabled <> 'O'
    UNION ALL
    SELECT 'blocker', r.label,
        format('It cannot be filled again, because %s is not populated.', c.oid::regclass),
        format('Populate it: REFRESH MATERIALIZED VIEW %s;', c.oid::regclass)
    FROM reads r JOIN pg_class c ON c.oid = r.rel
    WHERE NOT c.relispopulated
    UNION ALL
    SELECT 'blocker', format('sequence %s', s.seq),
        format('It goes with the identity, but is used by %s.', array_to_string(s.users, ', ')),
        'Use another sequence there, or snowflake_nextval().'
    FROM _snowflake_adopt_sequences(cols) s
    WHERE s.is_identity AND EXISTS (
        SELECT FROM pg_depend d WHERE d.refclassid = 'pg_class'::regclass AND d.refobjid = s.seq);
END;
COMMENT ON FUNCTION _snowflake_adopt_check_dependents IS
    'internal: objects that could not be made again as they were';

CREATE FUNCTION _snowflake_adopt_check_rights(
    cols _snowflake_adopt_column[], deps _snowflake_adopt_dependent[])
RETURNS SETOF _snowflake_adopt_finding
LANGUAGE sql STABLE
BEGIN ATOMIC
    WITH caller (id, is_superuser, set_role) AS (
        -- From PostgreSQL 16, a member of a role is not always allowed to become it.
        SELECT r.oid, r.rolsuper, CASE WHEN current_setting('server_version_num')::integer >= 160000
            THEN 'SET' ELSE 'MEMBER' END
        FROM pg_roles r WHERE r.rolname = current_user
    ), owned (label, owner) AS (
        SELECT o.type || ' ' || o.identity, c.relowner
        FROM _snowflake_adopt_relations(cols, deps) r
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
    FROM caller, unnest(deps) d
    WHERE d.schema IS NOT NULL AND pg_has_role(d.owner, 'USAGE')
        AND NOT pg_has_role(d.owner, caller.set_role)
    UNION ALL
    SELECT DISTINCT 'blocker', d.label,
        format('To make it again, %s must be able to create in its schema.', maker::regrole),
        format('Allow that for now: GRANT USAGE, CREATE ON SCHEMA %s TO %s;',
               d.schema::regnamespace, maker::regrole)
    FROM caller, unnest(deps) d, unnest(ARRAY[caller.id, d.owner]) maker
    WHERE NOT caller.is_superuser AND NOT has_schema_privilege(maker, d.schema, 'CREATE')
    UNION ALL
    SELECT DISTINCT 'blocker', d.label,
        format('Privileges on it were granted by %s, and only that role can grant them again.',
               p.grantor::regrole),
        'Connect as a member of that role, or as a superuser.'
    FROM caller, unnest(deps) d, _snowflake_adopt_privileges(d) p
    WHERE p.grantor <> d.owner AND NOT pg_has_role(session_user, p.grantor, caller.set_role)
    UNION ALL
    SELECT DISTINCT 'blocker', d.label,
        format('To make it again, you must be able to refer to %s.', f.confrelid::regclass),
        format('Allow that: GRANT REFERENCES ON %s TO %I;', f.confrelid::regclass, current_user)
    FROM unnest(deps) d JOIN pg_constraint f ON f.tableoid = d.class AND f.oid = d.id,
        unnest(f.confkey) num
    WHERE d.drop_sql IS NOT NULL AND NOT has_column_privilege(f.confrelid, num, 'REFERENCES');
END;
COMMENT ON FUNCTION _snowflake_adopt_check_rights IS 'internal: rights that the caller lacks';

CREATE FUNCTION _snowflake_adopt_check_session(
    cols _snowflake_adopt_column[], deps _snowflake_adopt_dependent[])
RETURNS SETOF _snowflake_adopt_finding
LANGUAGE sql
BEGIN ATOMIC
    WITH changed (rel) AS (
        SELECT r::oid FROM _snowflake_adopt_relations(cols, deps) r
        UNION
        SELECT f.confrelid
        FROM unnest(deps) d JOIN pg_constraint f ON f.tableoid = d.class AND f.oid = d.id
    ), in_use (rel) AS MATERIALIZED (
        SELECT DISTINCT c.oid::regclass
        FROM changed
        JOIN pg_class c ON c.oid = changed.rel
        JOIN pg_locks l ON l.relation = c.oid
        WHERE l.pid = pg_backend_pid() AND l.mode = 'RowExclusiveLock' AND c.relkind = 'r'
    )
    -- No catalog shows pending events, but any ALTER TABLE is refused for them. This one is
    -- undone, and its lock lets reads and writes through.
    SELECT 'blocker', format('table %s', u.rel),
        format('This transaction is still using it: %s.', t.error_message),
        'Commit first, or fire the pending trigger events: SET CONSTRAINTS ALL IMMEDIATE;'
    FROM in_use u, _snowflake_adopt_try(format('ALTER TABLE %s RESET (fillfactor)', u.rel)) t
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
END;
COMMENT ON FUNCTION _snowflake_adopt_check_session IS
    'internal: what this transaction, or another connection, has in the way';

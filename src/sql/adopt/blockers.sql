-- Blockers in the catalogs: columns that cannot be changed, and objects that cannot be remade.
--
-- requires: adopt/dependents.sql adopt/sequences.sql

-- Columns that cannot be changed.
CREATE FUNCTION snowflake_internal.adopt_check_columns(cols snowflake_internal.adopt_column[])
RETURNS SETOF snowflake_internal.adopt_finding
LANGUAGE sql STABLE AS $$
    WITH RECURSIVE narrow AS (
        SELECT c.rel, c.num, c.label FROM unnest(cols) c WHERE c.wide_type IS NOT NULL
    ), holder (rel, type) AS (
        -- A row type may be wrapped in arrays, domains, ranges and other row types.
        SELECT n.rel, t.reltype FROM narrow n JOIN pg_class t ON t.oid = n.rel
        UNION
        SELECT h.rel, coalesce(wrapper.reltype, d.id)
        FROM holder h
        CROSS JOIN adopt_depends_on('pg_type'::regclass, h.type) d
        LEFT JOIN pg_class wrapper ON wrapper.tableoid = d.class AND wrapper.oid = d.id
        WHERE d.class = 'pg_type'::regclass OR wrapper.relkind IN ('c', 'v')
    )
    SELECT 'blocker', c.label, format('Its type is the domain %s.', c.type),
        format('Take it off the domain, add the domain''s constraints that are still wanted, and '
               'call again: ALTER TABLE %s ALTER COLUMN %I TYPE %s;',
               c.rel, c.name, t.typbasetype::regtype)
    FROM unnest(cols) c JOIN pg_type t ON t.oid = c.type
    WHERE t.typtype = 'd' AND NOT c.inherited
    UNION ALL
    SELECT 'blocker', c.label,
        format('Its type is %s, which cannot be converted to bigint.', c.type),
        'Add a bigint column beside it, as the manual shows for UUID keys.'
    FROM unnest(cols) c JOIN pg_type t ON t.oid = c.type
    WHERE t.typtype <> 'd' AND (c.is_root OR NOT c.inherited)
        AND coalesce(c.wide_type, c.type) <> 'int8'::regtype
        AND (c.is_key OR coalesce(c.wide_type, c.type) <> 'int8[]'::regtype)
    UNION ALL
    SELECT 'blocker', c.label, 'It belongs to a partition, and new rows get the parent''s default.',
        format('Adopt the key of %s.', pg_partition_root(c.rel))
    FROM unnest(cols) c JOIN pg_class t ON t.oid = c.rel
    WHERE c.gets_default AND c.is_root AND t.relispartition
    UNION ALL
    SELECT 'blocker', c.label, 'It is a generated column.',
        format('Make it a plain column: ALTER TABLE %s ALTER COLUMN %I DROP EXPRESSION;',
               c.rel, c.name)
    FROM unnest(cols) c JOIN pg_attribute a ON a.attrelid = c.rel AND a.attnum = c.num
    WHERE c.gets_default AND c.is_root AND a.attgenerated <> ''
    UNION ALL
    -- Only the columns of a partition key have an internal dependency on their table.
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
        CASE t.relkind WHEN 'i' THEN 'Drop the index, and create it again afterwards.'
            ELSE 'Change it to jsonb, or to a composite type of its own.' END
    FROM holder h
    JOIN pg_attribute a ON a.atttypid = h.type
    JOIN pg_class t ON t.oid = a.attrelid
    WHERE t.relkind IN ('r', 'p', 'm', 'i');
$$;

-- Objects that could not be made again as they were.
CREATE FUNCTION snowflake_internal.adopt_check_dependents(
    cols snowflake_internal.adopt_column[], deps snowflake_internal.adopt_dependent[])
RETURNS SETOF snowflake_internal.adopt_finding
LANGUAGE sql STABLE AS $$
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
        -- An index or CHECK that is left to ALTER TABLE would hold on to what must be dropped.
        OR d.create_sql = '' AND (d.class, d.id) IN (
            SELECT u.class, u.id
            FROM unnest(deps) held, adopt_users(held.class, held.id) u
            WHERE held.kind IN ('function', 'view', 'materialized view'))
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
    SELECT 'blocker', d.label, 'Its row type has a comment or privileges, which would be lost.',
        'Drop it, and create it again afterwards.'
    FROM unnest(deps) d JOIN pg_type t ON t.typrelid = d.id
    WHERE d.kind IN ('view', 'materialized view')
        AND (t.typacl IS NOT NULL OR obj_description(t.oid, 'pg_type') IS NOT NULL)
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
        'Use INSERT ... RETURNING there, snowflake_nextval() or another sequence.'
    FROM adopt_sequences(cols) s
    WHERE s.is_identity AND s.users <> '{}'
        AND EXISTS (
            SELECT FROM unnest(cols) c
            JOIN pg_attribute a ON (a.attrelid, a.attnum) = (c.rel, c.num)
            WHERE a.attidentity <> '');
$$;

-- Indexes that could not be rebuilt.
CREATE FUNCTION snowflake_internal.adopt_check_indexes(
    cols snowflake_internal.adopt_column[], deps snowflake_internal.adopt_dependent[])
RETURNS SETOF snowflake_internal.adopt_finding
LANGUAGE sql STABLE AS $$
    SELECT 'blocker', format('index %s', i.indexrelid::regclass),
        'It is invalid, and would be built again, which may fail as it did before.',
        format('Build it first, or drop it: DROP INDEX %s;', i.indexrelid::regclass)
    FROM pg_index i JOIN pg_class t ON t.oid = i.indrelid
    WHERE NOT i.indisvalid AND t.relkind <> 'p' AND t.oid IN (
        SELECT c.rel FROM unnest(cols) c WHERE c.wide_type IS NOT NULL
        UNION
        SELECT d.host FROM unnest(deps) d WHERE d.kind = 'materialized view')
    UNION ALL
    SELECT DISTINCT 'blocker', format('index %s', i.indexrelid::regclass),
        format('Its operator class %I does not take %s.', class.opcname, c.wide_type),
        'Drop it, and create it anew afterwards.'
    FROM unnest(cols) c
    JOIN pg_index i ON i.indrelid = c.rel
    JOIN unnest(i.indkey::smallint[], i.indclass::oid[]) part (num, class) ON part.num = c.num
    JOIN pg_opclass class ON class.oid = part.class
        AND (class.opcintype = c.type OR c.by_value AND c.wide_type = 'int8'::regtype)
    -- Only a default class gives way to the new type's.
    WHERE c.wide_type IS NOT NULL AND NOT (class.opcdefault AND EXISTS (
        SELECT FROM pg_opclass wide
        WHERE (wide.opcmethod, wide.opcintype) = (class.opcmethod, c.wide_type)
            AND wide.opcdefault))
    UNION ALL
    SELECT DISTINCT 'blocker', format('index %s', i.indexrelid::regclass),
        format('It gives %I a collation, which %s cannot have.', c.name, c.wide_type),
        'Drop it, and create it anew afterwards.'
    FROM unnest(cols) c
    JOIN pg_attribute a ON (a.attrelid, a.attnum) = (c.rel, c.num)
    JOIN pg_index i ON i.indrelid = c.rel
    JOIN unnest(i.indkey::smallint[], i.indcollation::oid[]) part (num, order_by)
        ON part.num = c.num
    WHERE c.by_value AND part.order_by <> a.attcollation;
$$;

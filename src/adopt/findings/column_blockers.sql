-- Columns that cannot be changed.
CREATE FUNCTION snowflake_internal.column_blockers(cols snowflake_internal.id_column[])
RETURNS SETOF snowflake_internal.finding
LANGUAGE sql STABLE AS $$
    WITH narrow AS (
        SELECT c.rel, c.num, c.label FROM unnest(cols) c WHERE c.wide_type IS NOT NULL
    )
    SELECT 'domain_type', 'blocker', c.label, format('Its type is the domain %s.', c.type),
        format('Take it off the domain, add the domain''s constraints that are still wanted, and '
               'call again: ALTER TABLE %s ALTER COLUMN %I TYPE %s;',
               c.rel, c.name, t.typbasetype::regtype)
    FROM unnest(cols) c JOIN pg_type t ON t.oid = c.type
    WHERE t.typtype = 'd' AND NOT c.inherited
    UNION ALL
    SELECT 'no_conversion', 'blocker', c.label,
        format('Its type is %s, which cannot be converted to bigint.', c.type),
        'Add a bigint column beside it, as the manual shows for UUID keys.'
    FROM unnest(cols) c JOIN pg_type t ON t.oid = c.type
    WHERE t.typtype <> 'd' AND (c.is_root OR NOT c.inherited)
        AND coalesce(c.wide_type, c.type) <> 'int8'::regtype
        AND (c.is_key OR coalesce(c.wide_type, c.type) <> 'int8[]'::regtype)
    UNION ALL
    SELECT 'key_of_partition', 'blocker', c.label,
        'It belongs to a partition, and new rows get the parent''s default.',
        format('Adopt the key of %s.', pg_partition_root(c.rel))
    FROM unnest(cols) c JOIN pg_class t ON t.oid = c.rel
    WHERE c.gets_default AND c.is_root AND t.relispartition
    UNION ALL
    SELECT 'generated_key', 'blocker', c.label, 'It is a generated column.',
        format('Make it a plain column: ALTER TABLE %s ALTER COLUMN %I DROP EXPRESSION;',
               c.rel, c.name)
    FROM unnest(cols) c JOIN pg_attribute a ON a.attrelid = c.rel AND a.attnum = c.num
    WHERE c.gets_default AND c.is_root AND a.attgenerated <> ''
    UNION ALL
    -- Only the columns of a partition key have an internal dependency on their table.
    SELECT 'narrow_partition_key', 'blocker', n.label,
        'It is in the partition key, whose type cannot be changed.',
        'Make a new partitioned table in which it is bigint, copy the rows, and swap the names.'
    FROM narrow n
    JOIN pg_depend d ON (d.classid, d.objid, d.objsubid) = ('pg_class'::regclass, n.rel, n.num)
    WHERE d.deptype = 'i'
    UNION ALL
    SELECT 'two_parents', 'blocker', n.label, 'It is inherited from more than one parent.',
        'Detach the table from all parents but one with ALTER TABLE ... NO INHERIT, widen the '
        'others, and attach it again afterwards.'
    FROM narrow n JOIN pg_attribute a ON a.attrelid = n.rel AND a.attnum = n.num
    WHERE a.attinhcount > 1
    UNION ALL
    SELECT 'typed_table', 'blocker', n.label,
        format('Its table takes its columns from the type %s.', t.reloftype::regtype),
        format('Part them: ALTER TABLE %s NOT OF;', n.rel)
    FROM narrow n JOIN pg_class t ON t.oid = n.rel
    WHERE t.reloftype <> 0
    UNION ALL
    SELECT 'catalog_table', 'blocker', n.label,
        'Its table is marked as a catalog for logical decoding, and so cannot be rewritten.',
        format('Take the mark off for now: ALTER TABLE %s RESET (user_catalog_table);', n.rel)
    FROM narrow n JOIN pg_class t ON t.oid = n.rel, pg_options_to_table(t.reloptions) o
    WHERE CASE WHEN o.option_name = 'user_catalog_table' THEN o.option_value::boolean END;
$$;

-- Columns that store whole rows of a widened table, which keeps that table from changing.
CREATE FUNCTION snowflake_internal.stored_row_blockers(cols snowflake_internal.id_column[])
RETURNS SETOF snowflake_internal.finding
LANGUAGE sql STABLE AS $$
    WITH RECURSIVE holder (rel, type) AS (
        -- A row type may be wrapped in arrays, domains, ranges and other row types.
        SELECT c.rel, t.reltype FROM unnest(cols) c JOIN pg_class t ON t.oid = c.rel
        WHERE c.wide_type IS NOT NULL
        UNION
        SELECT h.rel, coalesce(wrapper.reltype, d.id)
        FROM holder h
        CROSS JOIN dependencies_on('pg_type'::regclass, h.type) d
        LEFT JOIN pg_class wrapper ON wrapper.tableoid = d.class AND wrapper.oid = d.id
        WHERE d.class = 'pg_type'::regclass OR wrapper.relkind IN ('c', 'v')
    )
    SELECT 'stored_row_type', 'blocker', format('column %s.%I', t.oid::regclass, a.attname),
        format('It stores rows of %s, whose type must change.', h.rel),
        CASE t.relkind WHEN 'i' THEN 'Drop the index, and create it again afterwards.'
            ELSE 'Change it to jsonb, or to a composite type of its own.' END
    FROM holder h
    JOIN pg_attribute a ON a.atttypid = h.type
    JOIN pg_class t ON t.oid = a.attrelid
    WHERE t.relkind IN ('r', 'p', 'm', 'i');
$$;

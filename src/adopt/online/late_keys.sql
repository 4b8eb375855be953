-- Foreign keys that can have no twin. The swap makes each again as NOT VALID, so that it holds for
-- new rows without a break, and the old rows are checked afterwards.
--
-- A partitioned table takes no such key, so its partitions get one each, and the table takes them
-- in once they are valid. Until then, each has a comment that says what is left to do: the names
-- and comments that the key had on that table and on those above it.
--
-- requires: adopt/online/twins.sql

-- A foreign key to check after the swap.
CREATE TYPE snowflake_internal.late_key AS (
    rel regclass,
    name name,
    parent regclass, -- the table that it refers to
    definition text,
    is_valid boolean,
    note jsonb       -- {table: {name, comment}}
);

-- The keys that stand in for a foreign key until it is checked.
CREATE FUNCTION snowflake_internal.make_late(foreign_key oid)
RETURNS SETOF snowflake_internal.late_key
LANGUAGE sql STABLE AS $$
    WITH RECURSIVE family (id, above) AS (
        SELECT foreign_key, '{}'::oid[]
        UNION ALL
        SELECT child.oid, f.above || f.id
        FROM family f
        JOIN pg_constraint k ON k.oid = f.id
        JOIN pg_constraint child ON (child.conparentid, child.confrelid) = (k.oid, k.confrelid)
    )
    SELECT k.conrelid::regclass, k.conname, k.confrelid::regclass,
        pg_get_constraintdef(k.oid), false,
        (SELECT jsonb_object_agg(m.conrelid::regclass::text, jsonb_build_object(
            'name', m.conname, 'comment', obj_description(m.oid, 'pg_constraint')))
         FROM pg_constraint m WHERE m.oid = ANY (f.above || f.id))
    FROM family f
    JOIN pg_constraint k ON k.oid = f.id
    JOIN pg_class t ON t.oid = k.conrelid
    WHERE t.relkind = 'r';
$$;

-- The keys that are left to check.
CREATE FUNCTION snowflake_internal.late_keys() RETURNS SETOF snowflake_internal.late_key
LANGUAGE sql STABLE AS $$
    SELECT k.conrelid::regclass, k.conname, k.confrelid::regclass,
        regexp_replace(pg_get_constraintdef(k.oid), ' NOT VALID$', ''), k.convalidated,
        substring(d.description FROM '^~snowflake_late (.*)')::jsonb
    FROM pg_constraint k JOIN pg_description d ON (d.classoid, d.objoid) = (k.tableoid, k.oid)
    WHERE k.contype = 'f' AND starts_with(d.description, '~snowflake_late ');
$$;

-- The steps after the swap.
CREATE FUNCTION snowflake_internal.finishing_tasks(keys snowflake_internal.late_key[])
RETURNS SETOF snowflake_internal.online_task
LANGUAGE sql STABLE AS $$
    WITH member AS (
        SELECT DISTINCT k.parent, k.definition, up.rel, up.rel = k.rel AS is_leaf,
            own ->> 'name' AS name, own ->> 'comment' AS comment,
            (SELECT count(*) FROM pg_partition_ancestors(up.rel)) AS level,
            first_value(format('table constraint %I on %s', own ->> 'name', up.rel))
                OVER (PARTITION BY k.rel, k.name ORDER BY up.place DESC) AS label
        FROM unnest(keys) k, LATERAL (
            SELECT * FROM pg_partition_ancestors(k.rel) WITH ORDINALITY UNION SELECT k.rel, 1
        ) up (rel, place), jsonb_extract_path(k.note, up.rel::text) own
        WHERE own IS NOT NULL
    )
    SELECT 'validate'::step_action, format('table constraint %I on %s', k.name, k.rel),
        'Check the old rows.',
        format('ALTER TABLE %s VALIDATE CONSTRAINT %I;', k.rel, k.name),
        NULL::bigint, NULL::regclass[], NULL, NULL
    FROM unnest(keys) k WHERE NOT k.is_valid
    UNION ALL
    SELECT 'restore'::step_action, m.label, 'Make it as it was.',
        string_agg(concat(
            CASE WHEN NOT m.is_leaf THEN
                format(E'ALTER TABLE %s ADD CONSTRAINT %I %s;\n', m.rel, m.name, m.definition) END,
            format('COMMENT ON CONSTRAINT %I ON %s IS %L;', m.name, m.rel, m.comment)),
            E'\n' ORDER BY m.level DESC, m.rel),
        NULL, array_agg(m.rel) FILTER (WHERE NOT m.is_leaf) || m.parent,
        CASE WHEN NOT bool_and(m.is_leaf) THEN 'ACCESS EXCLUSIVE' END, NULL
    FROM member m GROUP BY m.label, m.parent
    ORDER BY 1, 2;
$$;

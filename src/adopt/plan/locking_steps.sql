-- The statements that make the change under locks, in their order. Those for a script name no
-- owner and park no sequence, and take every materialized view for populated: see script/.
CREATE FUNCTION snowflake_internal.locking_steps(
    cols snowflake_internal.id_column[], deps snowflake_internal.dependent[],
    seqs snowflake_internal.key_sequence[], is_script boolean DEFAULT false)
RETURNS SETOF snowflake_internal.step
LANGUAGE plpgsql STABLE AS $$
DECLARE
    -- Objects are made in this order, and dropped in the reverse. Foreign keys come last, because
    -- they need the whole of a partitioned index.
    remade CONSTANT dependent[] := ARRAY(
        SELECT d FROM unnest(deps) d ORDER BY d.kind = 'table constraint', d.depth, d.label);
    populated CONSTANT dependent[] := ARRAY(
        SELECT d FROM unnest(remade) d
        WHERE d.kind = 'materialized view'
            AND (SELECT relispopulated OR is_script FROM pg_class WHERE oid = d.id));
BEGIN
    -- A query locks a view before its tables, so we do the same to avoid deadlocks. LOCK would also
    -- lock every table that the view reads, and refuses a materialized view. Setting the schema
    -- that the view already has changes nothing, and locks the view alone.
    RETURN QUERY
        SELECT 'lock'::step_action, d.label, 'Lock it. This statement changes nothing else.',
            format('ALTER %s %s SET SCHEMA %s;', upper(d.kind), d.identity, d.schema::regnamespace),
            NULL::bigint
        FROM unnest(remade) WITH ORDINALITY d
        WHERE d.kind IN ('view', 'materialized view') AND d.schema <> pg_my_temp_schema()
        ORDER BY d.ordinality DESC;
    RETURN QUERY SELECT * FROM table_lock_steps(cols, deps);

    -- Never with CASCADE: whatever the plan has missed must stop it, and not be lost.
    RETURN QUERY
        SELECT 'drop'::step_action, d.label, 'Drop it, to be made again.', d.drop_sql, NULL::bigint
        FROM unnest(remade) WITH ORDINALITY d WHERE d.drop_sql IS NOT NULL
        ORDER BY d.ordinality DESC;
    RETURN QUERY
        SELECT 'drop'::step_action, format('sequence %s', s.old),
            'Drop the identity. Its sequence is made again.',
            format('ALTER TABLE %s ALTER COLUMN %I DROP IDENTITY;', s.rel, s.name), NULL::bigint
        FROM unnest(seqs) s WHERE s.identity <> '' ORDER BY 2;

    RETURN QUERY SELECT * FROM widening_steps(cols, is_script);
    RETURN QUERY
        SELECT 'default'::step_action, c.label,
            concat('Set the default', ', which was ' || c.old_default, '.'),
            format('ALTER TABLE %s ALTER COLUMN %I SET DEFAULT %s;', c.rel, c.name, c.new_default),
            NULL::bigint
        FROM unnest(cols) c WHERE c.gets_default AND c.is_root ORDER BY 2;
    RETURN QUERY SELECT * FROM parking_steps(seqs) WHERE NOT is_script;

    RETURN QUERY
        SELECT 'remake'::step_action, c.label, 'Set its storage, which widening resets.',
            statements, NULL::bigint
        FROM unnest(cols) c, storage_sql(c.rel, c.num) statements
        WHERE c.wide_type = 'int8[]'::regtype AND statements IS NOT NULL ORDER BY 2;
    RETURN QUERY SELECT * FROM remaking_steps(cols, remade, is_script);
    RETURN QUERY
        SELECT 'refresh'::step_action, d.label, 'Fill it again.',
            format('REFRESH MATERIALIZED VIEW %s;', d.identity), pg_total_relation_size(d.id)
        FROM unnest(populated) d;

    -- Analyzing a partitioned table takes in its partitions.
    RETURN QUERY
        SELECT DISTINCT 'analyze'::step_action, format('table %s', c.rel),
            'Gather statistics again.', format('ANALYZE %s;', c.rel), NULL::bigint
        FROM unnest(cols) c JOIN pg_class t ON t.oid = c.rel
        WHERE c.wide_type IS NOT NULL AND t.relkind IN ('r', 'p') AND NOT t.relispartition
        ORDER BY 2;
    RETURN QUERY
        SELECT 'analyze'::step_action, d.label, 'Gather statistics again.',
            format('ANALYZE %s;', d.identity), NULL::bigint
        FROM unnest(populated) d;
END
$$;

-- The tables of keys come first. A parent's lock takes in its children.
CREATE FUNCTION snowflake_internal.table_lock_steps(
    cols snowflake_internal.id_column[], deps snowflake_internal.dependent[])
RETURNS SETOF snowflake_internal.step
LANGUAGE sql STABLE AS $$
    WITH changed (rel) AS (
        SELECT r FROM changed_relations(cols, deps) r JOIN pg_class c ON c.oid = r
        WHERE c.relkind IN ('r', 'p')
    )
    SELECT 'lock'::step_action, format('table %s', t.rel), 'Lock it against reads and writes.',
        format('LOCK TABLE %s IN ACCESS EXCLUSIVE MODE;', t.rel), NULL::bigint
    FROM changed t
    WHERE t.rel NOT IN (SELECT i.inhrelid FROM changed p JOIN pg_inherits i ON i.inhparent = p.rel)
    ORDER BY t.rel NOT IN (SELECT c.rel FROM unnest(cols) c WHERE c.is_root), 2;
$$;

-- One statement a table, so that it is rewritten once. Children follow their parent.
CREATE FUNCTION snowflake_internal.widening_steps(
    cols snowflake_internal.id_column[], is_script boolean DEFAULT false)
RETURNS SETOF snowflake_internal.step
LANGUAGE sql STABLE AS $$
    WITH RECURSIVE widened AS (
        SELECT c.rel, string_agg(widening_clauses(c), ', ' ORDER BY c.num) AS clauses
        FROM unnest(cols) c
        WHERE c.wide_type IS NOT NULL AND NOT c.inherited
        GROUP BY c.rel
    ), rewritten (root, rel) AS (
        SELECT w.rel, w.rel FROM widened w
        UNION
        SELECT r.root, i.inhrelid::regclass
        FROM rewritten r JOIN pg_inherits i ON i.inhparent = r.rel
    ), size (root, bytes, list) AS (
        SELECT r.root, sum(bytes)::bigint, string_agg(
            format('%s (%s)', r.rel, pg_size_pretty(bytes)), ', ' ORDER BY r.rel::text)
        FROM rewritten r JOIN pg_class c ON c.oid = r.rel, pg_total_relation_size(r.rel) bytes
        WHERE c.relkind = 'r'
        GROUP BY r.root
    )
    SELECT 'widen'::step_action, format('table %s', w.rel),
        format('Rewrite %s. A snapshot from before the commit will see no rows there, which '
               'pg_snowflake adopt --online avoids.', coalesce(size.list, 'nothing')),
        CASE WHEN is_script THEN statement ELSE as_owner_sql(statement, w.rel) END,
        coalesce(size.bytes, 0)
    FROM widened w FULL JOIN size ON size.root = w.rel,
        format('ALTER TABLE %s %s;', w.rel, w.clauses) statement
    ORDER BY w.rel NOT IN (SELECT c.rel FROM unnest(cols) c WHERE c.is_root), 2;
$$;

-- The clauses of ALTER TABLE that widen a column. USING does not apply to the default, and text has
-- no implicit cast to bigint, so a column that is converted by value has its default set anew.
CREATE FUNCTION snowflake_internal.widening_clauses(c snowflake_internal.id_column) RETURNS text
LANGUAGE sql STABLE AS $$
    SELECT format(CASE
        WHEN NOT c.by_value THEN '%1$s TYPE %2$s'
        WHEN c.old_default IS NULL THEN '%1$s TYPE %2$s USING %3$I::%2$s'
        WHEN c.gets_default THEN '%1$s DROP DEFAULT, %1$s TYPE %2$s USING %3$I::%2$s'
        ELSE '%1$s DROP DEFAULT, %1$s TYPE %2$s USING %3$I::%2$s, %1$s SET DEFAULT (%4$s)::%2$s'
    END, format('ALTER COLUMN %I', c.name), c.wide_type, c.name, c.old_default);
$$;

-- The objects are made again in the order of the array.
CREATE FUNCTION snowflake_internal.remaking_steps(
    cols snowflake_internal.id_column[], deps snowflake_internal.dependent[], is_script boolean)
RETURNS SETOF snowflake_internal.step
LANGUAGE sql STABLE AS $$
    SELECT 'remake'::step_action, d.label, 'Make it as it was.', statements, NULL::bigint
    FROM unnest(deps) d, concat_ws(E'\n',
        CASE WHEN is_script THEN nullif(d.create_sql, '') ELSE remaking_sql(d) END,
        properties_sql(d, with_owner => NOT is_script),
        CASE WHEN d.kind IN ('view', 'materialized view', 'function', 'procedure') AND NOT is_script
            THEN grants_sql(d) END) statements
    WHERE d.create_sql IS NOT NULL AND statements <> ''
        -- A key's old default is among them if it calls a function that reads the key.
        AND (d.kind <> 'default value' OR d.id NOT IN (
            SELECT old.oid
            FROM unnest(cols) c JOIN pg_attrdef old ON (old.adrelid, old.adnum) = (c.rel, c.num)
            WHERE c.gets_default));
$$;

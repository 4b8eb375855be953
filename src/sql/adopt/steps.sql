-- The statements that make the change, in order.
--
-- requires: adopt/conversions.sql adopt/dependents.sql
-- requires: adopt/grants.sql adopt/properties.sql adopt/sequences.sql

-- The steps of a plan.
CREATE FUNCTION snowflake_internal.adopt_steps(
    cols snowflake_internal.adopt_column[], deps snowflake_internal.adopt_dependent[])
RETURNS TABLE (action text, object text, detail text, sql text, rewrite_bytes bigint)
LANGUAGE sql AS $$
    WITH RECURSIVE changed_table AS (
        SELECT c.oid::regclass AS rel, c.relkind, c.relispartition
        FROM adopt_relations(cols, deps) r JOIN pg_class c ON c.oid = r
        WHERE c.relkind IN ('r', 'p')
    ), key_table (rel) AS (
        SELECT c.rel FROM unnest(cols) c WHERE c.is_root
    ), widened AS (
        -- One statement a table, so that it is rewritten once. Children follow their parent.
        SELECT c.rel, string_agg(adopt_widening(c), ', ' ORDER BY c.num) AS clauses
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
    ), dependent AS (
        -- Foreign keys come last, because they need the whole of a partitioned index.
        SELECT d AS dep, d.kind, d.label, d.identity, d.id, d.schema, d.drop_sql, d.create_sql,
            row_number() OVER (ORDER BY d.kind = 'table constraint', d.depth, d.label) AS place
        FROM unnest(deps) d
    ), populated AS (
        SELECT d.label, d.identity, d.id, d.place FROM dependent d JOIN pg_class c ON c.oid = d.id
        WHERE d.kind = 'materialized view' AND c.relispopulated
    ), own_sequence AS (
        SELECT * FROM adopt_sequences(cols)
    ), step (phase, place, action, object, detail, sql, rewrite_bytes) AS (
        -- A query locks a view before its tables, so we do the same to avoid deadlocks. LOCK would
        -- also lock every table that the view reads, and refuses a materialized view. Setting the
        -- schema that the view already has changes nothing, and locks the view alone.
        SELECT 1, -d.place, 'lock', d.label, 'Lock it. This statement changes nothing else.',
            format('ALTER %s %s SET SCHEMA %s;', upper(d.kind), d.identity, d.schema::regnamespace),
            NULL::bigint
        FROM dependent d
        WHERE d.kind IN ('view', 'materialized view') AND d.schema <> pg_my_temp_schema()
        UNION ALL
        SELECT 2, (t.rel NOT IN (TABLE key_table))::integer, 'lock', format('table %s', t.rel),
            'Lock it against reads and writes.',
            format('LOCK TABLE %s IN ACCESS EXCLUSIVE MODE;', t.rel), NULL
        FROM changed_table t
        WHERE t.rel NOT IN (
            SELECT i.inhrelid
            FROM changed_table parent JOIN pg_inherits i ON i.inhparent = parent.rel)
        UNION ALL
        -- Never with CASCADE: whatever the plan has missed must stop it, and not be lost.
        SELECT 3, -d.place, 'drop', d.label, 'Drop it, to be made again.', d.drop_sql, NULL
        FROM dependent d WHERE d.drop_sql IS NOT NULL
        UNION ALL
        SELECT 4, 0, 'drop', format('sequence %s', s.seq), 'Drop the identity and its sequence.',
            format('ALTER TABLE %s ALTER COLUMN %I DROP IDENTITY;', (s.col).rel, (s.col).name), NULL
        FROM own_sequence s WHERE s.is_identity
        UNION ALL
        SELECT 5, (w.rel NOT IN (TABLE key_table))::integer, 'widen', format('table %s', w.rel),
            format('Rewrite %s.', coalesce(size.list, 'nothing')),
            format('ALTER TABLE %s %s;', w.rel, w.clauses), coalesce(size.bytes, 0)
        FROM widened w FULL JOIN size ON size.root = w.rel
        UNION ALL
        SELECT 6, 0, 'default', c.label,
            concat('Set the default', ', which was ' || pg_get_expr(d.adbin, d.adrelid), '.'),
            format('ALTER TABLE %s ALTER COLUMN %I SET DEFAULT %s;', c.rel, c.name, c.new_default),
            NULL
        FROM unnest(cols) c LEFT JOIN pg_attrdef d ON d.adrelid = c.rel AND d.adnum = c.num
        WHERE c.gets_default AND c.is_root
        UNION ALL
        SELECT 7, 0, 'drop', format('sequence %s', s.seq), 'Drop it, as nothing else uses it.',
            format('DROP SEQUENCE %s;', s.seq), NULL
        FROM own_sequence s WHERE NOT s.is_identity AND cardinality(s.users) = 0
        UNION ALL
        SELECT 8, 0, 'remake', c.label, 'Set its storage, which widening resets.', statements, NULL
        FROM unnest(cols) c, adopt_storage(c.rel, c.num) statements
        WHERE c.wide_type = 'int8[]'::regtype AND statements IS NOT NULL
        UNION ALL
        SELECT 8, d.place, 'remake', d.label, 'Make it as it was.', statements, NULL
        FROM dependent d, concat_ws(E'\n', nullif(d.create_sql, ''),
            adopt_properties(d.dep),
            CASE WHEN d.kind IN ('view', 'materialized view', 'function', 'procedure')
                THEN adopt_grants(d.dep) END) statements
        WHERE d.create_sql IS NOT NULL AND statements <> ''
            -- A key's old default is among them if it calls a function that reads the key.
            AND (d.kind <> 'default value' OR d.id NOT IN (
                SELECT old.oid
                FROM unnest(cols) c JOIN pg_attrdef old ON (old.adrelid, old.adnum) = (c.rel, c.num)
                WHERE c.gets_default))
        UNION ALL
        SELECT 9, p.place, 'refresh', p.label, 'Fill it again.',
            format('REFRESH MATERIALIZED VIEW %s;', p.identity), pg_total_relation_size(p.id)
        FROM populated p
        UNION ALL
        -- Analyzing a partitioned table takes in its partitions.
        SELECT 10, 0, 'analyze', format('table %s', t.rel), 'Gather statistics again.',
            format('ANALYZE %s;', t.rel), NULL
        FROM changed_table t
        WHERE NOT t.relispartition AND t.rel IN (SELECT r.rel FROM rewritten r)
        UNION ALL
        SELECT 10, p.place, 'analyze', p.label, 'Gather statistics again.',
            format('ANALYZE %s;', p.identity), NULL
        FROM populated p
    )
    SELECT s.action, s.object, s.detail, s.sql, s.rewrite_bytes
    FROM step s ORDER BY s.phase, s.place, s.object;
$$;

-- The sequences that belong to the keys whose defaults are replaced, and what else uses them.
CREATE FUNCTION snowflake_internal.own_sequences(cols snowflake_internal.id_column[])
RETURNS SETOF snowflake_internal.own_sequence
LANGUAGE sql AS $$
    WITH own AS (
        SELECT s.oid AS seq, c.rel, c.num, c.name, d.type = 'i' AS is_identity
        FROM unnest(cols) c, dependencies_on('pg_class'::regclass, c.rel) d
        JOIN pg_class s ON (s.tableoid, s.oid, s.relkind) = (d.class, d.id, 'S')
        WHERE c.gets_default AND d.ref_sub = c.num
    ), replaced (id) AS (
        SELECT d.oid FROM unnest(cols) c JOIN pg_attrdef d ON (d.adrelid, d.adnum) = (c.rel, c.num)
        WHERE c.gets_default
    ), use (seq, label) AS (
        SELECT s.seq, o.type || ' ' || o.identity
        FROM own s, direct_dependents('pg_class'::regclass, s.seq) u,
            pg_identify_object(u.class, u.id, u.sub) o
        WHERE u.class <> 'pg_attrdef'::regclass OR u.id NOT IN (TABLE replaced)
        UNION
        SELECT * FROM sequence_mentions(ARRAY(SELECT seq FROM own), ARRAY(TABLE replaced))
    )
    -- FULL JOIN rules out a nested loop.
    SELECT s.seq::regclass, s.rel, s.num, s.name, s.is_identity, coalesce(u.labels, '{}')
    FROM own s FULL JOIN (
        SELECT u.seq, array_agg(u.label ORDER BY u.label) FROM use u GROUP BY u.seq
    ) u (seq, labels) ON u.seq = s.seq;
$$;

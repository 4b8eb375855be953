-- The sequences that a plan parks, or must leave alone. A key that is adopted already counts only
-- if the request names its table, and gets a sequence if it has none.
CREATE FUNCTION snowflake_internal.key_sequences(
    request snowflake_internal.request, cols snowflake_internal.id_column[])
RETURNS SETOF snowflake_internal.key_sequence
LANGUAGE sql STABLE AS $$
    WITH drawn (rel, num, id, seq) AS MATERIALIZED (
        SELECT adrelid, adnum, oid, drawn_sequence(adbin, adrelid) FROM pg_attrdef
    ), key AS (
        SELECT c.rel, c.num, c.name, c.identity, coalesce(d.seq, own.seq) AS seq
        FROM unnest(cols) c
        LEFT JOIN drawn d ON (d.rel, d.num) = (c.rel, c.num) AND c.is_root
        CROSS JOIN owned_sequence(c.rel, c.num) own (seq)
        WHERE c.is_key AND is_parked(own.seq) IS NOT TRUE AND CASE
            WHEN c.identity <> '' OR c.uses_sequence THEN coalesce(d.seq, own.seq) IS NOT NULL
            WHEN NOT c.draws_number THEN own.seq IS NOT NULL
            ELSE c.is_root AND c.rel IN (
                SELECT rel FROM unnest(named_columns(request, 'tables', request.tables))) END
    ), use (seq, label) AS (
        SELECT d.seq, (pg_identify_object('pg_attrdef'::regclass, d.id, 0)).identity FROM drawn d
        WHERE d.seq IN (SELECT seq FROM key) AND (d.rel, d.num) NOT IN (
            SELECT c.rel, c.num FROM unnest(cols) c WHERE c.is_key)
        UNION
        SELECT k.seq, o.type || ' ' || o.identity
        FROM key k, direct_dependents('pg_class'::regclass, k.seq) u,
            pg_identify_object(u.class, u.id, u.sub) o
        WHERE k.identity <> '' OR u.class = 'pg_type'::regclass
    ), ranked AS (
        SELECT k.*, owner.rel IS NOT NULL AND NOT is_parked(k.seq) AS is_owner,
            count(*) OVER (PARTITION BY k.seq) > 1 AND k.seq IS NOT NULL AS is_shared,
            coalesce(u.labels, '{}') AS users
        FROM key k
        LEFT JOIN (SELECT seq, array_agg(replace(label, 'for ', 'the default of ') ORDER BY label)
                   FROM use GROUP BY seq) u (seq, labels) USING (seq)
        LEFT JOIN (
            SELECT DISTINCT ON (seq) * FROM key WHERE may_own(rel, num, seq) ORDER BY seq, rel, num
        ) owner ON (owner.rel, owner.num) = (k.rel, k.num)
    )
    SELECT rel, num, name, identity, seq::regclass,
        CASE WHEN identity <> '' THEN seq::regclass::text
            WHEN NOT is_owner THEN free_sequence_name(rel, name) END,
        is_shared,
        users || ARRAY(SELECT 'a role, schema or column that is not the key''s'
                       WHERE seq IS NOT NULL AND NOT has_owner)
    FROM (SELECT *, bool_or(is_owner) OVER (PARTITION BY seq) AS has_owner FROM ranked) r;
$$;

-- The sequence of a serial or identity column. A parked one goes first.
CREATE FUNCTION snowflake_internal.owned_sequence(rel oid, num smallint) RETURNS oid
LANGUAGE sql STABLE AS $$
    SELECT s.seqrelid FROM dependencies_on('pg_class'::regclass, rel) d
    JOIN pg_sequence s ON s.seqrelid = d.id
    WHERE (d.class, d.ref_sub) = ('pg_class'::regclass, num)
    ORDER BY is_parked(s.seqrelid) DESC LIMIT 1;
$$;

-- Whether the column owns the sequence, or could, since no other does.
CREATE FUNCTION snowflake_internal.may_own(rel oid, num smallint, seq oid) RETURNS boolean
LANGUAGE sql STABLE AS $$
    SELECT (s.relnamespace, s.relowner) = (t.relnamespace, t.relowner) AND NOT EXISTS (
        SELECT FROM dependencies_of(s.tableoid, seq) d
        WHERE d.type IN ('a', 'i', 'e') AND (d.ref_id, d.ref_sub) <> (rel, num))
    FROM pg_class s, pg_class t WHERE s.oid = seq AND t.oid = rel;
$$;

-- The usual name for a column's sequence, with a number if that is taken.
CREATE FUNCTION snowflake_internal.free_sequence_name(rel oid, col name) RETURNS text
LANGUAGE sql STABLE AS $$
    SELECT format('%s.%I', t.relnamespace::regnamespace, name)
    FROM pg_class t, generate_series(0, 99) n,
        object_name(t.relname, col, concat('seq', nullif(n, 0))) name
    WHERE t.oid = rel AND NOT EXISTS (
        SELECT FROM pg_class WHERE (relname, relnamespace) = (name, t.relnamespace))
    ORDER BY n LIMIT 1;
$$;

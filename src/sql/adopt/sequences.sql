-- The sequences that numbered the keys, and what else uses them.
--
-- requires: adopt/dependents.sql adopt/routines.sql

-- The sequences that the keys own, and what else uses them.
CREATE FUNCTION snowflake_internal.adopt_sequences(cols snowflake_internal.adopt_column[])
RETURNS TABLE (seq regclass, col snowflake_internal.adopt_column, is_identity boolean, users text[])
LANGUAGE sql AS $$
    WITH own AS MATERIALIZED (
        SELECT s.oid AS seq, s.relname, c AS col, d.type = 'i' AS is_identity,
            coalesce(substring(lower(s.relname) FROM '[a-z0-9_]+'), '') AS word
        FROM unnest(cols) c, adopt_depends_on('pg_class'::regclass, c.rel) d
        JOIN pg_class s ON (s.tableoid, s.oid, s.relkind) = (d.class, d.id, 'S')
        WHERE c.gets_default AND d.ref_sub = c.num
    ), replaced (id) AS MATERIALIZED (
        SELECT d.oid FROM unnest(cols) c JOIN pg_attrdef d ON (d.adrelid, d.adnum) = (c.rel, c.num)
        WHERE c.gets_default
    ), code (label, source) AS (
        -- The server records no dependency on a name in a string, as in nextval('name'::text).
        SELECT r.label, r.source FROM adopt_routines() r
        UNION ALL
        SELECT o.type || ' ' || o.identity, pg_get_expr(d.adbin, d.adrelid)
        FROM pg_attrdef d, pg_identify_object(d.tableoid, d.oid, 0) o
        WHERE d.oid NOT IN (TABLE replaced)
            AND d.adbin::text LIKE format('%%:funcid %s %%', 'regclass(text)'::regprocedure::oid)
    ), mention AS MATERIALIZED (
        -- Matching a word first spares us a search of every source for every sequence. IS TRUE has
        -- the planner look the word up in a hash table, whatever it expects of the sizes.
        SELECT DISTINCT c.label, c.source, word
        FROM code c, regexp_split_to_table(' ' || lower(c.source COLLATE "C"), '[^a-z0-9_]+') word
        WHERE EXISTS (TABLE own) AND (word IN (SELECT s.word FROM own s)) IS TRUE
    ), use (seq, label) AS (
        SELECT s.seq, o.type || ' ' || o.identity
        FROM own s, adopt_users('pg_class'::regclass, s.seq) u,
            pg_identify_object(u.class, u.id, u.sub) o
        WHERE u.class <> 'pg_attrdef'::regclass OR u.id NOT IN (TABLE replaced)
        UNION
        SELECT s.seq, m.label FROM mention m JOIN own s ON s.word = m.word
        WHERE m.source ~* adopt_pattern(s.relname::text)
    )
    SELECT s.seq::regclass, s.col, s.is_identity, coalesce(u.labels, '{}')
    FROM own s FULL JOIN (
        SELECT u.seq, array_agg(u.label ORDER BY u.label) FROM use u GROUP BY u.seq
    ) u (seq, labels) ON u.seq = s.seq;
$$;

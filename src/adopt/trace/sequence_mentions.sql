-- The functions and defaults that name one of the sequences in a string, as in
-- nextval('name'::text). The server records no dependency for that.
CREATE FUNCTION snowflake_internal.sequence_mentions(sequences oid[], ignored_defaults oid[])
RETURNS TABLE (seq oid, label text)
LANGUAGE sql STABLE AS $$
    WITH wanted AS (
        SELECT s.oid AS seq, s.relname,
            coalesce(substring(lower(s.relname) FROM '[a-z0-9_]+'), '') AS word
        FROM pg_class s WHERE s.oid = ANY (sequences)
    ), code (label, source) AS (
        SELECT r.label, r.source FROM routine_sources() r
        UNION ALL
        SELECT o.type || ' ' || o.identity, pg_get_expr(d.adbin, d.adrelid)
        FROM pg_attrdef d, pg_identify_object(d.tableoid, d.oid, 0) o
        WHERE d.oid NOT IN (SELECT unnest(ignored_defaults))
            AND d.adbin::text LIKE format('%%:funcid %s %%', 'regclass(text)'::regprocedure::oid)
    ), mention AS MATERIALIZED (
        -- Matching a word first spares us a search of every source for every sequence. IS TRUE has
        -- the planner look the word up in a hash table, whatever it expects of the sizes.
        SELECT DISTINCT c.label, c.source, word
        FROM code c, regexp_split_to_table(' ' || lower(c.source COLLATE "C"), '[^a-z0-9_]+') word
        WHERE sequences <> '{}' AND (word IN (SELECT s.word FROM wanted s)) IS TRUE
    )
    SELECT s.seq, m.label FROM mention m JOIN wanted s ON s.word = m.word
    WHERE m.source ~* name_pattern(s.relname::text);
$$;

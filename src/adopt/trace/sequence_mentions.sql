-- The functions and defaults that name one of the sequences where the server records no dependency,
-- as in nextval('name'::text). Any string may be used as a name, so all of their words count.
CREATE FUNCTION snowflake_internal.sequence_mentions(sequences oid[], ignored_defaults oid[])
RETURNS TABLE (seq oid, label text)
LANGUAGE sql STABLE AS $$
    WITH wanted AS (
        SELECT s.oid AS seq, words_of(s.relname) AS words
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
        SELECT c.label, w.word, words[w.place:w.place + 63] AS words
        FROM code c, words_of(c.source) words, unnest(words) WITH ORDINALITY w (word, place)
        WHERE sequences <> '{}' AND (w.word IN (SELECT s.words[1] FROM wanted s)) IS TRUE
    )
    SELECT DISTINCT s.seq, m.label FROM mention m JOIN wanted s ON s.words[1] = m.word
    WHERE m.words[:cardinality(s.words)] = s.words;
$$;

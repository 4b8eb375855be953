-- The functions that make one of the calls and name one of the sequences. Any string may be used as
-- a name, so all of their words count.
CREATE FUNCTION snowflake_internal.sequence_mentions(
    sequences oid[], calls text[] DEFAULT '{nextval}')
RETURNS TABLE (seq oid, label text)
LANGUAGE sql STABLE AS $$
    WITH wanted AS (
        SELECT s.oid AS seq, words_of(s.relname) AS words
        FROM pg_class s WHERE s.oid = ANY (sequences)
    ), mention AS MATERIALIZED (
        -- Matching a word first spares us a search of every source for every sequence. IS TRUE has
        -- the planner look the word up in a hash table, whatever it expects of the sizes.
        SELECT c.label, w.word, words[w.place:w.place + 63] AS words
        FROM routine_sources() c, words_of(c.source) words,
            unnest(words) WITH ORDINALITY w (word, place)
        WHERE sequences <> '{}' AND calls && words
            AND (w.word IN (SELECT s.words[1] FROM wanted s)) IS TRUE
    )
    SELECT DISTINCT s.seq, m.label FROM mention m JOIN wanted s ON s.words[1] = m.word
    WHERE m.words[:cardinality(s.words)] = s.words;
$$;

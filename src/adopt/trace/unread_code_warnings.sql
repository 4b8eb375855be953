-- requires: adopt/trace/trace_keys.sql

-- Statements that could not be analyzed, and may treat a key as an integer.
-- A statement that is built as the function runs, uses a temporary table or is in another language
-- cannot be analyzed, nor can a body that does not compile. It is suspect if it names a key, and
-- also a small type or a function of one.
CREATE FUNCTION snowflake_internal.unread_code_warnings(
    cols snowflake_internal.id_column[], hazards snowflake_internal.hazard[])
RETURNS SETOF snowflake_internal.finding
LANGUAGE sql STABLE SET enable_nestloop = off AS $$
    WITH statement AS (
        SELECT h.ordinality AS number, h.object, words_of(h.what) AS words
        FROM unnest(hazards) WITH ORDINALITY h WHERE h.kind = 'unread'
    ), word AS (
        SELECT DISTINCT s.number, unnest(s.words) AS word FROM statement s
    ), small (word) AS (
        SELECT unnest('{int,int2,int4,integer,smallint}'::text[])
        UNION
        SELECT lower(p.proname) FROM pg_proc p
        WHERE is_users_own(p.tableoid, p.oid)
            AND p.proargtypes::oid[] && '{int2,int4,int2[],int4[]}'::regtype[]::oid[]
    ), col AS (
        SELECT format('%s.%I', c.rel, c.name) AS key,
            words_of(t.relname) || words_of(c.name) AS words
        FROM unnest(cols) c JOIN pg_class t ON t.oid = c.rel
    )
    SELECT 'unread_code', 'warning', s.object,
        format('A statement that cannot be analyzed may treat %s as an integer.',
               short_list(array_agg(DISTINCT c.key), 3)),
        'Read its dynamic SQL and what it does with temporary tables, and use bigint for IDs.'
    FROM col c JOIN word w ON w.word = c.words[1] JOIN statement s ON s.number = w.number
    WHERE c.words <@ s.words
        AND s.number IN (SELECT w.number FROM word w JOIN small ON small.word = w.word)
    GROUP BY s.object;
$$;

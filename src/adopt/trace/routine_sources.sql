-- The database's own functions and procedures, with their source less its comments.
CREATE FUNCTION snowflake_internal.routine_sources()
RETURNS TABLE (id oid, label text, source text)
LANGUAGE sql STABLE AS $$
    SELECT p.oid, o.type || ' ' || o.identity,
        coalesce(pg_get_function_sqlbody(p.oid), CASE WHEN l.lanname IN ('sql', 'plpgsql')
            THEN without_comments(p.prosrc) ELSE p.prosrc END)
    FROM pg_proc p
    JOIN pg_language l ON l.oid = p.prolang
    CROSS JOIN pg_identify_object(p.tableoid, p.oid, 0) o
    WHERE is_users_own(p.tableoid, p.oid);
$$;

-- The tokens of SQL text, with a space after each.
CREATE FUNCTION snowflake_internal.without_comments(source text) RETURNS text
AS 'MODULE_PATHNAME', 'snowflake_adopt_without_comments' LANGUAGE c STABLE STRICT
SET client_min_messages = error;

-- The words and the punctuation of a text, in lower case, without its quotes.
CREATE FUNCTION snowflake_internal.words_of(source text) RETURNS text[]
AS 'MODULE_PATHNAME', 'snowflake_adopt_words' LANGUAGE c IMMUTABLE STRICT;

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

-- The words of a text, in lower case.
CREATE FUNCTION snowflake_internal.words_of(source text) RETURNS text[]
LANGUAGE sql IMMUTABLE STRICT AS $body$
    SELECT array_remove(regexp_split_to_array(lower(source), $$\W+$$), '');
$body$;

-- A regular expression that finds a name in source code.
CREATE FUNCTION snowflake_internal.name_pattern(identifier text) RETURNS text
LANGUAGE sql IMMUTABLE STRICT AS $body$
    SELECT $$(?<![\w$])"?$$
        || regexp_replace(replace(identifier, '"', '""'), $$[][\\.^$*+?(){}|]$$, $$\\\&$$, 'g')
        || $$"?(?![\w$])$$;
$body$;

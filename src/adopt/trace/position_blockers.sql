-- A table has more columns during the run, and has them in another order afterwards. Code that goes
-- by their positions would fail, or would put values in the wrong columns.

-- The name that an identifier spells.
CREATE FUNCTION snowflake_internal.unquoted(identifier text) RETURNS text
LANGUAGE sql IMMUTABLE STRICT AS $$
    SELECT CASE WHEN starts_with(identifier, '"')
        THEN replace(substr(identifier, 2, length(identifier) - 2), '""', '"')
        ELSE lower(identifier) END;
$$;

-- The matches of a pattern in source code.
-- In the patterns, NAME stands for an identifier, and RELATION for one that may have a schema.
CREATE FUNCTION snowflake_internal.source_matches(source text, pattern text) RETURNS SETOF text[]
LANGUAGE sql IMMUTABLE STRICT AS $body$
    SELECT regexp_matches(source, replace(
        replace(pattern, 'RELATION', $$(?:only\s+)?(?:NAME\s*\.\s*)?(NAME)$$),
        'NAME', $$(?:"(?:[^"]|"")+"|[\w$]+(?![\w$]))$$), 'gi');
$body$;

-- The relations whose * a body stores by position, returns, or puts in a row variable.
-- A star is harmless if its row stays whole, or if only a query around it picks columns by name.
CREATE FUNCTION snowflake_internal.spread_stars(source text, is_sql boolean)
RETURNS TABLE (relation text, is_result boolean, row_type text)
LANGUAGE sql IMMUTABLE AS $body$
    WITH statement AS (
        SELECT s.place = max(s.place) OVER () AND is_sql
                OR s.words ~* $$\mreturn\s+query\M$$ AS returns,
            -- Each star is spelled "select *", "select alias.*" or "returning *".
            regexp_replace(regexp_replace(regexp_replace(s.words,
                $$\mexists\s*\(\s*select\s*\*$$, 'exists (select', 'gi'),
                $$(^|[()]|\m(?:query|in|begin|into\s+\S+)\s)\s*table\s$$,
                $$\1 select * from $$, 'gi'),
                $$(?:\m(?:distinct|all)|,)(?=\s*(?:[\w$"]+\s*\.\s*)?\*\s*(?:,|from\M|into\M|$))$$,
                ' select ', 'gi') AS words
        FROM string_to_table(source, ';') WITH ORDINALITY s (words, place) WHERE s.words ~ '\S'
    ), spread AS MATERIALIZED (
        SELECT s.words, use.is_stored, (
                SELECT unquoted(declared[2])
                FROM source_matches(top, $$\minto\s+(?:strict\s+)?(NAME)$$) target
                JOIN source_matches(source, $$(NAME)\s+RELATION\s*%\s*rowtype$$) declared
                    ON lower(declared[1]) = lower(target[1]) LIMIT 1) AS row_type,
            s.returns
        FROM statement s,
            -- This leaves only the stars of the outermost query.
            regexp_replace(s.words, $$\m(from|join|as|lateral|materialized)\s*\(\s*select\M$$
                || $$|\mreturning\s*\*\s*\)$$, ' ', 'gi') top,
            concat($$\s*([\w$"]+\s*\.\s*)?\*$$) star,
            LATERAL (SELECT top ~* ($$\minsert\s+into\M.*\mselect$$ || star)
                OR top ~* $$\m(into(\s+strict)?|for)\s+[\w$".]+\s*,$$) use (is_stored)
        WHERE top ~* ($$\m(select|returning)$$ || star)
    )
    SELECT unquoted(r.name), s.returns AND NOT s.is_stored,
        CASE WHEN NOT s.is_stored THEN s.row_type END
    FROM spread s, LATERAL (
        -- What "select *" reads, what "returning *" does, and what "alias.*" does.
        SELECT found[1]
        FROM regexp_split_to_table(s.words, $$\mselect\s*\*$$, 'i') WITH ORDINALITY tail (words, n),
            regexp_replace(substring(tail.words FROM $$(?i)\mfrom\M.*$$),
                $$\m(where|group|order|limit|loop|into|returning|conflict)\M.*$$, '', 'i') sources,
            source_matches(sources, $$(?:\mfrom\s|\mjoin\s|,)\s*RELATION$$) found
        WHERE tail.n > 1
        UNION
        SELECT found[1]
        FROM source_matches(s.words, $$\m(?:insert\s+into|update|delete\s+from)\s+RELATION$$
            || $$(?=(?:(?!\mreturning\M).)*\mreturning\s*\*)$$) found
        UNION
        SELECT named.name
        FROM source_matches(s.words, $$\m(?:select|returning)\s+(NAME)\s*\.\s*\*$$) star,
            LATERAL (
                SELECT star[1], star[1]
                UNION ALL
                SELECT found[1], found[2] FROM source_matches(s.words,
                    $$(?:\m(?:from|join|update|into|using)\s|,)\s*RELATION$$
                    || $$\s+(?:as\s+)?(NAME)$$) found
                UNION ALL
                SELECT found[2], found[1]
                FROM source_matches(source, $$(NAME)\s+RELATION\s*%\s*rowtype$$) found
            ) named (name, alias)
        WHERE lower(named.alias) = lower(star[1])
    ) r (name)
    WHERE s.is_stored OR s.returns OR s.row_type IS NOT NULL;
$body$;

-- Functions and views that count on the number or order of columns.
CREATE FUNCTION snowflake_internal.position_blockers(
    cols snowflake_internal.id_column[], deps snowflake_internal.dependent[])
RETURNS TABLE (kind text, object text, detail text, hint text)
LANGUAGE sql STABLE AS $body$
    WITH tbl AS MATERIALIZED (
        SELECT t.oid::regclass AS rel, t.relname, t.reltype FROM pg_class t
        WHERE t.oid IN (SELECT c.rel FROM unnest(cols) c)
    ), routine AS MATERIALIZED (
        SELECT * FROM routine_sources()
    ), use (label, rel, how) AS (
        SELECT r.label, t.rel, 'inserts into %s with no column list'
        FROM routine r, source_matches(r.source, $$\minsert\s+into\s+RELATION$$
                || $$(?:\s+as\s+NAME)?[\s(]+(?:values\s*\(|select\M|with\M|table\M)$$) found, tbl t
        WHERE t.relname = unquoted(found[1])
        UNION
        SELECT r.label, t.rel, 'reads * from %s into other columns or variables'
        FROM routine r
        JOIN pg_proc p ON p.oid = r.id AND r.source ~* $$\*|\mtable\M$$
        JOIN pg_language l ON l.oid = p.prolang
        CROSS JOIN spread_stars(r.source, l.lanname = 'sql') s
        JOIN tbl t ON t.relname = s.relation OR t.rel IN (
            SELECT g.tgrelid FROM pg_trigger g
            WHERE g.tgfoid = r.id AND s.relation IN (g.tgnewtable, g.tgoldtable))
        WHERE CASE
            WHEN s.is_result THEN p.prorettype NOT IN ('void'::regtype, t.reltype)
            ELSE s.row_type IS DISTINCT FROM t.relname END
        UNION
        SELECT r.label, t.rel, 'spreads a row of %s over columns, as in NEW.*'
        FROM tbl t JOIN pg_trigger g ON g.tgrelid = t.rel JOIN routine r ON r.id = g.tgfoid
        WHERE g.tgparentid = 0 AND g.tgenabled <> 'D' AND r.source
            ~* $$\minsert\s[^;]*(\mselect|\mvalues\s*\(|,)[\s(]*(new|old|\$\d)[\s)]*\.\s*\*$$
        UNION
        SELECT r.label, t.rel, 'returns rows of %s from a list of columns'
        FROM routine r JOIN pg_proc p ON p.oid = r.id JOIN tbl t ON t.reltype = p.prorettype
        WHERE p.prosqlbody IS NOT NULL OR r.source !~ '\*' AND r.source ~* $$^\s*select\s[^;]*,$$
        UNION
        -- The server prints these, so they have one spelling: "table alias(" and ")::table".
        SELECT d.label, t.rel, 'names the columns of %s by their positions'
        FROM unnest(deps) d, source_matches(d.create_sql,
                $$(NAME\.NAME) (?:"[^"]+"|[a-z_][\w$]*)\(|\)::(NAME\.NAME)$$) found, tbl t
        WHERE t.rel::text = coalesce(found[1], found[2])
            AND d.kind IN ('view', 'materialized view', 'rule', 'policy', 'function', 'procedure')
    )
    SELECT 'blocker', u.label, format('It %s, and the columns will move.', format(u.how, u.rel)),
        'Write it so that it goes by the columns'' names, or adopt without --online.'
    FROM use u;
$body$;

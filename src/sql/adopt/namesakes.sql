-- Columns whose names say that they hold a key.

-- The words of a name, in snake_case or camelCase.
CREATE FUNCTION snowflake_internal.adopt_name_words(name text) RETURNS text[]
LANGUAGE sql IMMUTABLE STRICT AS $body$
    SELECT array_remove(regexp_split_to_array(
        lower(regexp_replace(name, '([[:lower:]])([[:upper:]])', $$\1_\2$$, 'g')),
        '[^[:alnum:]]+'), '');
$body$;

-- What an English plural may come from.
-- Guesses that are no words do no harm, since no column has such a name.
CREATE FUNCTION snowflake_internal.adopt_singulars(plural text) RETURNS SETOF text
LANGUAGE sql IMMUTABLE STRICT ROWS 2 AS $$
    SELECT left(plural, -length(rule.ending)) || rule.singular
    FROM (VALUES ('s', ''), ('es', ''), ('ies', 'y'), ('ves', 'f'), ('ves', 'fe'), ('ses', 'sis'),
            ('ices', 'ex'), ('ices', 'ix'), ('zzes', 'z'), ('ia', 'ium'), ('ia', 'ion'),
            ('people', 'person'), ('children', 'child'), ('men', 'man')
        ) rule (ending, singular)
    WHERE right(plural, length(rule.ending)) = rule.ending;
$$;

-- Those of the candidates that are named like a reference to one of the columns.
CREATE FUNCTION snowflake_internal.adopt_namesakes(
    cols snowflake_internal.adopt_column[], candidates snowflake_internal.adopt_place[])
RETURNS TABLE (rel regclass, num smallint, reason text)
LANGUAGE sql STABLE SET enable_nestloop = off AS $$
    WITH col AS MATERIALIZED (
        SELECT c.rel, c.name, format('%s.%I', c.rel, c.name) AS key,
            array_to_string(adopt_name_words(c.name::text), '') AS word,
            c.is_key OR EXISTS (
                SELECT FROM pg_constraint k
                WHERE (k.conrelid, k.contype, k.conkey) = (c.rel, 'p', ARRAY[c.num])) AS is_key,
            c.is_key AS is_numbered
        FROM unnest(cols) c WHERE NOT c.inherited OR c.is_root
    ), tbl AS MATERIALIZED (
        SELECT t.relnamespace AS schema, k.key,
            array_to_string(adopt_name_words(t.relname::text), '') AS word
        FROM pg_class t LEFT JOIN col k ON k.rel = t.oid AND k.is_key
        WHERE t.relkind IN ('r', 'p') AND t.oid >= 16384 AND NOT t.relispartition
    ), subject (word, schema, key, is_plural) AS MATERIALIZED (
        -- The words for each table. It has no key here if it gets no new IDs.
        SELECT t.word, t.schema, t.key, t.word ~ '[^su]s$' FROM tbl t
        UNION ALL
        SELECT singular, t.schema, t.key, false
        FROM tbl t, adopt_singulars(t.word) singular
    ), nearby AS MATERIALIZED (
        SELECT s.word, s.schema, min(s.key) AS key FROM subject s GROUP BY 1, 2
    ), anywhere AS MATERIALIZED (
        SELECT s.word, min(s.key) AS key, bool_and(s.is_plural) AS is_plural
        FROM subject s GROUP BY 1
    ), candidate AS MATERIALIZED (
        -- A mark is a word such as "id" at either end. The stem is the rest.
        SELECT p.rel, p.num, t.relnamespace AS schema, words, y.typcategory = 'A' AS is_array,
            coalesce(nullif(y.typelem, 0), nullif(y.typbasetype, 0), y.oid)::regtype
                = ANY ('{int2,int4}'::regtype[]) AS is_integer,
            CASE WHEN words[cardinality(words)] ~ '^(ids?|fk|ref)[0-9]*$' THEN trim_array(words, 1)
                WHEN words[1] IN ('id', 'ids', 'fk') THEN words[2:] END AS stem
        FROM unnest(candidates) p
        JOIN pg_class t ON t.oid = p.rel
        JOIN pg_attribute a ON (a.attrelid, a.attnum) = (p.rel, p.num)
        JOIN pg_type y ON y.oid = a.atttypid
        CROSS JOIN adopt_name_words(a.attname::text) words
    ), ending (rel, num, schema, word, start, may_be_plural) AS MATERIALIZED (
        -- old_order_id may be named for old_orders or for orders. Without a mark, only the whole
        -- name counts, or sort_order would be suspect.
        SELECT c.rel, c.num, c.schema, array_to_string(c.stem[start:], ''), start, true
        FROM candidate c, generate_subscripts(c.stem, 1) start
        UNION ALL
        SELECT c.rel, c.num, c.schema, word, 1, c.is_array OR word <> whole
        FROM candidate c, array_to_string(c.words, '') whole,
            LATERAL (VALUES (CASE WHEN c.is_integer THEN whole END),
                (substring(c.words[cardinality(c.words)] FROM '^(.+)ids?$')),
                (substring(whole FROM '^(.+)ids?$'))) form (word)
        WHERE c.stem IS NULL
    ), for_table AS MATERIALIZED (
        SELECT DISTINCT ON (e.rel, e.num) e.rel, e.num,
            CASE WHEN n.word IS NULL THEN a.key ELSE n.key END AS key
        FROM ending e
        JOIN anywhere a ON a.word = e.word AND (e.may_be_plural OR NOT a.is_plural)
        LEFT JOIN nearby n ON (n.word, n.schema) = (e.word, e.schema)
        ORDER BY e.rel, e.num, e.start, length(e.word) DESC
    ), for_column AS MATERIALIZED (
        SELECT c.rel, c.num, min(k.key) AS key, bool_or(k.is_numbered) AS is_numbered
        FROM candidate c
        CROSS JOIN generate_subscripts(c.words, 1) start
        JOIN (SELECT k.word, k.is_numbered, min(k.key) AS key FROM col k GROUP BY 1, 2) k
            ON k.word = array_to_string(c.words[start:], '')
        WHERE k.word <> 'id' AND (start = 1 OR k.is_numbered) AND (c.is_integer OR c.stem <> '{}')
        GROUP BY 1, 2
    ), judged (rel, num, reason) AS (
        SELECT c.rel, c.num, CASE
            WHEN t.key IS NOT NULL THEN format('Its name suggests that it holds %s.', t.key)
            WHEN c.stem <> '{}' AND EXISTS (
                SELECT FROM pg_attribute a
                WHERE a.attrelid = c.rel AND a.attname ~* '(type|class|kind|model|table)$'
                    AND trim_array(adopt_name_words(a.attname::text), 1) = c.stem)
                THEN 'With the column for its type, it may refer to any table.'
            WHEN k.is_numbered OR k.key IS NOT NULL AND t.rel IS NULL
                THEN format('It is named like %s.', k.key)
            WHEN t.rel IS NULL AND (c.stem <> '{}' OR c.is_integer AND cardinality(c.words) > 1
                    AND c.words[cardinality(c.words)] = 'by')
                THEN 'It is named like a reference, and no table has that name.'
            END
        FROM candidate c
        LEFT JOIN for_table t ON (t.rel, t.num) = (c.rel, c.num)
        LEFT JOIN for_column k ON (k.rel, k.num) = (c.rel, c.num)
    )
    SELECT * FROM judged j WHERE j.reason IS NOT NULL;
$$;

-- Those of the candidates whose tables look like a copy of one with such a column.
CREATE FUNCTION snowflake_internal.adopt_copies(
    cols snowflake_internal.adopt_column[], candidates snowflake_internal.adopt_place[])
RETURNS TABLE (rel regclass, num smallint, reason text)
LANGUAGE sql STABLE SET enable_nestloop = off AS $$
    WITH attribute AS MATERIALIZED (
        SELECT a.attrelid AS rel, a.attname AS name, count(*) OVER (PARTITION BY a.attname) AS uses
        FROM pg_attribute a JOIN pg_class t ON t.oid = a.attrelid
        WHERE t.relkind IN ('r', 'p') AND t.oid >= 16384 AND NOT t.relispartition
            AND a.attnum > 0 AND NOT a.attisdropped
    ), shape AS MATERIALIZED (
        -- The rarest name comes first. A copy has that too, so few tables need be compared.
        SELECT a.rel, array_agg(a.name ORDER BY a.uses, a.name) AS names FROM attribute a GROUP BY 1
    ), original AS MATERIALIZED (
        SELECT s.names, c.name, min(c.rel::oid)::regclass AS rel
        FROM unnest(cols) c JOIN shape s ON s.rel = c.rel
        WHERE cardinality(s.names) > 1
        GROUP BY 1, 2
    ), candidate AS MATERIALIZED (
        SELECT p.rel, p.num, a.attname AS name, a.atthasdef, s.names, unnest(s.names) AS neighbour
        FROM unnest(candidates) p
        JOIN pg_attribute a ON (a.attrelid, a.attnum) = (p.rel, p.num)
        JOIN shape s ON s.rel = p.rel
        WHERE a.attname IN (SELECT o.name FROM original o)
    )
    SELECT c.rel, c.num,
        format('Its table has all the columns of %s, as a copy would.', min(o.rel::text))
    FROM candidate c JOIN original o ON (o.name, o.names[1]) = (c.name, c.neighbour)
    -- Small tables of codes look alike, and each has a key of its own.
    WHERE o.names <@ c.names AND (c.atthasdef OR cardinality(o.names) > 3 OR NOT EXISTS (
        SELECT FROM pg_constraint k
        WHERE (k.conrelid, k.conkey) = (c.rel, ARRAY[c.num]) AND k.contype IN ('p', 'u')))
    GROUP BY c.rel, c.num;
$$;

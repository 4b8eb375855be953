-- What the candidates' names say. One that is named like a reference to one of the columns has a
-- reason. A name is clear if it points to one table, whether or not that gets new IDs.
CREATE FUNCTION snowflake_internal.namesakes(
    cols snowflake_internal.id_column[], candidates snowflake_internal.column_ref[])
RETURNS TABLE (rel regclass, num smallint, reason text, is_clear boolean)
LANGUAGE sql STABLE SET enable_nestloop = off AS $$
    WITH parsed (names) AS (
        SELECT ARRAY(SELECT n FROM column_names(candidates) n)
    ), own (rel, key) AS (
        SELECT c.rel, min(format('%s.%I', c.rel, c.name)) FROM unnest(cols) c WHERE c.is_root
        GROUP BY 1
    )
    SELECT c.rel, c.num, CASE
        WHEN t.key IS NOT NULL THEN format('Its name suggests that it holds %s.', t.key)
        WHEN (c.stem <> '{}' OR c.last_word = 'value' AND EXISTS (
                SELECT FROM pg_constraint p
                WHERE (p.conrelid, p.contype) = (c.rel, 'p') AND c.num = ANY (p.conkey)))
            AND EXISTS (
                SELECT FROM pg_attribute a
                WHERE a.attrelid = c.rel AND a.attname ~* '(type|class|kind|model|table)$'
                    AND trim_array(name_words(a.attname::text), 1)
                        = coalesce(c.stem, trim_array(c.words, 1)))
            THEN 'With the column for its type, it may refer to any table.'
        WHEN k.is_key OR k.key IS NOT NULL AND t.rel IS NULL
            THEN format('It is named like %s.', k.key)
        WHEN t.rel IS NOT NULL THEN NULL
        WHEN own.key IS NOT NULL AND (c.stem[cardinality(c.stem)] = 'parent'
                OR c.is_integer AND c.last_word = 'parent')
            THEN format('Its name suggests that it holds %s, of a parent row.', own.key)
        WHEN c.stem <> '{}' OR c.is_integer AND c.last_word = ANY ('{by,from,to,parent,child,latest,
                item,owner,author,creator,editor,sender,recipient,assignee,manager}'::text[])
            THEN 'It is named like a reference, but for no table, so it may hold any key.'
        END, t.rel IS NOT NULL OR k.is_key IS TRUE
    FROM unnest((TABLE parsed)) c
    LEFT JOIN named_for_tables(cols, (TABLE parsed)) t USING (rel, num)
    LEFT JOIN named_for_columns(cols, (TABLE parsed)) k USING (rel, num)
    LEFT JOIN own USING (rel);
$$;

-- A column's name, taken apart. If it has a mark such as "id" at either end, the rest is its stem.
CREATE TYPE snowflake_internal.column_name AS (
    rel regclass, num smallint, schema oid, words text[], last_word text, stem text[],
    is_array boolean, is_integer boolean);

CREATE FUNCTION snowflake_internal.column_names(refs snowflake_internal.column_ref[])
RETURNS SETOF snowflake_internal.column_name
LANGUAGE sql STABLE AS $$
    SELECT r.rel, r.num, t.relnamespace, words, words[cardinality(words)],
        CASE WHEN words[cardinality(words)] ~ '^(ids?|fk|ref)[0-9]*$' THEN trim_array(words, 1)
            WHEN words[1] IN ('id', 'ids', 'fk') THEN words[2:] END,
        y.typcategory = 'A',
        coalesce(nullif(y.typelem, 0), nullif(y.typbasetype, 0), y.oid)::regtype
            = ANY ('{int2,int4}'::regtype[])
    FROM unnest(refs) r
    JOIN pg_class t ON t.oid = r.rel
    JOIN pg_attribute a ON (a.attrelid, a.attnum) = (r.rel, r.num)
    JOIN pg_type y ON y.oid = a.atttypid
    CROSS JOIN name_words(a.attname::text) words;
$$;

-- The columns that are named for a table, with that table's key if it gets new IDs. A table in the
-- column's own schema counts before those elsewhere.
CREATE FUNCTION snowflake_internal.named_for_tables(
    cols snowflake_internal.id_column[], names snowflake_internal.column_name[])
RETURNS TABLE (rel regclass, num smallint, key text)
LANGUAGE sql STABLE AS $$
    WITH subject AS (
        SELECT * FROM table_words(cols)
    ), nearby AS (
        SELECT s.word, s.schema, min(s.key) AS key FROM subject s GROUP BY 1, 2
    ), anywhere AS (
        SELECT s.word, min(s.key) AS key, bool_and(s.is_plural) AS is_plural
        FROM subject s GROUP BY 1
    ), ending (rel, num, schema, word, start, may_be_plural) AS (
        -- old_order_id may be named for old_orders or for orders.
        SELECT c.rel, c.num, c.schema, array_to_string(c.stem[start:], ''), start, true
        FROM unnest(names) c, generate_subscripts(c.stem, 1) start
        UNION ALL
        -- So may rev_page with no mark, but not is_page, per_page or menu_order.
        SELECT c.rel, c.num, c.schema, array_to_string(c.words[start:], ''), start, false
        FROM unnest(names) c, generate_series(2, cardinality(c.words)) start
        WHERE c.stem IS NULL AND c.is_integer AND c.words[start:] <> '{order}'
            AND NOT c.words[:start - 1] && '{is,has,per,num,n,max,min,total,count,sort}'
        UNION ALL
        SELECT c.rel, c.num, c.schema, word, 1, c.is_array OR word <> whole
        FROM unnest(names) c, array_to_string(c.words, '') whole,
            LATERAL (VALUES (CASE WHEN c.is_integer THEN whole END),
                (substring(c.last_word FROM '^(.+)ids?$')),
                (substring(whole FROM '^(.+)ids?$'))) form (word)
        WHERE c.stem IS NULL
    )
    SELECT DISTINCT ON (e.rel, e.num) e.rel, e.num,
        CASE WHEN n.word IS NULL THEN a.key ELSE n.key END
    FROM ending e
    JOIN anywhere a ON a.word = e.word AND (e.may_be_plural OR NOT a.is_plural)
    LEFT JOIN nearby n ON (n.word, n.schema) = (e.word, e.schema)
    ORDER BY e.rel, e.num, e.start, length(e.word) DESC;
$$;

-- The words for each table, with its key if that gets new IDs: its name, that in the singular, and
-- the short form in a key such as rev_id, unless a table has that name.
CREATE FUNCTION snowflake_internal.table_words(cols snowflake_internal.id_column[])
RETURNS TABLE (word text, schema oid, key text, is_plural boolean)
LANGUAGE sql STABLE AS $$
    WITH key AS (
        SELECT c.rel, c.name, format('%s.%I', c.rel, c.name) AS key FROM unnest(cols) c
        WHERE (NOT c.inherited OR c.is_root) AND (c.is_key OR EXISTS (
            SELECT FROM pg_constraint k
            WHERE (k.conrelid, k.contype, k.conkey) = (c.rel, 'p', ARRAY[c.num])))
    ), tbl AS (
        SELECT array_to_string(name_words(t.relname::text), '') AS word, t.relnamespace, k.key,
            substring(lower(k.name::text) FROM '^([[:alpha:]]{3,})_id$') AS short
        FROM pg_class t LEFT JOIN key k ON k.rel = t.oid
        WHERE t.relkind IN ('r', 'p') AND t.oid >= 16384 AND NOT t.relispartition
    ), long AS (
        SELECT t.word, t.relnamespace, t.key, t.word ~ '[^su]s$' FROM tbl t
        UNION ALL
        SELECT singular, t.relnamespace, t.key, false FROM tbl t, singulars(t.word) singular
    )
    TABLE long
    UNION ALL
    SELECT t.short, t.relnamespace, t.key, false FROM tbl t
    WHERE t.short IS NOT NULL AND NOT EXISTS (SELECT FROM long l WHERE l.word = t.short);
$$;

-- The columns that have the name of one that gets new IDs, or end with the name of a key.
CREATE FUNCTION snowflake_internal.named_for_columns(
    cols snowflake_internal.id_column[], names snowflake_internal.column_name[])
RETURNS TABLE (rel regclass, num smallint, key text, is_key boolean)
LANGUAGE sql STABLE AS $$
    WITH model (word, is_key, key) AS (
        SELECT array_to_string(name_words(c.name::text), ''), c.is_key,
            min(format('%s.%I', c.rel, c.name))
        FROM unnest(cols) c WHERE NOT c.inherited OR c.is_root GROUP BY 1, 2
    )
    SELECT c.rel, c.num, min(m.key), bool_or(m.is_key)
    FROM unnest(names) c
    CROSS JOIN generate_subscripts(c.words, 1) start
    JOIN model m ON m.word = array_to_string(c.words[start:], '')
    WHERE m.word <> 'id' AND (start = 1 OR m.is_key) AND (c.is_integer OR c.stem <> '{}')
    GROUP BY 1, 2;
$$;

-- The words of a name, in snake_case or camelCase.
CREATE FUNCTION snowflake_internal.name_words(name text) RETURNS text[]
LANGUAGE sql IMMUTABLE STRICT AS $body$
    SELECT array_remove(regexp_split_to_array(
        lower(regexp_replace(name, '([[:lower:]])([[:upper:]])', $$\1_\2$$, 'g')),
        '[^[:alnum:]]+'), '');
$body$;

-- What an English plural may come from. Guesses that are no words do no harm, since no column has
-- such a name.
CREATE FUNCTION snowflake_internal.singulars(plural text) RETURNS SETOF text
LANGUAGE sql IMMUTABLE STRICT ROWS 2 AS $$
    SELECT left(plural, -length(rule.ending)) || rule.singular
    FROM (VALUES ('s', ''), ('es', ''), ('ies', 'y'), ('ves', 'f'), ('ves', 'fe'), ('ses', 'sis'),
            ('ices', 'ex'), ('ices', 'ix'), ('zzes', 'z'), ('ia', 'ium'), ('ia', 'ion'),
            ('people', 'person'), ('children', 'child'), ('men', 'man')
        ) rule (ending, singular)
    WHERE right(plural, length(rule.ending)) = rule.ending;
$$;

-- Functions, triggers, views and rules that count on the old key.
--
-- requires: adopt/trace.sql

-- The database's own functions and procedures, with their source less its comments.
CREATE FUNCTION snowflake_internal.adopt_routines()
RETURNS TABLE (id oid, label text, source text)
LANGUAGE sql STABLE AS $$
    SELECT p.oid, o.type || ' ' || o.identity,
        coalesce(pg_get_function_sqlbody(p.oid), CASE WHEN l.lanname IN ('sql', 'plpgsql')
            THEN adopt_without_comments(p.prosrc) ELSE p.prosrc END)
    FROM pg_proc p
    JOIN pg_language l ON l.oid = p.prolang
    CROSS JOIN pg_identify_object(p.tableoid, p.oid, 0) o
    WHERE adopt_is_users(p.tableoid, p.oid);
$$;

-- The words of a text, in lower case.
CREATE FUNCTION snowflake_internal.adopt_words(source text) RETURNS text[]
LANGUAGE sql IMMUTABLE STRICT AS $body$
    SELECT array_remove(regexp_split_to_array(lower(source), $$\W+$$), '');
$body$;

-- A list, for a message.
-- A list that may be long is cut, since its first entries show what is wrong.
CREATE FUNCTION snowflake_internal.adopt_list(items text[], most integer) RETURNS text
LANGUAGE sql IMMUTABLE STRICT AS $$
    SELECT array_to_string(items[:most], ', ')
        || CASE WHEN cardinality(items) > most
            THEN format(' and %s more', cardinality(items) - most) ELSE '' END;
$$;

-- Calls, results, variables and casts that new IDs would break.
CREATE FUNCTION snowflake_internal.adopt_check_code(
    cols snowflake_internal.adopt_column[], hazards snowflake_internal.adopt_hazard[])
RETURNS SETOF snowflake_internal.adopt_finding
LANGUAGE sql STABLE SET enable_nestloop = off AS $$
    WITH traced (object, kind, key, what, certain) AS MATERIALIZED (
        SELECT h.object, CASE h.kind WHEN 'mismatch' THEN 'overflow' ELSE h.kind END,
            format('%s.%I', h.key_rel, h.key_name), h.what, h.certain
        FROM unnest(hazards) h WHERE h.key_rel IS NOT NULL AND h.rel IS NULL
    ), reference (name, key) AS MATERIALIZED (
        SELECT lower(c.name), min(format('%s.%I', c.rel, c.name)) FROM unnest(cols) c
        WHERE c.name ~* '.id$' GROUP BY 1
    ), named (object, kind, key, what, certain) AS (
        -- An argument such as p_order_id says what it is for, whatever the body does with it.
        SELECT o.type || ' ' || o.identity, 'overflow', r.key,
            format('the argument %s (%s)', arg.name, arg.type::regtype), false
        FROM pg_proc p
        CROSS JOIN unnest(coalesce(p.proallargtypes, p.proargtypes::oid[]), p.proargnames)
            arg (type, name)
        CROSS JOIN string_to_array(lower(arg.name), '_') words
        CROSS JOIN generate_subscripts(words, 1) start
        JOIN reference r ON r.name = array_to_string(words[start:], '_')
        CROSS JOIN pg_identify_object(p.tableoid, p.oid, 0) o
        WHERE arg.type::regtype = ANY ('{int2,int4,int2[],int4[]}'::regtype[])
            AND adopt_is_users(p.tableoid, p.oid)
            -- If there are overloads, one may take bigint.
            AND NOT EXISTS (
                SELECT FROM pg_proc other WHERE other.proname = p.proname AND other.oid <> p.oid)
    ), wording (kind, detail, hint) AS (
        VALUES ('call', 'With bigint in %s, it would call what does not exist: %s.',
                'Make a version that takes bigint first, or change the call.'),
            ('result', 'With bigint in %s, its query would not match its result type in %s.',
                'Make both bigint, in the same transaction as the adoption.'),
            ('overflow', 'New IDs from %s would not fit %s.', 'Change each to bigint.'),
            ('cut', 'It cuts %s short, so different IDs can give one value: %s characters.',
                'Allow for 19 digits.')
    )
    SELECT CASE WHEN f.kind IN ('call', 'result') AND bool_or(f.certain)
            THEN 'blocker' ELSE 'warning' END,
        f.object,
        format(w.detail, adopt_list(array_agg(DISTINCT f.key), 3),
               adopt_list(array_agg(DISTINCT f.what), 20)),
        w.hint
    FROM (
        TABLE traced
        UNION ALL
        SELECT * FROM named n
        WHERE NOT EXISTS (SELECT FROM traced t WHERE (t.object, t.what) = (n.object, n.what))
    ) f JOIN wording w ON w.kind = f.kind
    GROUP BY f.object, f.kind, w.detail, w.hint;
$$;

-- Statements that could not be analyzed, and may treat a key as an integer.
-- A statement that is built as the function runs, uses a temporary table or is in another language
-- cannot be analyzed. It is suspect if it names a key, and also a small type or a function of one.
CREATE FUNCTION snowflake_internal.adopt_check_unread(
    cols snowflake_internal.adopt_column[], hazards snowflake_internal.adopt_hazard[])
RETURNS SETOF snowflake_internal.adopt_finding
LANGUAGE sql STABLE SET enable_nestloop = off AS $body$
    WITH statement AS MATERIALIZED (
        SELECT h.ordinality AS number, h.object, h.host, adopt_words(h.what) AS words,
            h.what ~* $$\m(new|old) (?!\. [^*])$$ AS has_whole_row
        FROM unnest(hazards) WITH ORDINALITY h WHERE h.kind = 'unread'
    ), word AS MATERIALIZED (
        SELECT DISTINCT s.number, unnest(s.words) AS word FROM statement s
    ), small (word) AS (
        SELECT unnest('{int,int2,int4,integer,smallint}'::text[])
        UNION
        SELECT lower(p.proname) FROM pg_proc p
        WHERE adopt_is_users(p.tableoid, p.oid)
            AND p.proargtypes::oid[] && '{int2,int4,int2[],int4[]}'::regtype[]::oid[]
    ), col AS MATERIALIZED (
        SELECT c.rel, format('%s.%I', c.rel, c.name) AS key,
            adopt_words(t.relname) AS table_words,
            adopt_words(c.name) AS words
        FROM unnest(cols) c JOIN pg_class t ON t.oid = c.rel
    ), mention (number, key, words) AS (
        SELECT w.number, c.key, c.table_words || c.words
        FROM word w JOIN col c ON c.table_words[1] = w.word
        UNION ALL
        -- With EXECUTE ... USING NEW, the column's name may be computed too.
        SELECT s.number, c.key, CASE WHEN s.has_whole_row THEN '{}' ELSE c.words END
        FROM statement s JOIN col c ON c.rel = s.host WHERE s.words && '{new,old}'
    )
    SELECT 'warning', s.object,
        format('A statement that cannot be analyzed may treat %s as an integer.',
               adopt_list(array_agg(DISTINCT m.key), 3)),
        'Read its dynamic SQL and what it does with temporary tables, and use bigint for IDs.'
    FROM mention m JOIN statement s ON s.number = m.number
    WHERE m.words <@ s.words
        AND s.number IN (SELECT w.number FROM word w JOIN small ON small.word = w.word)
    GROUP BY s.object;
$body$;

-- Triggers that number a key themselves, and functions that ask its sequence.
CREATE FUNCTION snowflake_internal.adopt_check_numbering(
    keys snowflake_internal.adopt_column[], hazards snowflake_internal.adopt_hazard[])
RETURNS SETOF snowflake_internal.adopt_finding
LANGUAGE sql STABLE SET enable_nestloop = off AS $body$
    WITH key AS MATERIALIZED (
        SELECT c.rel, c.num, c.name FROM unnest(keys) c
    ), assigned AS (
        SELECT h.object, h.rel, h.num FROM unnest(hazards) h WHERE h.kind = 'assigned'
    ), call AS MATERIALIZED (
        -- A literal argument names the sequence or the table. Otherwise any word of the body may.
        SELECT r.id, r.label, lower(match[1]) = 'lastval' AS takes_any,
            match[2] IS NULL AS is_vague,
            adopt_words(coalesce(match[2], r.source)) AS words
        FROM adopt_routines() r, regexp_matches(r.source,
            $$\m(lastval|currval|pg_get_serial_sequence)\s*\((?!\s*pg_get_s)$$
            || $$(?:\s*'+([^']*)'+\s*[,):])?$$, 'gi') match
    ), numbered (words) AS (
        SELECT adopt_words(t.relname) FROM key k JOIN pg_class t ON t.oid = k.rel
        UNION
        SELECT adopt_words(s.relname)
        FROM key k
        JOIN pg_attrdef a ON (a.adrelid, a.adnum) = (k.rel, k.num)
        JOIN pg_depend d ON (d.classid, d.objid) = (a.tableoid, a.oid)
        JOIN pg_class s ON (s.tableoid, s.oid, s.relkind) = (d.refclassid, d.refobjid, 'S')
    ), caller (label) AS (
        SELECT c.label FROM call c WHERE c.takes_any AND EXISTS (TABLE key)
        UNION
        SELECT c.label FROM call c CROSS JOIN unnest(c.words) word
        JOIN numbered n ON n.words[1] = word AND n.words <@ c.words
        UNION
        SELECT c.label FROM call c JOIN pg_trigger t ON t.tgfoid = c.id
        WHERE c.is_vague AND t.tgrelid IN (SELECT k.rel FROM key k)
    )
    SELECT 'blocker', format('trigger %I on %s', t.tgname, k.rel),
        format('It assigns to %I, which would override the default.', k.name),
        format('Take the assignment out of %s, or: DROP TRIGGER %I ON %s;',
               t.tgfoid::regproc, t.tgname, k.rel)
    FROM key k
    JOIN pg_trigger t ON t.tgrelid = k.rel
    JOIN pg_proc p ON p.oid = t.tgfoid
    WHERE t.tgparentid = 0 AND t.tgenabled IN ('O', 'A')
        AND t.tgtype::integer & 7 = 7 -- FOR EACH ROW, BEFORE, INSERT
        AND (('function ' || (pg_identify_object(p.tableoid, p.oid, 0)).identity, k.rel, k.num)
                IN (TABLE assigned)
            OR p.proname = 'autoinc' AND pg_get_triggerdef(t.oid)
                ~ ('autoinc.*' || adopt_pattern(k.name::text)))
    UNION ALL
    SELECT 'warning', c.label,
        'It calls currval, lastval or pg_get_serial_sequence, which will not give the new key.',
        'Use INSERT ... RETURNING, or snowflake_currval().'
    FROM caller c;
$body$;

-- snowflake_adopt: what may go wrong afterwards, in code and in neighbouring tables and servers.

-- The server does not know what a function's body uses, so these go by the words in it.
CREATE FUNCTION _snowflake_adopt_check_routines(cols _snowflake_adopt_column[])
RETURNS SETOF _snowflake_adopt_finding
LANGUAGE sql STABLE
BEGIN ATOMIC
    WITH col AS MATERIALIZED (
        SELECT c.rel, c.name, c.gets_default, c.inherited,
            _snowflake_adopt_pattern(c.name::text) AS pattern
        FROM unnest(cols) c
    ), routine AS MATERIALIZED (
        SELECT r.id, r.label, r.source,
            r.source ~* $$(\mdeclare\M|;)\s*\w+\s+(int|int2|int4|integer|smallint)\M$$
                AS has_narrow_variable,
            ARRAY(
                SELECT coalesce(arg.name, '')
                FROM unnest(coalesce(p.proallargtypes, p.proargtypes::oid[]) || p.prorettype,
                            p.proargnames) arg (type, name)
                WHERE arg.type::regtype = ANY ('{int2,int4,int2[],int4[]}'::regtype[])
            ) AS narrow_arguments
        FROM _snowflake_adopt_routines() r JOIN pg_proc p ON p.oid = r.id
    ), mentions (id, rel) AS MATERIALIZED (
        -- All sources for one table, then the next: the server keeps few patterns compiled.
        SELECT unnest(ARRAY(SELECT r.id FROM routine r WHERE r.source ~* table_pattern)), c.rel
        FROM col c JOIN pg_class t ON t.oid = c.rel,
            _snowflake_adopt_pattern(t.relname::text) table_pattern
        WHERE NOT c.inherited
        UNION
        SELECT t.tgfoid, c.rel FROM col c JOIN pg_trigger t ON t.tgrelid = c.rel
    ), uses (id, name) AS (
        SELECT r.id, c.name
        FROM mentions m JOIN routine r ON r.id = m.id JOIN col c ON c.rel = m.rel
        WHERE r.source ~* c.pattern
        UNION
        SELECT r.id, c.name
        FROM routine r, unnest(r.narrow_arguments) arg, (SELECT DISTINCT name FROM col) c
        WHERE c.name <> 'id' AND right('_' || arg, length(c.name) + 1) = '_' || c.name
    )
    SELECT DISTINCT 'blocker', format('trigger %I on %s', t.tgname, c.rel),
        format('It assigns to %I, which would override the default.', c.name),
        format('Take the assignment out of %s, or: DROP TRIGGER %I ON %s;',
               t.tgfoid::regproc, t.tgname, c.rel)
    FROM col c
    JOIN pg_trigger t ON t.tgrelid = c.rel
    JOIN pg_proc p ON p.oid = t.tgfoid
    LEFT JOIN routine r ON r.id = t.tgfoid
    WHERE c.gets_default AND t.tgparentid = 0 AND t.tgenabled IN ('O', 'A')
        AND t.tgtype::integer & 7 = 7 -- FOR EACH ROW, BEFORE, INSERT
        AND (r.source ~* format(
                $$(;|\m(begin|then|else|loop))\s*new\s*\.\s*%1$s\s*:?=$$
                || $$|\minto\s+(strict\s+)?([\w."]+\s*,\s*)*new\s*\.\s*%1$s$$, c.pattern)
            OR p.proname = 'autoinc' AND pg_get_triggerdef(t.oid) ~ ('autoinc.*' || c.pattern))
    UNION ALL
    SELECT 'warning', r.label,
        format('It may take, return or keep %s as an integer, which is too small for new IDs.',
               string_agg(DISTINCT quote_ident(u.name), ' or ')),
        'Change those arguments, results and variables to bigint.'
    FROM routine r JOIN uses u ON u.id = r.id
    WHERE r.has_narrow_variable OR cardinality(r.narrow_arguments) > 0
    GROUP BY r.label
    UNION ALL
    SELECT DISTINCT 'warning', r.label,
        'It calls currval, lastval or pg_get_serial_sequence, which will not give the new key.',
        'Use INSERT ... RETURNING, or snowflake_currval().'
    FROM routine r, col c
    WHERE c.gets_default AND NOT c.inherited
        AND (r.source ~* $$\mlastval\s*\($$
            OR r.source ~* $$\m(currval|pg_get_serial_sequence)\s*\($$ AND (
                (r.id, c.rel) IN (SELECT m.id, m.rel FROM mentions m) OR EXISTS (
                    SELECT FROM pg_attrdef a
                    JOIN pg_depend d ON d.classid = a.tableoid AND d.objid = a.oid
                    JOIN pg_class s ON s.tableoid = d.refclassid AND s.oid = d.refobjid
                    WHERE a.adrelid = c.rel AND s.relkind = 'S'
                        AND r.source ~* _snowflake_adopt_pattern(s.relname::text))));
END;
COMMENT ON FUNCTION _snowflake_adopt_check_routines IS
    'internal: functions and triggers that count on the old key';

CREATE FUNCTION _snowflake_adopt_check_neighbours(cols _snowflake_adopt_column[])
RETURNS SETOF _snowflake_adopt_finding
LANGUAGE sql STABLE
BEGIN ATOMIC
    SELECT 'warning', format('sequence %s', s.seq),
        format('It %s, and no longer numbers the key. It is used by %s.',
               CASE WHEN s.is_identity THEN 'is dropped' ELSE 'stays' END,
               array_to_string(s.users, ', ')),
        'Change any use that expects the key, such as a call of currval.'
    FROM _snowflake_adopt_sequences(cols) s WHERE cardinality(s.users) > 0
    UNION ALL
    SELECT 'warning', c.label,
        'It is GENERATED ALWAYS now, but a default lets callers give a value.',
        'To forbid that, grant INSERT and UPDATE on the other columns only.'
    FROM unnest(cols) c JOIN pg_attribute a ON a.attrelid = c.rel AND a.attnum = c.num
    WHERE c.gets_default AND NOT c.inherited AND a.attidentity = 'a'
    UNION ALL
    SELECT 'warning', c.label, 'It refers to the key, but takes its default from a sequence.',
        'The default stays. Drop it if the column should only ever hold the key.'
    FROM unnest(cols) c
    JOIN pg_attribute a ON a.attrelid = c.rel AND a.attnum = c.num
    LEFT JOIN pg_attrdef d ON d.adrelid = c.rel AND d.adnum = c.num
    WHERE NOT c.is_key AND NOT c.inherited AND c.wide_type IS NOT NULL
        AND (a.attidentity <> '' OR pg_get_expr(d.adbin, d.adrelid) ~ $$\m(next|curr|last)val\($$)
    UNION ALL
    SELECT 'warning', c.label,
        format('It also refers to %s.%I, which gets no new IDs.', f.confrelid::regclass, a.attname),
        'If that is where its values come from, adopt that column instead.'
    FROM unnest(cols) c
    JOIN pg_constraint f ON f.conrelid = c.rel AND c.num = ANY (f.conkey) AND f.conparentid = 0
    JOIN pg_attribute a
        ON a.attrelid = f.confrelid AND a.attnum = f.confkey[array_position(f.conkey, c.num)]
    WHERE (c.gets_default OR c.wide_type IS NOT NULL)
        AND (a.attrelid, a.attnum) NOT IN (SELECT other.rel::oid, other.num FROM unnest(cols) other)
    UNION ALL
    SELECT 'warning', c.label,
        'It belongs to a foreign table, whose remote column does not change.',
        'Widen the remote column first.'
    FROM unnest(cols) c JOIN pg_class t ON t.oid = c.rel
    WHERE c.wide_type IS NOT NULL AND t.relkind = 'f'
    UNION ALL
    -- These are in the catalog from PostgreSQL 18, and an inherited one cannot be renamed.
    SELECT DISTINCT 'warning', format('table %s', i.inhparent::regclass),
        format('Its children''s NOT NULL constraints on %I lose their own names and comments.',
               c.name),
        'They stay in force, under the parent''s name. Change any script that names them.'
    FROM unnest(cols) c
    JOIN pg_constraint k ON k.conrelid = c.rel AND k.contype = 'n' AND c.num = ANY (k.conkey)
    JOIN pg_inherits i ON i.inhrelid = c.rel
    WHERE c.wide_type IS NOT NULL AND k.coninhcount > 0
        AND (obj_description(k.oid, 'pg_constraint') IS NOT NULL OR NOT EXISTS (
            SELECT FROM pg_constraint p WHERE p.conrelid = i.inhparent AND p.conname = k.conname))
    UNION ALL
    SELECT 'warning', c.label,
        format('It is published by %s. A subscriber stops at the first ID that it cannot store.',
               string_agg(DISTINCT quote_ident(p.pubname), ', ')),
        format('On each subscriber, first run: ALTER TABLE %s ALTER COLUMN %I TYPE %s;',
               c.rel, c.name, c.wide_type)
    FROM unnest(cols) c
    JOIN pg_class t ON t.oid = c.rel
    JOIN pg_namespace n ON n.oid = t.relnamespace
    JOIN pg_publication_tables p ON p.schemaname = n.nspname AND p.tablename = t.relname
    WHERE c.wide_type IS NOT NULL
    GROUP BY c.label, c.rel, c.name, c.wide_type;
END;
COMMENT ON FUNCTION _snowflake_adopt_check_neighbours IS
    'internal: sequences, columns and servers that may need attention';

CREATE FUNCTION _snowflake_adopt_check_namesakes(tbl regclass, cols _snowflake_adopt_column[])
RETURNS SETOF _snowflake_adopt_finding
LANGUAGE sql STABLE
BEGIN ATOMIC
    WITH ending (word) AS (
        -- order_id, for orders.id and for orders.order_id alike.
        SELECT unnest(CASE WHEN lower(c.name) = 'id'
            THEN ARRAY[t.relname || '_id', regexp_replace(t.relname, 's$', '') || '_id']
            ELSE ARRAY[c.name::text] END)
        FROM unnest(cols) c JOIN pg_class t ON t.oid = c.rel
        WHERE c.rel = tbl AND c.is_key
    )
    SELECT DISTINCT 'warning', format('column %s.%I', t.oid::regclass, a.attname),
        'Its name suggests that it holds the key, but it has no foreign key and is not widened.',
        format('If it does, add %L to "also".', format('%s.%I', t.oid::regclass, a.attname))
    FROM ending e
    JOIN pg_attribute a ON right('_' || a.attname, length(e.word) + 1) = '_' || e.word
    JOIN pg_class t ON t.oid = a.attrelid
    WHERE t.relkind IN ('r', 'p') AND a.attinhcount = 0
        AND a.atttypid::regtype = ANY ('{int2,int4}'::regtype[])
        AND (a.attrelid, a.attnum) NOT IN (SELECT c.rel::oid, c.num FROM unnest(cols) c)
        AND NOT EXISTS (
            SELECT FROM pg_constraint f
            WHERE f.conrelid = t.oid AND f.contype = 'f' AND a.attnum = ANY (f.conkey))
        AND NOT EXISTS (
            SELECT FROM pg_depend d
            WHERE d.classid = t.tableoid AND d.objid = t.oid AND d.deptype = 'e');
END;
COMMENT ON FUNCTION _snowflake_adopt_check_namesakes IS
    'internal: columns that look like references to the key, and are left out';

-- snowflake_adopt: what may go wrong afterwards, in code and in neighbouring tables and servers.

-- The server does not know what a function's body uses, so these go by the words in it.
CREATE FUNCTION _snowflake_adopt_check_routines(cols _snowflake_adopt_column[])
RETURNS SETOF _snowflake_adopt_finding
LANGUAGE sql STABLE
BEGIN ATOMIC
    WITH col AS MATERIALIZED (
        SELECT c.rel, c.name, c.is_key, c.gets_default, c.inherited, c.label,
            _snowflake_adopt_pattern(c.name::text) AS pattern,
            _snowflake_adopt_pattern(t.relname::text) AS table_pattern
        FROM unnest(cols) c JOIN pg_class t ON t.oid = c.rel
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
               string_agg(DISTINCT quote_ident(c.name), ' or ')),
        'Change those arguments, results and variables to bigint.'
    FROM routine r, col c
    WHERE (r.has_narrow_variable OR cardinality(r.narrow_arguments) > 0) AND NOT c.inherited
        AND (r.source ~* c.pattern AND (r.source ~* c.table_pattern OR EXISTS (
                SELECT FROM pg_trigger t WHERE t.tgfoid = r.id AND t.tgrelid = c.rel))
            OR c.name <> 'id' AND EXISTS (
                SELECT FROM unnest(r.narrow_arguments) arg
                WHERE right('_' || arg, length(c.name) + 1) = '_' || c.name))
    GROUP BY r.label
    UNION ALL
    SELECT DISTINCT 'warning', r.label,
        'It calls currval or lastval, which will not give the new key.',
        'Use INSERT ... RETURNING, or snowflake_currval().'
    FROM routine r, col c
    WHERE c.gets_default AND NOT c.inherited
        AND (r.source ~* $$\mlastval\s*\($$ OR r.source ~* $$\mcurrval\s*\($$ AND (
            r.source ~* c.table_pattern OR EXISTS (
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

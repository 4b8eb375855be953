-- Functions and triggers that count on the old key.

CREATE FUNCTION _snowflake_adopt_routines()
RETURNS TABLE (id oid, label text, source text)
LANGUAGE sql STABLE
BEGIN ATOMIC
    SELECT p.oid, o.type || ' ' || o.identity,
        regexp_replace(coalesce(pg_get_function_sqlbody(p.oid), p.prosrc),
                       $$--[^\n]*|/\*(?:[^*]|\*+[^*/])*\*+/$$, ' ', 'g')
    FROM pg_proc p, pg_identify_object(p.tableoid, p.oid, 0) o
    WHERE p.pronamespace::regnamespace <> ALL ('{pg_catalog,information_schema}'::regnamespace[])
        AND NOT EXISTS (
            SELECT FROM pg_depend d
            WHERE d.classid = p.tableoid AND d.objid = p.oid AND d.deptype = 'e');
END;
COMMENT ON FUNCTION _snowflake_adopt_routines IS
    'internal: the database''s own functions and procedures, with their source less its comments';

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

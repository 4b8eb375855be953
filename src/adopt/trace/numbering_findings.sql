-- requires: adopt/trace/trace_keys.sql

-- Triggers that number a key themselves, and functions that ask its sequence.
CREATE FUNCTION snowflake_internal.numbering_findings(
    keys snowflake_internal.id_column[], hazards snowflake_internal.hazard[])
RETURNS SETOF snowflake_internal.finding
LANGUAGE sql STABLE SET enable_nestloop = off AS $body$
    WITH key AS (
        SELECT c.rel, c.num, c.name FROM unnest(keys) c
    ), assigned AS (
        SELECT h.object, h.rel, h.num FROM unnest(hazards) h WHERE h.kind = 'assigned'
    ), call AS (
        -- A literal argument names the sequence or the table. Otherwise any word of the body may.
        SELECT r.id, r.label, lower(match[1]) = 'lastval' AS takes_any,
            match[2] IS NULL AS is_vague,
            words_of(coalesce(match[2], r.source)) AS words
        FROM routine_sources() r, regexp_matches(r.source,
            $$\m(lastval|currval|pg_get_serial_sequence)\s*\((?!\s*pg_get_s)$$
            || $$(?:\s*'+([^']*)'+\s*[,):])?$$, 'gi') match
    ), numbered (words) AS (
        SELECT words_of(t.relname) FROM key k JOIN pg_class t ON t.oid = k.rel
        UNION
        SELECT words_of(s.relname)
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
    SELECT 'trigger_assigns_key', 'blocker', format('trigger %I on %s', t.tgname, k.rel),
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
                ~ ('autoinc.*' || name_pattern(k.name::text)))
    UNION ALL
    SELECT 'asks_sequence', 'warning', c.label,
        'It calls currval, lastval or pg_get_serial_sequence, which will not give the new key.',
        'Use INSERT ... RETURNING, or snowflake_currval().'
    FROM caller c;
$body$;

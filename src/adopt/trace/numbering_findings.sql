-- requires: adopt/trace/trace_keys.sql

-- Triggers that number a key themselves, and functions that ask for a sequence that is gone.
CREATE FUNCTION snowflake_internal.numbering_findings(
    keys snowflake_internal.id_column[], hazards snowflake_internal.hazard[])
RETURNS SETOF snowflake_internal.finding
LANGUAGE sql STABLE SET enable_nestloop = off AS $$
    WITH key AS (
        SELECT c.rel, c.num, c.name FROM unnest(keys) c
    ), assigned AS (
        SELECT h.object, h.rel, h.num FROM unnest(hazards) h WHERE h.kind = 'assigned'
    ), call AS (
        SELECT h.object AS label, words_of(h.what) AS words
        FROM unnest(hazards) h WHERE h.kind = 'asks'
    ), numbered (words) AS (
        SELECT words_of(t.relname) FROM unnest(keys) k JOIN pg_class t ON t.oid = k.rel
        WHERE k.is_root AND NOT k.gets_default
            AND is_parked(owned_sequence(k.rel, k.num)) IS NOT TRUE
    ), caller (label) AS (
        SELECT c.label FROM call c WHERE 'lastval' = ANY (c.words) AND EXISTS (TABLE numbered)
        UNION
        SELECT c.label FROM call c CROSS JOIN unnest(c.words) word
        JOIN numbered n ON n.words[1] = word AND n.words <@ c.words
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
            -- The arguments of a trigger are stored with a zero after each.
            OR p.proname = 'autoinc' AND position(
                '\x00' || convert_to(k.name, getdatabaseencoding()) || '\x00'
                IN '\x00' || t.tgargs) > 0)
    UNION ALL
    SELECT 'asks_sequence', 'warning', c.label,
        'It calls currval, lastval or pg_get_serial_sequence for a key that has no sequence.',
        'Name that key''s table in a new adoption, which gives it one.'
    FROM caller c;
$$;

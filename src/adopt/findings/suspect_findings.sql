-- requires: adopt/trace/trace_keys.sql

-- A finding for each suspect.
CREATE FUNCTION snowflake_internal.suspect_findings(
    cols snowflake_internal.id_column[], hazards snowflake_internal.hazard[])
RETURNS SETOF snowflake_internal.finding
LANGUAGE sql STABLE AS $body$
    SELECT 'suspect', CASE WHEN s.certain THEN 'blocker' ELSE 'warning' END, 'column ' || place,
        format('%s Its type, %s, is too small for new IDs.', s.reason, s.type),
        CASE WHEN s.can_widen THEN
                format('Add %L to "also", or call snowflake_adopt_all with widen_suspects.', place)
            WHEN s.in_table THEN
                'Give it a type that holds 19 digits, with ALTER TABLE ... ALTER COLUMN ... TYPE.'
            ELSE format('In the same transaction: ALTER TYPE %s ALTER ATTRIBUTE %I TYPE bigint%s;',
                        s.rel, s.name, substring(s.type FROM $$\[]$$))
        END
    FROM suspects(cols, hazards) s, format('%s.%I', s.rel, s.name) place;
$body$;

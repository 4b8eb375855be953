-- requires: adopt/trace/trace_keys.sql

-- A finding for each suspect. It stops a request that has keys, unless that skips it. One in which
-- code certainly stores a key is a blocker in any case, and only "accept" lifts that.
CREATE FUNCTION snowflake_internal.suspect_findings(
    cols snowflake_internal.id_column[], hazards snowflake_internal.hazard[],
    request snowflake_internal.request DEFAULT NULL)
RETURNS SETOF snowflake_internal.finding
LANGUAGE sql STABLE AS $body$
    SELECT concat(CASE WHEN s.in_code THEN 'code_' END, CASE WHEN NOT s.can_widen THEN 'odd_' END,
            'suspect'),
        CASE WHEN s.certain OR request.path IS NOT NULL
                AND EXISTS (SELECT FROM unnest(cols) c WHERE c.is_key)
                AND (s.rel, s.num) NOT IN (SELECT rel, num FROM skipped_columns(request))
            THEN 'blocker' ELSE 'warning' END,
        'column ' || place,
        format('%s Its type, %s, is too small for new IDs.', s.reason, s.type),
        CASE WHEN s.can_widen THEN
                format('Add %L to "also", or call snowflake_adopt_all with widen_suspects.', place)
            WHEN t.relkind <> 'c' THEN
                'Give it a type that holds 19 digits, with ALTER TABLE ... ALTER COLUMN ... TYPE.'
            ELSE format('In the same transaction: ALTER TYPE %s ALTER ATTRIBUTE %I TYPE bigint%s;',
                        s.rel, s.name, substring(s.type FROM $$\[]$$))
        END || CASE WHEN request.path IS NULL THEN ''
            WHEN s.certain OR t.relkind NOT IN ('r', 'p') THEN ' If it holds no key, "accept" it.'
            ELSE ' If it holds no key, "skip" it.' END
    FROM suspects(cols, hazards) s JOIN pg_class t ON t.oid = s.rel,
        format('%s.%I', s.rel, s.name) place;
$body$;

-- The findings, with those blockers as warnings that the request accepts, or that it may leave to
-- the run that sets the defaults. That run would not look at the CHECKs and indexes of a suspect
-- that is wide by then, so those stay blockers, unless the request is a part that has no keys.
CREATE FUNCTION snowflake_internal.relaxed_findings(
    request snowflake_internal.request, findings snowflake_internal.finding[])
RETURNS SETOF snowflake_internal.finding
LANGUAGE sql STABLE AS $$
    SELECT f.code, CASE
            WHEN is_about_code(f.code) AND f.object IN (SELECT unnest(request.accept))
                OR request.widen_only AND (
                    f.code IN ('cannot_issue', 'unusable_layout', 'no_partition')
                    OR request.tables = '{}' AND f.code IN (
                        'fails_check', 'overflow', 'code_suspect', 'code_odd_suspect'))
            THEN 'warning' ELSE f.kind END,
        f.object, f.detail, f.hint
    FROM unnest(findings) f;
$$;

-- Whether a finding rests on our reading of the user's code, which can be wrong.
CREATE FUNCTION snowflake_internal.is_about_code(code text) RETURNS boolean
LANGUAGE sql IMMUTABLE AS $$
    SELECT starts_with(code, 'code_') OR code IN (
        'fails_with_bigint', 'fails_check', 'overflow', 'needs_search_path', 'trigger_assigns_key',
        'draws_from_sequence');
$$;

-- Entries of "accept" that do nothing.
CREATE FUNCTION snowflake_internal.idle_accept_warnings(
    request snowflake_internal.request, findings snowflake_internal.finding[])
RETURNS SETOF snowflake_internal.finding
LANGUAGE sql STABLE AS $$
    SELECT 'idle_accept', 'warning', entry, 'It is in "accept", but has no finding about code.',
        'Name each object just as its blocker does, beginning with its kind, such as "function".'
    FROM unnest(request.accept) entry
    WHERE entry NOT IN (SELECT f.object FROM unnest(findings) f WHERE is_about_code(f.code));
$$;

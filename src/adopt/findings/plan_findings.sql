-- The blockers and then the warnings of a request, each once.
CREATE FUNCTION snowflake_internal.plan_findings(
    request snowflake_internal.request, cols snowflake_internal.id_column[],
    deps snowflake_internal.dependent[], seqs snowflake_internal.key_sequence[], locks bigint)
RETURNS snowflake_internal.finding[]
LANGUAGE plpgsql STABLE AS $$
DECLARE
    findings finding[] := ARRAY(
        SELECT f FROM column_blockers(cols) f
        UNION ALL SELECT f FROM stored_row_blockers(cols) f
        UNION ALL SELECT f FROM request_warnings(request, cols) f
        UNION ALL SELECT f FROM lock_table_findings(locks) f);
BEGIN
    -- A first stage has suspects to name even if the keys are wide already.
    IF EXISTS (
        SELECT FROM unnest(cols) c
        WHERE c.wide_type IS NOT NULL OR c.gets_default OR request.widen_only
    ) THEN
        findings := findings || ARRAY(SELECT change_findings(request, cols, deps, seqs));
    END IF;
    findings := findings || ARRAY(SELECT idle_accept_warnings(request, findings));
    -- The caller wants to hear nothing of a skipped column, unless it stops the run or changes.
    RETURN ARRAY(
        SELECT f FROM (SELECT DISTINCT * FROM relaxed_findings(request, findings)) d,
            LATERAL (SELECT ROW(d.*)::finding) typed (f)
        WHERE d.kind = 'blocker' OR d.object NOT IN (
            SELECT s.label FROM skipped_columns(request) s
            EXCEPT SELECT c.label FROM unnest(cols) c)
        ORDER BY d.kind, d.object, d.detail);
END
$$;

-- What stands in the way of a plan that changes something.
CREATE FUNCTION snowflake_internal.change_findings(
    request snowflake_internal.request, cols snowflake_internal.id_column[],
    deps snowflake_internal.dependent[], seqs snowflake_internal.key_sequence[])
RETURNS SETOF snowflake_internal.finding
LANGUAGE plpgsql STABLE AS $$
DECLARE
    layout CONSTANT layout := request.layout;
    new_id CONSTANT bigint := sample_id(layout);
    -- A column that only widen_all chooses gets a new type, but is not expected to hold new IDs.
    holders CONSTANT id_column[] := CASE WHEN request.widen_all
        THEN requested_columns(jsonb_populate_record(request, '{"widen_all": false}'))
        ELSE cols END;
    hazards CONSTANT hazard[] := ARRAY(
        SELECT h FROM trace_keys(holders) h
        UNION
        SELECT h FROM trace_keys(cols) h WHERE request.widen_all AND h.kind IN ('call', 'result'));
    keys CONSTANT id_column[] := ARRAY(SELECT c FROM unnest(cols) c WHERE c.gets_default);
    mistyped CONSTANT finding[] := ARRAY(SELECT f FROM type_blockers(cols,
        deps) f WHERE deps <> '{}');
BEGIN
    -- Can the caller make the change, and put all else back as it was?
    RETURN QUERY SELECT * FROM role_blockers(cols, deps);
    RETURN QUERY SELECT * FROM privilege_blockers(cols, deps);
    RETURN QUERY SELECT * FROM session_blockers(cols, deps);
    RETURN QUERY SELECT * FROM dependent_blockers(cols, deps);
    RETURN QUERY SELECT * FROM refresh_blockers(deps);
    RETURN QUERY SELECT * FROM index_blockers(cols, deps);
    RETURN QUERY SELECT * FROM search_path_blockers(cols, deps);
    RETURN QUERY SELECT * FROM value_blockers(cols);
    RETURN QUERY SELECT * FROM unnest(mistyped);

    -- Can new IDs be issued, and will the tables take them?
    RETURN QUERY SELECT * FROM generator_blockers(layout);
    RETURN QUERY SELECT * FROM old_key_findings(keys, layout, new_id);
    RETURN QUERY SELECT * FROM negative_key_warnings(keys);
    RETURN QUERY SELECT * FROM check_constraint_findings(holders, new_id);
    RETURN QUERY SELECT * FROM overflow_blockers(holders, new_id);
    RETURN QUERY SELECT * FROM partition_findings(holders, new_id);

    -- What else counts on the old keys? Both the trace and the trials of types see a view that
    -- passes a key to a function of int.
    RETURN QUERY SELECT * FROM code_findings(holders, hazards) f
        WHERE f.kind = 'warning' OR f.object NOT IN (SELECT m.object FROM unnest(mistyped) m);
    RETURN QUERY SELECT * FROM unread_code_warnings(holders, hazards);
    RETURN QUERY SELECT * FROM numbering_findings(keys, hazards);
    RETURN QUERY SELECT * FROM suspect_findings(holders, hazards, request);
    RETURN QUERY SELECT * FROM sequence_findings(seqs);
    RETURN QUERY SELECT * FROM column_warnings(cols);
END
$$;

-- Where an argument cannot have the effect that the caller may expect.
CREATE FUNCTION snowflake_internal.request_warnings(
    request snowflake_internal.request, cols snowflake_internal.id_column[])
RETURNS SETOF snowflake_internal.finding
LANGUAGE sql STABLE AS $$
    SELECT 'skip_overruled', 'warning', c.label,
        'It is in "skip", but must be widened to hold a key''s new IDs.',
        'To leave it as it is, skip the key that it refers to as well.'
    FROM unnest(cols) c
    WHERE c.wide_type IS NOT NULL AND c.label IN (SELECT s.label FROM skipped_columns(request) s)
    UNION ALL
    SELECT 'layout_overruled', 'warning', c.label,
        'Its default names a layout of its own, which stays in place of "layout".',
        'IDs of two layouts can collide, so change it only with ALTER TABLE ... SET DEFAULT.'
    FROM unnest(cols) c
    WHERE c.is_root AND c.keeps_layout AND request.layout IS NOT NULL
        AND layout_eq(c.layout, request.layout) IS NOT TRUE;
$$;

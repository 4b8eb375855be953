CREATE FUNCTION snowflake_check()
RETURNS TABLE (kind text, object text, detail text, hint text)
LANGUAGE sql VOLATILE PARALLEL UNSAFE
SET search_path = snowflake_internal, pg_temp
SET quote_all_identifiers = off
SET standard_conforming_strings = on
SET plan_cache_mode = force_generic_plan
SET jit = off
AS $$
    SELECT DISTINCT f.kind, f.object, f.detail, f.hint FROM present_findings() f ORDER BY 1, 2, 3;
$$;
COMMENT ON FUNCTION snowflake_check IS 'what endangers this database''s snowflake keys now';

-- What endangers the keys that are adopted already.
CREATE FUNCTION snowflake_internal.present_findings() RETURNS SETOF snowflake_internal.finding
LANGUAGE plpgsql STABLE AS $$
DECLARE
    cols CONSTANT id_column[] := id_columns(
        ARRAY(SELECT ROW(k.rel, k.num)::column_ref FROM database_keys() k WHERE k.is_adopted),
        '{}');
    keys CONSTANT id_column[] := ARRAY(SELECT c FROM unnest(cols) c WHERE c.is_key);
    hazards hazard[];
BEGIN
    RETURN QUERY SELECT * FROM state_table_findings();
    RETURN QUERY SELECT * FROM drift_findings();
    IF cardinality(cols) = 0 THEN
        RETURN;
    END IF;
    -- Calls and results are hazards of a widening, and none is planned.
    hazards := ARRAY(SELECT h FROM trace_keys(cols) h WHERE h.kind NOT IN ('call', 'result'));
    RETURN QUERY SELECT * FROM narrow_column_blockers(cols);
    RETURN QUERY SELECT * FROM suspect_findings(cols, hazards);
    RETURN QUERY SELECT * FROM code_findings(cols, hazards);
    RETURN QUERY SELECT * FROM unread_code_warnings(cols, hazards);
    RETURN QUERY SELECT * FROM numbering_findings(keys, hazards);
    RETURN QUERY SELECT * FROM broken_function_findings(hazards);
    RETURN QUERY SELECT * FROM wrong_layout_warnings(keys);
    RETURN QUERY SELECT * FROM shared_worker_findings(keys);
    RETURN QUERY SELECT * FROM partition_shortage_findings(cols);
END
$$;

-- Keys, and columns with a foreign key to one, that cannot hold an ID.
CREATE FUNCTION snowflake_internal.narrow_column_blockers(cols snowflake_internal.id_column[])
RETURNS SETOF snowflake_internal.finding
LANGUAGE sql STABLE AS $$
    SELECT 'narrow_column', 'blocker', c.label,
        format('It %s, and its type, %s, is too small for new IDs.',
               CASE WHEN c.is_key THEN 'is a key' ELSE 'refers to a key' END, c.type),
        'Call snowflake_adopt_all, which widens it.'
    FROM unnest(cols) c
    WHERE c.wide_type IS NOT NULL AND NOT c.inherited
        AND (NOT c.by_value OR c.type = ANY ('{float4,float8}'::regtype[]));
$$;

-- Keys whose default has another layout than their IDs.
CREATE FUNCTION snowflake_internal.wrong_layout_warnings(keys snowflake_internal.id_column[])
RETURNS SETOF snowflake_internal.finding
LANGUAGE sql AS $$
    WITH judged AS (
        SELECT k.label, k.layout, coalesce(
            other_layout_remark(k.rel, k.name, k.layout, proof_only => true),
            CASE WHEN t.answer::bigint > max_id(clock_timestamp() + interval '1 hour', k.layout)
                THEN format('It holds %s, and new IDs sort below that.', t.answer) END) AS problem
        FROM unnest(keys) k, trial(CASE
            WHEN k.is_root AND k.type = 'int8'::regtype AND k.layout IS NOT NULL
            THEN format('SELECT max(%I) FROM %s', k.name, k.rel) END, role => owner_of(k.rel)) t
        WHERE t.answer::bigint > 1::bigint << 32
    )
    SELECT 'wrong_layout', 'warning', j.label,
        format('%s Its default issues in the layout %s.', j.problem, j.layout),
        'IDs of two layouts can collide. Name the layout of the stored IDs in the default.'
    FROM judged j WHERE j.problem IS NOT NULL;
$$;

CREATE FUNCTION snowflake_revert(
    counting text, tables text[] DEFAULT NULL, dry_run boolean DEFAULT false)
RETURNS SETOF snowflake_adopt_step
LANGUAGE sql VOLATILE PARALLEL UNSAFE AS $$
    SELECT * FROM snowflake_internal.revert(snowflake_internal.new_request(tables => tables),
        counting, dry_run);
$$;
COMMENT ON FUNCTION snowflake_revert IS 'give adopted keys their sequences back';

CREATE FUNCTION snowflake_internal.revert(
    request snowflake_internal.request, counting text, dry_run boolean)
RETURNS SETOF snowflake_adopt_step
LANGUAGE plpgsql SET search_path = snowflake_internal, pg_temp SET standard_conforming_strings = on
-- A policy that hid the highest key would make the sequence repeat it.
SET row_security = off
AS $$
DECLARE
    keys reverted_key[];
    steps step[];
BEGIN
    IF counting IS NULL OR dry_run IS NULL THEN
        RAISE null_value_not_allowed USING MESSAGE = 'counting and dry_run must not be null';
    ELSIF lower(counting) NOT IN ('resume', 'above') THEN
        RAISE invalid_parameter_value USING
            MESSAGE = format('invalid value %L for "counting"', counting),
            HINT = 'Write resume to go on from the old count, or above to go on above every ID.';
    ELSIF NOT dry_run AND current_setting('transaction_isolation') <> 'read committed' THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = 'cannot revert keys in a transaction that is not READ COMMITTED',
            DETAIL = 'Its snapshot could hide the highest key.';
    END IF;
    PERFORM pg_advisory_xact_lock('pg_class'::regclass::integer, 0) WHERE NOT dry_run;

    keys := ARRAY(SELECT k FROM reverted_keys(request) k);
    steps := ARRAY(SELECT s FROM reverting_steps(keys, lower(counting) = 'above') s);
    IF NOT dry_run THEN
        PERFORM run_steps(steps, only_locks => true);
        PERFORM run_steps(steps, only_locks => false);
    END IF;
    RETURN QUERY SELECT * FROM step_rows(steps);
END
$$;

-- The adopted keys that a request chooses. Keys that shared a sequence must go back together.
CREATE FUNCTION snowflake_internal.reverted_keys(request snowflake_internal.request)
RETURNS SETOF snowflake_internal.reverted_key
LANGUAGE plpgsql STABLE AS $$
DECLARE
    named CONSTANT column_ref[] := named_columns(request, 'tables', request.tables);
    keys CONSTANT reverted_key[] := ARRAY(SELECT k FROM revertible_keys() k);
    chosen CONSTANT reverted_key[] := ARRAY(
        SELECT k FROM unnest(keys) k WHERE request.tables IS NULL OR EXISTS (
            SELECT FROM unnest(named) n WHERE n.rel = k.rel AND coalesce(n.num = k.num, true)));
    stray text;
BEGIN
    FOR stray IN
        SELECT n.rel FROM unnest(named) n WHERE NOT EXISTS (
            SELECT FROM unnest(chosen) k WHERE n.rel = k.rel AND coalesce(n.num = k.num, true))
    LOOP
        RAISE invalid_column_reference USING
            MESSAGE = format('table %s has no such adopted key', stray),
            DETAIL = 'An adopted key''s default is snowflake_nextval() or snowflake_id().';
    END LOOP;
    FOR stray IN
        SELECT k.rel FROM unnest(keys) k WHERE k.target IN (SELECT c.target FROM unnest(chosen) c)
            AND (k.rel, k.num) NOT IN (SELECT c.rel, c.num FROM unnest(chosen) c)
    LOOP
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = 'cannot revert only some of the keys that shared a sequence',
            HINT = format('Add %s to "tables".', stray);
    END LOOP;
    FOR stray IN
        SELECT t.oid::regclass FROM unnest(chosen) k JOIN pg_class t ON t.oid = k.rel
        WHERE NOT pg_has_role(t.relowner, 'USAGE')
    LOOP
        RAISE insufficient_privilege USING MESSAGE = format('must be owner of table %s', stray);
    END LOOP;
    RETURN QUERY SELECT * FROM unnest(chosen);
END
$$;

-- Every adopted key, with what its sequence's comment says. A child table goes with its parent.
CREATE FUNCTION snowflake_internal.revertible_keys() RETURNS SETOF snowflake_internal.reverted_key
LANGUAGE sql STABLE AS $$
    WITH key AS (
        SELECT k.rel, k.num, a.attname, seq::regclass, state,
            CASE WHEN state <> '{}' THEN nullif(substr(comment, length(line) + 2), '')
                ELSE comment END AS comment,
            coalesce(default_layout(k.rel, k.num, false)::layout, database_layout()) AS layout
        FROM database_keys() k
        JOIN pg_attribute a ON (a.attrelid, a.attnum) = (k.rel, k.num)
        CROSS JOIN owned_sequence(k.rel, k.num) seq
        CROSS JOIN obj_description(seq, 'pg_class') comment
        CROSS JOIN split_part(comment, E'\n', 1) line
        CROSS JOIN coalesce(substring(line FROM '^snowflake: (\{.*\})$')::jsonb, '{}') state
        WHERE k.is_adopted AND (a.attinhcount = 0 OR seq IS NOT NULL)
    )
    SELECT k.rel, k.num, k.attname, k.seq,
        coalesce(shared.seq::text, k.seq::text, free_sequence_name(k.rel, k.attname)),
        k.state, k.comment, k.layout::snowflake_internal.layout
    FROM key k LEFT JOIN key shared ON k.comment = sharers_remark() AND shared.state = k.state
        AND shared.comment IS DISTINCT FROM sharers_remark();
$$;

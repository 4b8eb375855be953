-- Makes a plan, carries it out unless this is a dry run, and returns its rows.
--
-- A real run's first plan finds blockers before anyone is made to wait, and says what to lock. If
-- any transaction has ended before the locks are granted, a second plan takes in what it did.
CREATE FUNCTION snowflake_internal.adopt(
    request snowflake_internal.request, dry_run boolean, subject text, with_total boolean)
RETURNS SETOF snowflake_adopt_step
LANGUAGE plpgsql AS $$
DECLARE
    snapshot CONSTANT text := pg_current_snapshot();
    plan plan;
    steps step[];
BEGIN
    IF dry_run IS NULL THEN
        RAISE null_value_not_allowed USING MESSAGE = 'dry_run must not be null';
    END IF;
    plan := locking_plan(request);
    steps := plan.steps || ARRAY(SELECT total_step(plan) WHERE with_total);
    IF NOT dry_run THEN
        PERFORM refuse_if_blocked(plan.findings, subject);
        PERFORM run_steps(steps, only_locks => true);
        IF snapshot <> pg_current_snapshot()::text THEN
            plan := locking_plan(request);
            steps := plan.steps || ARRAY(SELECT total_step(plan) WHERE with_total);
            PERFORM refuse_if_blocked(plan.findings, subject);
        END IF;
        PERFORM raise_warning(f) FROM unnest(plan.findings) f;
        PERFORM forget_old_types(plan.cols) WHERE cardinality(steps) > 0;
        PERFORM run_steps(steps, only_locks => false, callers_settings => jsonb_build_object(
            'search_path', request.search_path, 'datestyle', current_setting('datestyle'),
            'extra_float_digits', current_setting('extra_float_digits'),
            'xmloption', current_setting('xmloption')));
    END IF;

    RETURN QUERY
        SELECT NULL::integer, f.kind, NULL, f.object, f.detail, f.hint, NULL, NULL::bigint
        FROM unnest(plan.findings) f;
    RETURN QUERY SELECT * FROM step_rows(steps);
END
$$;

CREATE FUNCTION snowflake_internal.step_rows(steps snowflake_internal.step[])
RETURNS SETOF snowflake_adopt_step
LANGUAGE sql IMMUTABLE AS $$
    SELECT ordinality::integer, 'step', action::text, object, detail, NULL, sql, rewrite_bytes
    FROM unnest(steps) WITH ORDINALITY;
$$;

-- A plan, with the blockers that an online run does not have.
CREATE FUNCTION snowflake_internal.locking_plan(request snowflake_internal.request)
RETURNS snowflake_internal.plan
LANGUAGE plpgsql STABLE AS $$
DECLARE
    plan plan := make_plan(request);
BEGIN
    IF EXISTS (SELECT FROM unnest(plan.steps) s WHERE s.action = 'widen') THEN
        plan.findings := ARRAY(SELECT snapshot_blockers()) || plan.findings;
    END IF;
    RETURN plan;
END
$$;

CREATE FUNCTION snowflake_internal.refuse_if_blocked(
    findings snowflake_internal.finding[], subject text)
RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    details text;
    hints text;
BEGIN
    SELECT string_agg(format('%s: %s', object, detail), E'\n'),
        string_agg(format('%s: %s', object, hint), E'\n')
    INTO details, hints
    FROM unnest(findings) WHERE kind = 'blocker';
    IF details IS NOT NULL THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('cannot adopt %s', subject), DETAIL = details, HINT = hints;
    END IF;
END
$$;

CREATE FUNCTION snowflake_internal.raise_warning(warning snowflake_internal.finding) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    RAISE WARNING USING MESSAGE = format('%s may need attention', warning.object),
        DETAIL = warning.detail, HINT = warning.hint;
END
$$;

-- Runs the steps of a plan, or only those that lock. Each is announced by a notice with the
-- SQLSTATE 00SF1, from which pg_snowflake draws its progress.
CREATE FUNCTION snowflake_internal.run_steps(
    steps snowflake_internal.step[], only_locks boolean, callers_settings jsonb DEFAULT NULL)
RETURNS void
LANGUAGE plpgsql
-- ALTER TABLE, too, prints each index and CHECK and reads it again. On the caller's path, a
-- stranger's operator for bigint could be the better match; with few digits, a constant is rounded.
SET search_path = pg_catalog, pg_temp
SET datestyle = iso
SET extra_float_digits = 1
SET xmloption = content
SET standard_conforming_strings = on
SET array_nulls = on
SET check_function_bodies = off
SET default_tablespace = ''
AS $$
DECLARE
    step record;
BEGIN
    FOR step IN SELECT * FROM unnest(steps) WITH ORDINALITY WHERE action = 'lock' OR NOT only_locks
    LOOP
        -- A lock is announced when it is waited for, and not when it is held already.
        IF only_locks OR step.action <> 'lock' THEN
            RAISE NOTICE 'step % of %: % %', step.ordinality, cardinality(steps), step.action,
                step.object USING ERRCODE = '00SF1';
        END IF;
        CONTINUE WHEN step.action = 'total';
        -- These steps run the user's expressions, which must see the caller's own settings.
        IF step.action IN ('refresh', 'analyze') THEN
            PERFORM set_config(key, value, true) FROM jsonb_each_text(callers_settings);
        END IF;
        EXECUTE step.sql;
        SET LOCAL search_path = pg_catalog, pg_temp;
    END LOOP;
EXCEPTION WHEN syntax_error_or_access_rule_violation THEN
    RAISE object_not_in_prerequisite_state USING
        MESSAGE = format('cannot %s %s', step.action, step.object),
        DETAIL = format('The step failed, and nothing has changed: %s.', SQLERRM),
        HINT = CASE SQLSTATE WHEN '42501' THEN 'A table''s functions have only its owner''s rights.'
            ELSE 'If it does not work with bigint, drop it, and write it anew afterwards.' END;
END
$$;

-- requires: adopt/plan/locking_instructions.sql

-- What "pg_snowflake adopt --script" asks for: the findings, and a call that is the whole script.
--
-- The script is planned here, on a copy of a schema, and runs elsewhere, with only the plain SQL
-- edition. So it takes definitions from the copy, and checks that they still hold. What a copy
-- need not have, it reads when it runs: rows, counts, owners and privileges.
CREATE FUNCTION snowflake_internal.script_instructions(
    request snowflake_internal.request, lock_timeout integer)
RETURNS SETOF snowflake_internal.instruction
LANGUAGE plpgsql SET search_path = snowflake_internal, pg_temp AS $$
DECLARE
    plan plan;
    seqs key_sequence[];
BEGIN
    PERFORM set_config(key, value, true) FROM jsonb_each_text(script_settings() - 'search_path');
    plan := make_plan(request);
    seqs := ARRAY(
        SELECT s FROM key_sequences(request, plan.cols) s
        WHERE NOT request.widen_only AND s.old IS NOT NULL AND s.users = '{}');
    plan.findings := script_findings(request, plan, seqs);
    -- The edition takes no layout, and the script finds it on the search path.
    plan.cols := ARRAY(
        SELECT jsonb_populate_record(c, jsonb_build_object('new_default',
            substring(c.new_default FROM '^.*\.(snowflake_(?:nextval|id))\(') || '()'))
        FROM unnest(plan.cols) c);
    plan.steps := ARRAY(
        SELECT s FROM locking_steps(plan.cols, plan.deps, seqs, is_script => true) s)
        || ARRAY(SELECT sequence_widening_steps(plan.cols) WHERE request.widen_only);

    RETURN QUERY SELECT * FROM finding_instructions(plan.findings);
    RETURN QUERY
        SELECT 'call'::instruction_kind, NULL::step_action, NULL, NULL, NULL, NULL, NULL, NULL,
            NULL, concat(script_heading(seqs), 'DO ',
                dollar_quoted(script_body(request, plan, seqs, lock_timeout), 'script'), E';\n')
        WHERE (plan.steps <> '{}' OR seqs <> '{}')
            AND NOT EXISTS (SELECT FROM unnest(plan.findings) f WHERE f.kind = 'blocker');
END
$$;

-- Under these, definitions print and read back the same. See make_plan and run_steps.
CREATE FUNCTION snowflake_internal.script_settings() RETURNS jsonb
LANGUAGE sql IMMUTABLE AS $$
    SELECT jsonb_object('{search_path, "pg_catalog, pg_temp", quote_all_identifiers, off,
        standard_conforming_strings, on, datestyle, iso, intervalstyle, postgres, timezone, UTC,
        extra_float_digits, 1, bytea_output, hex, xmloption, content, array_nulls, on,
        check_function_bodies, off, default_tablespace, "", jit, off}');
$$;

CREATE FUNCTION snowflake_internal.script_heading(seqs snowflake_internal.key_sequence[])
RETURNS text
LANGUAGE sql IMMUTABLE AS $body$
    SELECT $$-- Made by pg_snowflake adopt --script, for a database with the plain SQL edition.
--
-- Run it as the tables' owner. It is one statement, so it does all or nothing, and needs a
-- statement_timeout that allows for all of it. The tables are locked against reads and writes
-- until the commit. Restart the application afterwards.
$$ || CASE WHEN seqs = '{}' THEN '' ELSE $$--
-- The keys' sequences stop counting: currval and nextval on them become errors. Take a new row's
-- key from INSERT ... RETURNING or lastval(), and a key in advance from snowflake_nextval().
$$ END;
$body$;

-- One block, because no client can then run a part of it, and it fits in a migration's transaction.
-- It leaves that transaction's settings as it found them.
CREATE FUNCTION snowflake_internal.script_body(
    request snowflake_internal.request, plan snowflake_internal.plan,
    seqs snowflake_internal.key_sequence[], lock_timeout integer)
RETURNS text
LANGUAGE sql AS $body$
    SELECT concat_ws(E'\n\n',
        format($$
DECLARE
    settings CONSTANT jsonb := %L;
    own_settings CONSTANT jsonb := (
        SELECT jsonb_object_agg(key, current_setting(key)) FROM jsonb_each(settings));
    item record;
    problem text;
    counts jsonb := '{}';
    rights text := '';
    filled text[];
BEGIN$$, jsonb_pretty(script_settings()
            || jsonb_strip_nulls(jsonb_build_object('lock_timeout', lock_timeout)))),
        (SELECT string_agg(format('RAISE WARNING USING MESSAGE = %L,%s    HINT = %L;',
             f.object || ': ' || f.detail, E'\n', coalesce(f.hint, '')), E'\n')
         FROM unnest(plan.findings) f),
        isolation_check(), edition_check(request, plan.cols), suspects_check(request, plan.cols),
        (SELECT snapshots_check()
         WHERE EXISTS (SELECT FROM unnest(plan.cols) c WHERE c.wide_type IS NOT NULL)),

        'PERFORM set_config(key, value, true) FROM jsonb_each_text(settings);',
        script_steps(plan, '{lock}'),
        schema_check(plan.cols, seqs),
        noting_rights(plan.deps, seqs), noting_counts(seqs),
        forcing_row_security(plan, 'NO FORCE'),
        on_own_path(nullif(concat_ws(E'\n\n', values_check(plan.cols), keys_check(plan.cols)), '')),
        $$filled := ARRAY(
    SELECT 'materialized view ' || oid::regclass FROM pg_class
    WHERE relkind = 'm' AND relispopulated);$$,

        script_steps(plan, '{drop,widen}'),
        on_own_path(script_steps(plan, '{default}')),
        script_steps(plan, '{remake}'),
        renewing_sequences(seqs),
        E'-- Give back the owners and privileges.\nEXECUTE rights;',
        parking_sequences(seqs),
        forcing_row_security(plan, 'FORCE'),

        'PERFORM set_config(key, value, true) FROM jsonb_each_text(own_settings);',
        script_steps(plan, '{refresh,analyze}'),
        E'END\n');
$body$;

-- The steps that have these actions. A materialized view is filled only if it was before.
CREATE FUNCTION snowflake_internal.script_steps(
    plan snowflake_internal.plan, actions snowflake_internal.step_action[])
RETURNS text
LANGUAGE sql STABLE AS $$
    SELECT string_agg(CASE WHEN s.action IN ('refresh', 'analyze')
            AND s.object IN (SELECT d.label FROM unnest(plan.deps) d)
        THEN format(E'IF %L = ANY (filled) THEN\n%s\nEND IF;', s.object, code) ELSE code END,
        E'\n\n' ORDER BY s.ordinality)
    FROM unnest(plan.steps) WITH ORDINALITY s,
        format(E'RAISE NOTICE USING MESSAGE = %L;\n%s',
            format('step %s of %s: %s %s', s.ordinality, cardinality(plan.steps), s.action,
                s.object), executing(s.sql)) code
    WHERE s.action = ANY (actions);
$$;

-- Policies must hide no row from the checks, or from the validation of a foreign key.
CREATE FUNCTION snowflake_internal.forcing_row_security(plan snowflake_internal.plan, how text)
RETURNS text
LANGUAGE sql STABLE AS $$
    SELECT string_agg(
        executing(format('ALTER TABLE %s %s ROW LEVEL SECURITY;', r, how)), E'\n' ORDER BY r::text)
    FROM changed_relations(plan.cols, plan.deps) r JOIN pg_class t ON t.oid = r
    WHERE t.relforcerowsecurity;
$$;

-- For code that names the edition's functions, or plans a query of the user's tables.
CREATE FUNCTION snowflake_internal.on_own_path(code text) RETURNS text
LANGUAGE sql IMMUTABLE STRICT AS $body$
    SELECT concat_ws(E'\n\n',
        $$PERFORM set_config('search_path', own_settings ->> 'search_path', true);$$, code,
        $$PERFORM set_config('search_path', settings ->> 'search_path', true);$$);
$body$;

-- PL/pgSQL would take a column that is named like a variable for the variable, and cannot tell
-- where every statement ends. So it sees none of the user's SQL.
CREATE FUNCTION snowflake_internal.executing(statements text) RETURNS text
LANGUAGE sql IMMUTABLE STRICT AS $$
    SELECT format('EXECUTE %s;', dollar_quoted(statements, 'sql'));
$$;

CREATE FUNCTION snowflake_internal.dollar_quoted(body text, word text) RETURNS text
LANGUAGE plpgsql IMMUTABLE STRICT AS $$
BEGIN
    WHILE strpos(body, '$' || word) > 0 LOOP
        word := word || '_';
    END LOOP;
    RETURN format('$%1$s$%2$s$%1$s$', word, body);
END
$$;

-- A list of VALUES with a row on each line, or NULL for no rows.
CREATE FUNCTION snowflake_internal.values_sql(rows text[]) RETURNS text
LANGUAGE sql IMMUTABLE AS $$
    SELECT '(VALUES' || string_agg(E'\n        (' || r || ')', ',' ORDER BY r COLLATE "C")
        || E'\n    )'
    FROM unnest(rows) r;
$$;

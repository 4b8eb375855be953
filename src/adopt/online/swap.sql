-- Carries out a part of an online run, in one short transaction: it swaps some tables' storage, or
-- gives some keys their defaults. The steps are those of a run with locks.
--
-- The first plan may be hours old. So the part is planned again, while a lock holds off changes to
-- the schema, but before any client has to wait. What can still be created, such as a view, makes
-- a step fail.
CREATE FUNCTION snowflake_internal.run_part(part snowflake_internal.request, relations regclass[])
RETURNS void
LANGUAGE plpgsql SET search_path = snowflake_internal, pg_temp AS $$
DECLARE
    plan plan;
    tables regclass[];
    referrers regclass[];
    verifications text;
BEGIN
    PERFORM hold_relations(relations);
    plan := make_plan(part);
    tables := ARRAY(SELECT t.rel FROM widened_tables(plan.cols) t);
    -- What is to be dropped must come back. Other findings are for the whole plan to judge.
    IF tables <> '{}' AND NOT locked_relations(plan.cols, plan.deps) <@ relations OR EXISTS (
        SELECT FROM unnest(plan.findings) f JOIN unnest(plan.deps) d ON d.label = f.object
        WHERE f.kind = 'blocker'
    ) OR EXISTS (SELECT FROM online_findings(plan) f WHERE f.kind = 'blocker') THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = 'the tables have changed since the plan was made';
    END IF;
    referrers := ARRAY(
        SELECT DISTINCT d.host
        FROM unnest(plan.deps) d
        JOIN pg_constraint k ON (k.tableoid, k.oid, k.contype) = (d.class, d.id, 'f')
        JOIN pg_class t ON t.oid = d.host
        WHERE t.relkind = 'r' AND d.host <> ALL (tables));

    verifications := (SELECT string_agg(i.sql, ' ') FROM verify_instructions(plan.deps, true) i);

    PERFORM hold_relations('{}', shadowed => tables);
    PERFORM forget_old_types(plan.cols);
    PERFORM lock_briefly(relations, 'ACCESS EXCLUSIVE');
    EXECUTE coalesce(verifications, '');
    -- A step notes where a key's sequence stands, which is certain only now.
    IF part.tables <> '{}' THEN
        plan.steps := ARRAY(SELECT s FROM locking_steps(
            plan.cols, plan.deps, ARRAY(SELECT q FROM key_sequences(part, plan.cols) q)) s);
    END IF;
    PERFORM swap_storage(tables, referrers,
        format('SELECT snowflake_internal.run_steps(%L, only_locks => false)', ARRAY(
            SELECT s FROM unnest(plan.steps) s
            WHERE s.action <> 'analyze' AND NOT widens_sequence(s))));
END
$$;

-- Such steps are left to the end of the run.
CREATE FUNCTION snowflake_internal.widens_sequence(step snowflake_internal.step) RETURNS boolean
LANGUAGE sql IMMUTABLE AS $$
    SELECT step.action = 'widen' AND step.rewrite_bytes IS NULL;
$$;

-- The request for a part: to widen these columns, or to adopt these keys.
CREATE FUNCTION snowflake_internal.part_request(
    request snowflake_internal.request, also text[], keys text[])
RETURNS snowflake_internal.request
LANGUAGE sql STABLE AS $$
    SELECT jsonb_populate_record(request, jsonb_build_object('schemas', NULL, 'tables', keys,
        'also', also, 'widen_suspects', false, 'widen_all', false, 'widen_only', keys = '{}'));
$$;

-- The tables that have rows to widen.
CREATE FUNCTION snowflake_internal.widened_tables(cols snowflake_internal.id_column[])
RETURNS TABLE (rel regclass, widened smallint[])
LANGUAGE sql STABLE AS $$
    SELECT c.rel, array_agg(c.num ORDER BY c.num)
    FROM unnest(cols) c JOIN pg_class t ON t.oid = c.rel
    WHERE c.wide_type IS NOT NULL AND t.relkind = 'r'
    GROUP BY c.rel ORDER BY c.rel;
$$;

-- Dropping a foreign key locks the table that it refers to, too.
CREATE FUNCTION snowflake_internal.locked_relations(
    cols snowflake_internal.id_column[], deps snowflake_internal.dependent[])
RETURNS regclass[]
LANGUAGE sql STABLE AS $$
    SELECT ARRAY(
        SELECT partition_root(rel) FROM changed_relations(cols, deps) rel
        UNION
        SELECT partition_root(k.confrelid) FROM unnest(deps) d
        JOIN pg_constraint k ON (k.tableoid, k.oid, k.contype) = (d.class, d.id, 'f')
        ORDER BY 1);
$$;

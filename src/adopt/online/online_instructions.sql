-- What the program pg_snowflake asks for with --online or --abort. It carries the steps out because
-- a function cannot commit between them. In their order:
--
-- 1. Each table gets a shadow, which is filled and indexed, and then catches up.
-- 2. A few tables at a time take their shadows' storage.
-- 3. A few keys at a time get their defaults, now that every column can hold a new ID.
--
-- What is done is not planned again, so a run that was stopped goes on by planning again.
--
-- requires: adopt/plan/locking_instructions.sql

CREATE FUNCTION snowflake_internal.online_instructions(
    request snowflake_internal.request, in_parts boolean)
RETURNS SETOF snowflake_internal.instruction
LANGUAGE plpgsql STABLE
SET search_path = snowflake_internal, pg_temp
SET plan_cache_mode = force_generic_plan
AS $$
DECLARE
    plan CONSTANT plan := make_plan(request);
    findings CONSTANT finding[] := program_findings(plan) || ARRAY(SELECT online_findings(plan));
    at_once CONSTANT integer := CASE WHEN in_parts THEN 1 ELSE 6 END;
BEGIN
    RETURN QUERY SELECT * FROM finding_instructions(findings);
    IF EXISTS (SELECT FROM unnest(findings) f WHERE f.kind = 'blocker') THEN
        RETURN;
    END IF;
    RETURN QUERY
        SELECT * FROM abort_instructions(ARRAY(SELECT t.rel FROM widened_tables(plan.cols) t));
    RETURN QUERY SELECT * FROM shadow_instructions(plan.cols);
    RETURN QUERY SELECT * FROM swap_instructions(request, plan.cols, at_once);
    RETURN QUERY SELECT * FROM issue_instructions(plan.cols);
    RETURN QUERY SELECT * FROM default_instructions(request, plan.cols, at_once)
        WHERE NOT request.widen_only;
    RETURN QUERY
        SELECT i.* FROM unnest(plan.steps) s,
            online_step('widen', 'widen ' || s.object, s.detail, s.sql,
                '{}', 'SHARE ROW EXCLUSIVE') i
        WHERE widens_sequence(s);

    -- A row gains up to 8 bytes for each column, with padding, and 32 in the index that finds it.
    RETURN QUERY
        SELECT 'total'::instruction_kind, 'total'::step_action, NULL, NULL,
            format('Disk needed: about %s, besides the WAL.', pg_size_pretty(sum(
                pg_total_relation_size(t.rel) + (32 + 8 * cardinality(t.widened))
                    * CASE WHEN c.reltuples > 0 THEN c.reltuples::bigint
                        ELSE pg_relation_size(t.rel) / 64 END))),
            NULL, NULL, NULL, NULL, NULL
        FROM widened_tables(plan.cols) t JOIN pg_class c ON c.oid = t.rel HAVING count(*) > 0;
END
$$;

-- Drops the shadows of the caller's tables, but for those to keep.
CREATE FUNCTION snowflake_internal.abort_instructions(keep regclass[] DEFAULT '{}')
RETURNS SETOF snowflake_internal.instruction
LANGUAGE sql STABLE SET search_path = snowflake_internal, pg_temp AS $$
    SELECT i.* FROM shadows() s JOIN pg_class t ON t.oid = s.rel,
        online_step('drop', format('drop the copy of table %s', s.rel), 'The table stays as it is.',
            format('SELECT snowflake_internal.drop_shadow(%L);', s.rel),
            ARRAY[s.rel], 'ACCESS EXCLUSIVE') i
    WHERE s.rel <> ALL (keep) AND pg_has_role(t.relowner, 'USAGE')
    ORDER BY s.rel;
$$;

CREATE FUNCTION snowflake_internal.online_step(
    action snowflake_internal.step_action, title text, detail text, sql text,
    relations regclass[] DEFAULT NULL, lock_mode text DEFAULT NULL, command text DEFAULT NULL)
RETURNS SETOF snowflake_internal.instruction
LANGUAGE sql STABLE AS $$
    SELECT 'step'::instruction_kind, action, title, NULL, detail, NULL, sql, relations::text,
        lock_mode, coalesce(command, CASE WHEN lock_mode IS NULL THEN sql ELSE format(
            'SELECT snowflake_internal.hold_relations(%1$L); '
            'SELECT snowflake_internal.lock_briefly(%1$L, %2$L); %3$s', relations, lock_mode, sql)
        END);
$$;

-- The finder is the last index, because clients write to the shadow from then on.
CREATE FUNCTION snowflake_internal.shadow_instructions(cols snowflake_internal.id_column[])
RETURNS SETOF snowflake_internal.instruction
LANGUAGE plpgsql STABLE AS $$
DECLARE
    t record;
BEGIN
    FOR t IN
        SELECT w.*, s.rel IS NOT NULL AS has_shadow,
            CASE WHEN s.widened = w.widened THEN is_copied(w.rel) END AS is_copied
        FROM widened_tables(cols) w LEFT JOIN shadows() s USING (rel)
        -- One that is often truncated has the least time to be truncated again.
        ORDER BY is_copied DESC NULLS LAST, w.rel
    LOOP
        RETURN QUERY
            SELECT * FROM online_step('shadow', format('begin a copy of table %s', t.rel),
                'A trigger keeps track of its changes from now on.',
                format('SELECT snowflake_internal.make_shadow(%L, %L);', t.rel, t.widened),
                ARRAY[t.rel],
                CASE WHEN t.has_shadow THEN 'ACCESS EXCLUSIVE' ELSE 'SHARE ROW EXCLUSIVE' END)
            WHERE t.is_copied IS NULL
            UNION ALL
            SELECT * FROM online_step('copy', format('copy table %s', t.rel),
                'Copy its rows in batches.',
                format('SELECT * FROM snowflake_internal.copy_rows(%L, $1);', t.rel))
            WHERE t.is_copied IS NOT TRUE
            UNION ALL
            SELECT s.* FROM pg_index i,
                online_step('index', format('copy index %s', i.indexrelid::regclass),
                    'Build it on the copy, unless that is done.',
                    format('SELECT snowflake_internal.index_shadow(%L, %L);',
                           t.rel, i.indexrelid::regclass)) s
            WHERE i.indrelid = t.rel
            UNION ALL
            SELECT * FROM online_step('index', format('index the copy of table %s', t.rel),
                'With this index, the trigger changes the copy itself.',
                format('SELECT snowflake_internal.index_shadow(%L);', t.rel))
            UNION ALL
            SELECT * FROM online_step('analyze', format('analyze the copy of table %s', t.rel),
                'The table will take over these statistics.',
                format('SELECT snowflake_internal.analyze_shadow(%L);', t.rel));
    END LOOP;
END
$$;

-- A large swap would hold its locks for too long, and seldom get them all.
CREATE FUNCTION snowflake_internal.swap_instructions(
    request snowflake_internal.request, cols snowflake_internal.id_column[], at_once integer)
RETURNS SETOF snowflake_internal.instruction
LANGUAGE plpgsql STABLE AS $$
DECLARE
    part id_column[];
    deps dependent[];
    relations regclass[];
    tables regclass[];
    object text;
    stall_ms bigint;
BEGIN
    FOR part IN
        WITH narrow AS MATERIALIZED (
            SELECT c, partition_root(c.rel) AS root
            FROM unnest(cols) c WHERE c.wide_type IS NOT NULL
        ), member AS (
            SELECT g.place, n.c FROM widening_groups(cols) g, unnest(g.tables) root
            JOIN narrow n USING (root)
        ), batch AS (
            SELECT m.place,
                div(sum(count(DISTINCT (m.c).rel)) OVER (ORDER BY m.place) - 1, at_once) AS number
            FROM member m GROUP BY m.place
        )
        SELECT array_agg(m.c) FROM member m JOIN batch b USING (place)
        GROUP BY b.number ORDER BY b.number
    LOOP
        deps := ARRAY(SELECT d FROM dependents(part) d);
        relations := locked_relations(part, deps);
        tables := ARRAY(SELECT t.rel FROM widened_tables(part) t);
        object := concat('table ', coalesce(tables[1], (part[1]).rel),
            ' and ' || nullif(greatest(cardinality(tables) - 1, 0), 0) || ' more');
        stall_ms := 6 * cardinality(tables) + 2 * cardinality(deps);

        RETURN QUERY
            SELECT * FROM finding_instructions(ARRAY[ROW('large_swap', 'warning', object,
                format('These must change together, which may stop their clients for about %s s.',
                       round(stall_ms / 1000.0, 1)),
                'Run this at a quiet time, or drop the views that join them until it is done.'
            )::finding])
            WHERE stall_ms > 500
            UNION ALL
            SELECT s.* FROM unnest(tables) rel,
                online_step('catch_up', format('catch up with table %s', rel),
                    'Apply the changes that were logged, and wait for older snapshots to end.',
                    format('SELECT * FROM snowflake_internal.replay_log(%L, $1);', rel)) s
            UNION ALL
            SELECT * FROM verify_instructions(deps, false) WHERE deps <> '{}'
            UNION ALL
            SELECT * FROM online_step('swap', 'swap ' || object,
                format('Widen the columns and put the copies in place, in about %s ms. Objects '
                       'that are made again: %s.', stall_ms, cardinality(deps)),
                (SELECT string_agg(s.sql, E'\n') FROM widening_steps(part) s),
                relations, 'ACCESS EXCLUSIVE',
                format('SELECT snowflake_internal.run_part(%L, %L);', part_request(request, ARRAY(
                    SELECT format('%s.%I', c.rel, c.name) FROM unnest(part) c WHERE NOT c.inherited
                ), '{}'), relations))
            UNION ALL
            SELECT s.* FROM (SELECT DISTINCT partition_root(c.rel) FROM unnest(part) c) t (rel),
                online_step('analyze', format('analyze table %s', t.rel),
                    'Add the statistics that a copy lacks, such as extended ones.',
                    format('ANALYZE %s;', t.rel),
                    command => format('SET LOCAL search_path TO DEFAULT; ANALYZE %s;', t.rel)) s;
    END LOOP;
END
$$;

CREATE FUNCTION snowflake_internal.verify_instructions(
    deps snowflake_internal.dependent[], is_again boolean)
RETURNS SETOF snowflake_internal.instruction
LANGUAGE sql STABLE AS $$
    SELECT s.*
    FROM unnest(deps) d JOIN pg_class t ON t.oid = d.host AND t.relkind = 'r', LATERAL (
        SELECT k.conname, false FROM pg_constraint k
        WHERE (k.tableoid, k.oid, k.contype) = (d.class, d.id, 'c') AND k.convalidated
        UNION ALL
        SELECT c.relname, true FROM pg_index i JOIN pg_class c ON c.oid = i.indexrelid
        WHERE (c.tableoid, c.oid) = (d.class, d.id) AND (i.indisunique OR i.indisexclusion)
            AND d.expressions <> ''
    ) rule (name, is_index), online_step('verify', 'verify ' || d.label,
        'Check that it holds for the wide columns, too.',
        format('SELECT snowflake_internal.verify_shadow(%L, %L, %L, %L);',
               d.host, rule.name, rule.is_index, is_again)) s;
$$;

CREATE FUNCTION snowflake_internal.issue_instructions(cols snowflake_internal.id_column[])
RETURNS SETOF snowflake_internal.instruction
LANGUAGE sql STABLE AS $$
    SELECT s.* FROM (
        SELECT min(c.new_default) FROM unnest(cols) c WHERE c.gets_default
    ) first (call), online_step('issue', 'issue a first ID',
        'The first one writes to the disk, which no client should wait for.',
        format('SELECT %s;', first.call)) s
    WHERE first.call IS NOT NULL AND (
        SELECT bool_and(has_function_privilege(p.oid, 'EXECUTE')) FROM pg_proc p
        WHERE p.proname IN ('snowflake_nextval', 'snowflake_id')
            AND p.pronamespace = extension_schema());
$$;

-- Keys that share a sequence go together. An adopted key may lack only its sequence.
CREATE FUNCTION snowflake_internal.default_instructions(
    request snowflake_internal.request, cols snowflake_internal.id_column[], at_once integer)
RETURNS SETOF snowflake_internal.instruction
LANGUAGE sql STABLE AS $$
    WITH key AS (
        SELECT c.*, (dense_rank() OVER (ORDER BY coalesce(q.old::text, c.label)) - 1) / at_once
            AS batch
        FROM unnest(cols) c LEFT JOIN key_sequences(request, cols) q USING (rel, num)
        WHERE c.is_root AND (c.gets_default OR q.users = '{}')
    ), part AS (
        SELECT array_agg(format('%s.%I', k.rel, k.name) ORDER BY k.label) AS keys,
            array_agg(DISTINCT partition_root(k.rel)) AS relations,
            string_agg(format('ALTER TABLE %s ALTER COLUMN %I SET DEFAULT %s;',
                              k.rel, k.name, k.new_default), E'\n' ORDER BY k.label) AS sql
        FROM key k GROUP BY k.batch ORDER BY k.batch
    )
    SELECT s.* FROM part p, online_step('set_default',
        concat('set the default of column ', p.keys[1],
               ' and ' || nullif(cardinality(p.keys) - 1, 0) || ' more'),
        'New rows get Snowflake IDs from now on.', p.sql, p.relations, 'ACCESS EXCLUSIVE',
        format('SELECT snowflake_internal.run_part(%L, %L);',
               part_request(request, '{}', p.keys), p.relations)) s;
$$;

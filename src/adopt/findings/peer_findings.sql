-- Stored IDs that have this server's worker id, and that it cannot have issued.
CREATE FUNCTION snowflake_internal.shared_worker_findings(keys snowflake_internal.id_column[])
RETURNS SETOF snowflake_internal.finding
LANGUAGE sql AS $$
    WITH found AS MATERIALIZED (
        SELECT k.label, t.answer::bigint AS id, id_time(t.answer::bigint, k.layout) AS ts
        FROM issued_so_far() own, unnest(keys) k, trial(CASE
            WHEN k.is_root AND k.type = 'int8'::regtype AND k.layout IS NOT NULL THEN format(
                'SELECT max(%1$I) FROM %2$s WHERE %1$I > %3$s '
                'AND CASE WHEN %1$I BETWEEN 0 AND %4$s '
                'THEN (%5$s.snowflake_decode(%1$I, %6$L)).worker_id = ANY (%7$L) END',
                k.name, k.rel, max_id(own.until, k.layout), highest_id(k.layout),
                extension_schema(), k.layout, own.worker_ids) END, role => owner_of(k.rel)) t
        WHERE t.answer IS NOT NULL
    )
    SELECT 'shared_worker_id', 'warning', f.label,
        format('It holds %s, which has this server''s worker id, but is later than the last ID '
               'that this server issued. Two servers with one worker id repeat each other''s IDs.',
               f.id),
        'Give each server a worker id of its own, and compare them with pg_snowflake check --peer. '
        'If the rows came from a server that has stopped, pass that ID to snowflake_advance.'
    FROM found f
    -- This server may have issued it while the table was read.
    WHERE f.ts > (SELECT own.until FROM issued_so_far() own WHERE f.id IS NOT NULL);
$$;

-- This server's worker ids, and a time that none of its IDs is after. There is no row if the caller
-- may not see them. After a restart the state file tells the time, and after a restore the floors.
CREATE FUNCTION snowflake_internal.issued_so_far()
RETURNS TABLE (worker_ids integer[], until timestamptz)
LANGUAGE plpgsql AS $body$
BEGIN
    IF has_table_privilege(format('%s.snowflake_status', extension_schema()), 'SELECT') THEN
        RETURN QUERY EXECUTE format($$
            SELECT s.worker_ids, greatest(
                coalesce(s.last_issued_at, s.persisted_until, pg_postmaster_start_time()),
                (SELECT max(ts)
                 FROM %s.snowflake_state f, to_timestamp(least(f.last_ts, 1e14) / 1000.0) ts
                 -- Our own floor is written ahead of the last ID, but not ahead of the file.
                 WHERE f.worker_id = -1 OR f.worker_id = ANY (s.worker_ids)
                     AND (ts <= s.persisted_until) IS NOT TRUE))
            FROM read_status() s
            WHERE s.state <> 'standby' AND (s.worker_source = 'setting' OR s.ids_issued > 0)
        $$, extension_schema());
    END IF;
END
$body$;

-- What pg_snowflake check --peer compares.
CREATE FUNCTION snowflake_internal.peer_facts() RETURNS jsonb
LANGUAGE sql SET search_path = snowflake_internal, pg_temp SET quote_all_identifiers = off AS $$
    SELECT jsonb_build_object('worker_ids', s.worker_ids || s.worker_id, 'source', s.worker_source,
        'layouts', jsonb_build_object('the database', s.layout) || (
            SELECT coalesce(jsonb_object_agg(format('column %s.%I', k.rel, a.attname), CASE
                WHEN k.is_adopted THEN default_layout(k.rel, k.num, false) ELSE 'no' END), '{}')
            FROM database_keys() k JOIN pg_attribute a ON (a.attrelid, a.attnum) = (k.rel, k.num)))
    FROM read_status() s;
$$;

-- Compares each server with each other. The array has their peer_facts, this server's first.
CREATE FUNCTION snowflake_internal.peer_findings(servers jsonb)
RETURNS SETOF snowflake_internal.finding
LANGUAGE sql STABLE SET search_path = snowflake_internal, pg_temp AS $$
    WITH server AS (
        SELECT place, CASE place WHEN 1 THEN 'this server' ELSE 'peer ' || place - 1 END AS name,
            array_remove(f.worker_ids, NULL) AS worker_ids, f.source, f.layouts
        FROM jsonb_array_elements(servers) WITH ORDINALITY s (facts, place),
            jsonb_to_record(facts) f (worker_ids integer[], source text, layouts jsonb)
    )
    SELECT DISTINCT 'shared_worker_id', 'blocker', format('worker id %s', id),
        format('Both %s and %s have it, so they repeat each other''s IDs.', a.name, b.name),
        'Give each server a worker id of its own.'
    FROM server a JOIN server b ON a.place < b.place, unnest(a.worker_ids) id
    WHERE id = ANY (b.worker_ids)
    UNION ALL
    SELECT 'no_worker_id', 'blocker', name, 'It has no worker id.', 'Set snowflake.worker_id there.'
    FROM server WHERE worker_ids = '{}' AND source = 'setting'
    UNION ALL
    SELECT 'peer_layout', CASE WHEN 'no' IN (x.value, y.value) THEN 'warning' ELSE 'blocker' END,
        x.key,
        format('It has %s on %s, but %s on %s.',
            coalesce('the layout ' || nullif(x.value, 'no'), 'a sequence'), a.name,
            coalesce('the layout ' || nullif(y.value, 'no'), 'a sequence'), b.name),
        'Adopt each key on every server, in one layout. IDs of two layouts can collide.'
    FROM server a JOIN server b ON a.place < b.place,
        jsonb_each_text(a.layouts) x JOIN jsonb_each_text(b.layouts) y USING (key)
    WHERE x.value <> y.value
    ORDER BY 2, 3, 4;
$$;

-- Whether IDs can be issued here, and in the wanted layout if there is one. No ID is issued. A
-- table's owner need not be allowed to read the status, but can read the settings.
CREATE FUNCTION snowflake_internal.generator_blockers(layout snowflake_layout)
RETURNS SETOF snowflake_internal.finding
LANGUAGE plpgsql AS $body$
DECLARE
    home CONSTANT regnamespace := extension_schema();
    status CONSTANT text := format('%s.snowflake_status', home);
    caller CONSTANT regrole := quote_ident(current_user);
    query text;
    worker_id text;
BEGIN
    IF has_table_privilege(status, 'SELECT') THEN
        query := format($$SELECT concat('its state is "', state, '". ', rtrim(detail, '.'))
                          FROM %s WHERE state NOT IN ('ready', 'waiting')$$, status);
        worker_id := format('(SELECT coalesce(worker_id, 0) FROM %s)', status);
    ELSE
        query := format($$SELECT NULL WHERE CASE current_setting('snowflake.worker_source')
            WHEN 'setting' THEN 0 > %s.snowflake_make(
                now(), current_setting('snowflake.worker_id')::integer, 0) END$$, home);
        worker_id := $$greatest(current_setting('snowflake.worker_id')::integer, 0)$$;
    END IF;

    RETURN QUERY
        SELECT 'cannot_issue', 'blocker', 'the generator',
            format('It cannot issue IDs here: %s.', problem),
            format('Check snowflake.worker_id. The database''s owner can see more: '
                   'SELECT * FROM %s;', status)
        FROM trial(query, role => caller) t, coalesce(t.answer, t.error_message) problem
        WHERE problem IS NOT NULL;

    query := format($$SELECT 'it can only be read' FROM %1$s.snowflake_capacity(%2$L)
        WHERE NOT issuable OR 0 > %1$s.snowflake_make(now(), %3$s, 0, %2$L)$$,
        home, layout, worker_id);
    RETURN QUERY
        SELECT 'unusable_layout', 'blocker', 'the layout',
            format('It cannot issue IDs here: %s.', problem),
            'Choose a layout that is in its life, and has room for this server''s worker id.'
        FROM trial(query, role => caller) t, coalesce(t.answer, t.error_message) problem
        WHERE layout IS NOT NULL AND problem IS NOT NULL;
END
$body$;

-- About what an ID would be now, in a layout or for NULL in the setting's. NULL if there is none.
CREATE FUNCTION snowflake_internal.sample_id(layout snowflake_layout) RETURNS bigint
LANGUAGE sql AS $$
    SELECT (trial(format('SELECT %s.snowflake_min_id(to_timestamp(%s)%s)',
        extension_schema(), extract(epoch FROM clock_timestamp()),
        ', ' || quote_literal(layout::text)))).answer::bigint;
$$;

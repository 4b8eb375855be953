-- The replication, imports and trigger modes that snowflake_state does not suit.
CREATE FUNCTION snowflake_internal.state_table_findings() RETURNS SETOF snowflake_internal.finding
LANGUAGE sql AS $body$
    WITH state AS (
        SELECT t.oid::regclass AS rel, t.relnamespace, n.nspname, t.relname
        FROM pg_class t JOIN pg_namespace n ON n.oid = t.relnamespace
        WHERE n.oid = extension_schema() AND t.relname = 'snowflake_state'
    )
    SELECT 'state_published', 'warning', format('publication %I', p.pubname),
        'It includes snowflake_state. A subscriber that lacks this table cannot refresh, and stops '
        'at the next snowflake_advance().',
        format('In each subscriber, create the extension, or: CREATE TABLE %1$s (worker_id int, '
               'last_ts bigint, lead_ms int, run_id bigint, layout_recorded bool, layout bytea); '
               'ALTER TABLE %1$s REPLICA IDENTITY FULL;', s.rel)
    FROM state s
    JOIN pg_publication_tables p ON (p.schemaname, p.tablename) = (s.nspname, s.relname)
    UNION ALL
    -- Before PostgreSQL 16 there is no such column, and only a superuser can subscribe.
    SELECT 'state_subscribed', 'blocker', format('subscription %I', name),
        'It cannot write snowflake_state, so it never finishes its first sync.',
        format('Make the database''s owner its owner, then: '
               'ALTER SUBSCRIPTION %I SET (run_as_owner = true);', name)
    FROM state s, trial(format($$
            SELECT array_agg(u.subname)
            FROM pg_subscription u
            JOIN pg_subscription_rel r ON r.srsubid = u.oid
            JOIN pg_roles owner ON owner.oid = u.subowner
            WHERE r.srrelid = %L::regclass AND NOT owner.rolsuper
                AND NOT (u.subrunasowner AND pg_has_role(owner.oid, 'pg_database_owner', 'USAGE'))
        $$, s.rel)) t, unnest(t.answer::name[]) name
    UNION ALL
    -- An import leaves no trace here but its connection, which stays open after a failure too.
    SELECT 'state_imported', 'warning', format('schema %I', s.nspname),
        'Another database is connected through postgres_fdw. Unless it has the extension too, '
        'IMPORT FOREIGN SCHEMA fails there on the type snowflake_layout.',
        format('Leave our relations out: IMPORT FOREIGN SCHEMA %I EXCEPT (snowflake_state, '
               'snowflake_status, snowflake_workers) FROM SERVER ... INTO ...;', s.nspname)
    FROM state s
    WHERE EXISTS (
        SELECT FROM pg_stat_activity a
        WHERE a.datname = current_database() AND a.application_name = 'postgres_fdw'
    ) AND EXISTS (
        SELECT FROM pg_class t
        WHERE t.relnamespace = s.relnamespace AND t.relkind IN ('r', 'p') AND t.oid <> s.rel)
    UNION ALL
    SELECT 'state_triggers', 'warning', format('table %s', s.rel),
        'Its triggers are not in their own modes, as after ENABLE TRIGGER ALL. That is safe, but '
        'each statement that takes an ID reads the table again.',
        format('As a superuser: ALTER TABLE %s ENABLE ALWAYS TRIGGER snowflake_state_changed, '
               'ENABLE REPLICA TRIGGER snowflake_state_streamed;', s.rel)
    FROM state s
    WHERE EXISTS (
        SELECT FROM pg_trigger t
        WHERE t.tgrelid = s.rel AND t.tgenabled::text <> CASE t.tgname
            WHEN 'snowflake_state_changed' THEN 'A' WHEN 'snowflake_state_streamed' THEN 'R' END);
$body$;

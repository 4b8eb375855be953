-- Roles that the caller cannot act as.
CREATE FUNCTION snowflake_internal.role_blockers(
    cols snowflake_internal.id_column[], deps snowflake_internal.dependent[])
RETURNS SETOF snowflake_internal.finding
LANGUAGE sql STABLE AS $$
    WITH server (set_role) AS (
        -- From PostgreSQL 16, a member of a role is not always allowed to become it.
        SELECT CASE WHEN current_setting('server_version_num')::integer >= 160000
            THEN 'SET' ELSE 'MEMBER' END
    ), owned (label, owner) AS (
        SELECT o.type || ' ' || o.identity, c.relowner
        FROM changed_relations(cols, deps) r
        JOIN pg_class c ON c.oid = r, pg_identify_object(c.tableoid, c.oid, 0) o
        UNION
        SELECT d.label, d.owner FROM unnest(deps) d
    )
    SELECT 'not_owner', 'blocker', o.label, format('It belongs to %s.', o.owner::regrole),
        'Call as a member of that role, or as a superuser.'
    FROM owned o WHERE NOT pg_has_role(o.owner, 'USAGE')
    UNION ALL
    SELECT 'cannot_set_role', 'blocker', d.label,
        format('To give it back to its owner, you must be able to SET ROLE %s.', d.owner::regrole),
        'Call as that role, or as a superuser.'
    FROM server, unnest(deps) d
    WHERE d.schema IS NOT NULL AND pg_has_role(d.owner, 'USAGE')
        AND NOT pg_has_role(d.owner, set_role)
    UNION ALL
    SELECT DISTINCT 'other_grantor', 'blocker', d.label,
        format('Privileges on it were granted by %s, and only that role can grant them again.',
               p.grantor::regrole),
        CASE WHEN p.turn IS NULL THEN 'Give that role its grant option back.'
            ELSE 'Connect as a member of that role, or as a superuser.' END
    FROM server, unnest(deps) d, granted_privileges(d) p
    WHERE p.grantor <> d.owner
        AND (p.turn IS NULL OR NOT pg_has_role(session_user, p.grantor, set_role));
$$;

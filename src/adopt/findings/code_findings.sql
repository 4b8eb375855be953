-- requires: adopt/trace/trace_keys.sql

-- Calls, results, variables and casts that new IDs would break.
CREATE FUNCTION snowflake_internal.code_findings(
    cols snowflake_internal.id_column[], hazards snowflake_internal.hazard[])
RETURNS SETOF snowflake_internal.finding
LANGUAGE sql STABLE SET enable_nestloop = off AS $$
    WITH traced (object, kind, key, what, certain) AS (
        SELECT h.object, CASE h.kind WHEN 'mismatch' THEN 'overflow' ELSE h.kind END,
            format('%s.%I', h.key_rel, h.key_name), h.what, h.certain
        FROM unnest(hazards) h WHERE h.key_rel IS NOT NULL AND h.rel IS NULL
    ), wording (kind, detail, hint) AS (
        VALUES ('call', 'With bigint in %s, it would call what does not exist: %s.',
                'Make a version that takes bigint first, or change the call.'),
            ('result', 'With bigint in %s, its query would not match its result type in %s.',
                'Make both bigint, in the same transaction as the adoption.'),
            ('overflow', 'New IDs from %s would not fit %s.', 'Change each to bigint.'),
            ('cut', 'It cuts %s short, so different IDs can give one value: %s characters.',
                'Allow for 19 digits.')
    )
    SELECT 'code_' || f.kind,
        CASE WHEN f.kind IN ('call', 'result') AND bool_or(f.certain)
            THEN 'blocker' ELSE 'warning' END,
        f.object,
        format(w.detail, short_list(array_agg(DISTINCT f.key), 3),
               short_list(array_agg(DISTINCT f.what), 20)),
        w.hint
    FROM (
        TABLE traced
        UNION ALL
        SELECT n.object, 'overflow', n.key, n.what, false FROM narrow_arguments(cols) n
        WHERE NOT EXISTS (SELECT FROM traced t WHERE (t.object, t.what) = (n.object, n.what))
    ) f JOIN wording w ON w.kind = f.kind
    GROUP BY f.object, f.kind, w.detail, w.hint;
$$;

-- Small arguments with a name such as p_order_id, which says what they are for, whatever the body
-- does with them.
CREATE FUNCTION snowflake_internal.narrow_arguments(cols snowflake_internal.id_column[])
RETURNS TABLE (object text, key text, what text)
LANGUAGE sql STABLE AS $$
    WITH reference (name, key) AS (
        SELECT lower(c.name), min(format('%s.%I', c.rel, c.name)) FROM unnest(cols) c
        WHERE c.name ~* '.id$' GROUP BY 1
    )
    SELECT o.type || ' ' || o.identity, r.key,
        format('the argument %s (%s)', arg.name, arg.type::regtype)
    FROM pg_proc p
    CROSS JOIN unnest(coalesce(p.proallargtypes, p.proargtypes::oid[]), p.proargnames)
        arg (type, name)
    CROSS JOIN string_to_array(lower(arg.name), '_') words
    CROSS JOIN generate_subscripts(words, 1) start
    JOIN reference r ON r.name = array_to_string(words[start:], '_')
    CROSS JOIN pg_identify_object(p.tableoid, p.oid, 0) o
    WHERE arg.type::regtype = ANY ('{int2,int4,int2[],int4[]}'::regtype[])
        AND is_users_own(p.tableoid, p.oid)
        -- If there are overloads, one may take bigint.
        AND NOT EXISTS (
            SELECT FROM pg_proc other WHERE other.proname = p.proname AND other.oid <> p.oid);
$$;

-- A list for a message. A long one is cut, since its first entries show what is wrong.
CREATE FUNCTION snowflake_internal.short_list(items text[], most integer) RETURNS text
LANGUAGE sql IMMUTABLE STRICT AS $$
    SELECT array_to_string(items[:most], ', ')
        || CASE WHEN cardinality(items) > most
            THEN format(' and %s more', cardinality(items) - most) ELSE '' END;
$$;

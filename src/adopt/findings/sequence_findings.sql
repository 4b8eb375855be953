-- Sequences that cannot be parked, and uses of them that parking would break.
CREATE FUNCTION snowflake_internal.sequence_findings(seqs snowflake_internal.key_sequence[])
RETURNS SETOF snowflake_internal.finding
LANGUAGE sql STABLE AS $$
    SELECT 'identity_sequence_in_use', 'blocker', format('sequence %s', s.old),
        format('It goes with the identity, but is used by %s.', array_to_string(s.users, ', ')),
        'Drop that use, and make it again after the adoption.'
    FROM unnest(seqs) s WHERE s.users <> '{}' AND s.identity <> ''
    UNION ALL
    SELECT 'sequence_in_use', 'warning', format('sequence %s', s.old),
        format('It stays as it is, because it also serves %s. So currval and lastval will not give '
               'the new key, and nextval will give no ID.', array_to_string(s.users, ', ')),
        'Adopt all the keys that it numbers together, or give the others a sequence of their own.'
    FROM unnest(seqs) s WHERE s.users <> '{}' AND s.identity = ''
    UNION ALL
    SELECT 'draws_from_sequence', 'blocker', m.label,
        format('It calls nextval and names %s, which will give IDs only where the library is '
               'preloaded.', m.seq::regclass),
        'Add snowflake to session_preload_libraries, reload, and connect again.'
    FROM sequence_mentions(ARRAY(SELECT s.old FROM unnest(seqs) s
        WHERE s.users = '{}' AND s.old IS NOT NULL AND NOT is_preloaded())) m
    UNION ALL
    SELECT 'default_asks_sequence', 'warning',
        format('column %s.%I', a.attrelid::regclass, a.attname),
        format('Its default asks %s, which will answer in an INSERT, but not in COPY.', s.old),
        'Give COPY the values of this column.'
    FROM unnest(seqs) s
    CROSS JOIN dependencies_on('pg_class'::regclass, s.old) d
    JOIN pg_attrdef e ON (e.tableoid, e.oid) = (d.class, d.id)
    JOIN pg_attribute a ON (a.attrelid, a.attnum) = (e.adrelid, e.adnum)
    WHERE s.users = '{}' AND drawn_sequence(e.adbin, e.adrelid) IS NULL;
$$;

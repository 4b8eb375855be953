-- Sequences that something else uses besides their key.
CREATE FUNCTION snowflake_internal.sequence_findings(seqs snowflake_internal.own_sequence[])
RETURNS SETOF snowflake_internal.finding
LANGUAGE sql STABLE AS $$
    SELECT 'identity_sequence_in_use', 'blocker', format('sequence %s', s.seq),
        format('It goes with the identity, but is used by %s.', array_to_string(s.users, ', ')),
        'Use INSERT ... RETURNING there, snowflake_nextval() or another sequence.'
    FROM unnest(seqs) s WHERE s.users <> '{}' AND s.is_identity
    UNION ALL
    SELECT 'sequence_in_use', 'warning', format('sequence %s', s.seq),
        format('It stays, and no longer numbers the key. It is used by %s.',
               array_to_string(s.users, ', ')),
        'Change any use that expects the key, such as a call of currval.'
    FROM unnest(seqs) s WHERE s.users <> '{}' AND NOT s.is_identity;
$$;

-- The parts of a script that park the keys' sequences, with the result of parking_steps. So the
-- extension can answer for them, and revert them, if it is installed later.

-- Notes in the variable "counts" how each sequence counts, and how far it has got.
CREATE FUNCTION snowflake_internal.noting_counts(seqs snowflake_internal.key_sequence[])
RETURNS text
LANGUAGE sql STABLE AS $body$
    SELECT $$-- Note where the sequences stand, for snowflake_revert.
FOR item IN SELECT * FROM $$ || values_sql(ARRAY(
        SELECT DISTINCT format('%L, %L::jsonb', s.old, parked_state(s, seqs) - 'next')
        FROM unnest(seqs) s)) || $$ v (seq, state) LOOP
    EXECUTE format('SELECT $1 || jsonb_build_object($2, $3 || jsonb_build_object(''next'', '
        'last_value + is_called::integer * ($3 -> ''increment'')::numeric)) FROM %s', item.seq)
    INTO counts USING counts, item.seq, item.state;
END LOOP;$$;
$body$;

-- A connection remembers its last number of a sequence for as long as that exists. If it stayed,
-- currval would give that old number for the key of every new row.
CREATE FUNCTION snowflake_internal.renewing_sequences(seqs snowflake_internal.key_sequence[])
RETURNS text
LANGUAGE sql STABLE AS $$
    SELECT E'-- Make the sequences anew, so that no connection keeps an old currval.\n'
        || string_agg(executing(concat(
            CASE WHEN s.new IS NULL THEN format('DROP SEQUENCE %s; ', s.old) END,
            format('CREATE SEQUENCE %s;', target))), E'\n' ORDER BY target)
    FROM unnest(seqs) s, coalesce(s.new, s.old::text) target;
$$;

CREATE FUNCTION snowflake_internal.parking_sequences(seqs snowflake_internal.key_sequence[])
RETURNS text
LANGUAGE sql STABLE AS $body$
    SELECT E'-- Stop the sequences from counting.\n' || string_agg(format($$%s
EXECUTE format('COMMENT ON SEQUENCE %%s IS %%L', %L,
    concat_ws(E'\n', 'snowflake: ' || (counts ->> %L), %L));$$,
            executing(parking_sql(s, parked_state(s, seqs))), target, s.old, parked_remark(s)),
        E'\n\n' ORDER BY target)
    FROM unnest(seqs) s, coalesce(s.new, s.old::text) target;
$body$;

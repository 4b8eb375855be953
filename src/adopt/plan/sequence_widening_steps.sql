-- Lets the sequences in the columns' defaults count past 32 bits. That of an identity follows its
-- column by itself.
CREATE FUNCTION snowflake_internal.sequence_widening_steps(cols snowflake_internal.id_column[])
RETURNS SETOF snowflake_internal.step
LANGUAGE sql STABLE AS $$
    SELECT DISTINCT 'widen'::step_action, format('sequence %s', s.seqrelid::regclass),
        'Raise its limit. It counts on from where it is.',
        format('ALTER SEQUENCE %s AS bigint;', s.seqrelid::regclass), NULL::bigint
    FROM unnest(cols) c
    JOIN pg_attrdef a ON (a.adrelid, a.adnum) = (c.rel, c.num)
    CROSS JOIN drawn_sequence(a.adbin, a.adrelid) drawn
    JOIN pg_sequence s ON s.seqrelid = drawn
    WHERE s.seqtypid <> 'int8'::regtype
    ORDER BY 2;
$$;

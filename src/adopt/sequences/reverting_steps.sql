-- The steps that give keys their sequences back. Nothing is rewritten, and the columns stay bigint.
-- A comment can be edited, so each value from one is cast before it goes into a statement.
CREATE FUNCTION snowflake_internal.reverting_steps(
    keys snowflake_internal.reverted_key[], is_above boolean)
RETURNS SETOF snowflake_internal.step
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN QUERY
        SELECT DISTINCT 'lock'::step_action, format('table %s', k.rel),
            'Lock it against reads and writes.',
            format('LOCK TABLE %s IN ACCESS EXCLUSIVE MODE;', k.rel), NULL::bigint
        FROM unnest(keys) k ORDER BY 2;
    RETURN QUERY
        SELECT 'default'::step_action, format('column %s.%I', k.rel, k.name),
            format('Number it by %s.', k.target), numbering_sql(k), NULL::bigint
        FROM unnest(keys) k ORDER BY 2;
    RETURN QUERY
        SELECT 'remake'::step_action, format('sequence %s', k.target),
            CASE WHEN is_above THEN 'Count on above every ID.'
                ELSE 'Count on from where it stopped.' END,
            counting_sql(k, ARRAY(SELECT s FROM unnest(keys) s WHERE s.target = k.target),
                is_above),
            NULL::bigint
        FROM unnest(keys) k WHERE k.target = coalesce(k.seq::text, k.target) ORDER BY 2;
END
$$;

-- Makes the key a serial or identity column again.
CREATE FUNCTION snowflake_internal.numbering_sql(k snowflake_internal.reverted_key) RETURNS text
LANGUAGE sql STABLE AS $$
    SELECT CASE WHEN k.state ? 'identity' THEN concat_ws(E'\n',
        format('%s DROP DEFAULT;', alter_column),
        format('DROP SEQUENCE %s;', k.seq),
        format('%s ADD GENERATED %s AS IDENTITY (SEQUENCE NAME %s);', alter_column,
            CASE k.state ->> 'identity' WHEN 'a' THEN 'ALWAYS' ELSE 'BY DEFAULT' END, k.seq),
        sequence_grants_sql(k.seq))
    ELSE concat_ws(E'\n',
        CASE WHEN k.seq IS NULL THEN concat_ws(E'\n',
            new_sequence_sql(ROW(k.rel, k.num, k.name, '', NULL, k.target, false, NULL)),
            format('ALTER SEQUENCE %s OWNED BY %s.%I;', k.target, k.rel, k.name))
        WHEN k.seq::text <> k.target THEN format('DROP SEQUENCE %s;', k.seq)
        WHEN k.state ? 'unowned' THEN format('ALTER SEQUENCE %s OWNED BY NONE;', k.seq) END,
        format('%s SET DEFAULT nextval(%L);', alter_column, k.target))
    END
    FROM format('ALTER TABLE %s ALTER COLUMN %I', k.rel, k.name) alter_column;
$$;

-- Sets the sequence going. Its next number is found under the lock, above every key that counts.
CREATE FUNCTION snowflake_internal.counting_sql(
    k snowflake_internal.reverted_key, sharers snowflake_internal.reverted_key[], is_above boolean)
RETURNS text
LANGUAGE sql STABLE AS $$
    WITH old AS (
        -- One that was parked with no record still shows the increment of a pooled optimizer.
        SELECT coalesce(o.increment, nullif(s.seqincrement, 9223372036854775807), 1) AS increment,
            o.next, o.start, o.cache, o.min, o.max, o.cycle
        FROM jsonb_to_record(k.state) o (
            increment bigint, next numeric, start bigint, cache bigint, min bigint, max bigint,
            cycle boolean)
        LEFT JOIN pg_sequence s ON s.seqrelid = k.seq
    ), new AS (
        SELECT CASE WHEN is_above THEN abs(increment) ELSE increment END AS increment,
            CASE WHEN NOT is_above THEN max END AS max, cycle AND NOT is_above AS cycle,
            -- By its start, snowflake_check tells it from one that counts on from an ID by mistake.
            CASE WHEN is_above THEN min_id(now(), k.layout) ELSE coalesce(start, 1) END AS start,
            coalesce(cache, 1) AS cache, coalesce(min, 1) AS min,
            coalesce(next, pg_sequence_last_value(k.seq) + increment, 1) AS next
        FROM old
    )
    SELECT concat_ws(E'\n',
        format('ALTER SEQUENCE %s AS bigint INCREMENT %s MINVALUE %s %s START %s RESTART '
            'CACHE %s %s;',
            k.target, increment, min, coalesce('MAXVALUE ' || max, 'NO MAXVALUE'), start, cache,
            CASE WHEN cycle THEN 'CYCLE' ELSE 'NO CYCLE' END),
        format('SELECT pg_catalog.setval(%L, greatest(%s), false);', k.target,
            concat_ws(', ', next, (
            SELECT string_agg(concat_ws(', ',
                format('snowflake_internal.run_as(%L::regrole, %L)::bigint + %s',
                    owner_of(s.rel)::regrole, format('SELECT max(%I) FROM %s%s', s.name, s.rel,
                        CASE WHEN NOT is_above
                            THEN format(' WHERE %I <= %s', s.name, last_non_id(s.layout)) END),
                    increment),
                CASE WHEN is_above THEN format(
                    'snowflake_internal.max_id(clock_timestamp(), %L) + %s', s.layout, increment)
                END), ', ')
            FROM unnest(sharers) s WHERE increment > 0 AND cycle IS NOT TRUE))),
        format('COMMENT ON SEQUENCE %s IS %L;', k.target, k.comment))
    FROM new;
$$;

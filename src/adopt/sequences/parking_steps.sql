-- The steps that park the keys' sequences, as parked.hpp describes.
--
-- The first line of a parked sequence's comment is "snowflake: " and a JSON object, which has what
-- snowflake_revert needs. The user's own comment follows it.
CREATE FUNCTION snowflake_internal.parking_steps(seqs snowflake_internal.key_sequence[])
RETURNS SETOF snowflake_internal.step
LANGUAGE sql STABLE AS $$
    SELECT 'remake'::step_action, format('sequence %s', target),
        'Keep it for currval and lastval, and stop it from counting.',
        concat_ws(E'\n',
            CASE WHEN s.new IS NOT NULL THEN new_sequence_sql(s) END,
            parking_sql(s, state),
            format('COMMENT ON SEQUENCE %s IS %L;', target,
                concat_ws(E'\n', 'snowflake: ' || state::text, parked_remark(s)))),
        NULL::bigint
    FROM unnest(seqs) s, coalesce(s.new, s.old::text) target, parked_state(s, seqs) state
    WHERE s.users = '{}'
    ORDER BY 2;
$$;

CREATE FUNCTION snowflake_internal.parking_sql(s snowflake_internal.key_sequence, state jsonb)
RETURNS text
LANGUAGE sql STABLE AS $$
    SELECT concat_ws(E'\n',
        format('ALTER SEQUENCE %s AS bigint INCREMENT %s MINVALUE 1 MAXVALUE %s START 1 '
               'RESTART CACHE 1 NO CYCLE OWNED BY %s.%I;',
            target, coalesce(pool, highest), CASE WHEN pool IS NULL THEN highest ELSE 2 END,
            s.rel, s.name),
        format('SELECT pg_catalog.setval(%L, 1);', target),
        'DISCARD SEQUENCES;') -- or this connection's currval would be 1
    FROM coalesce(s.new, s.old::text) target, CAST(9223372036854775807 AS bigint) highest,
        nullif(greatest((state ->> 'increment')::bigint, 1), 1) pool;
$$;

CREATE FUNCTION snowflake_internal.parked_state(
    s snowflake_internal.key_sequence, seqs snowflake_internal.key_sequence[])
RETURNS jsonb
LANGUAGE sql STABLE AS $$
    SELECT sequence_state(s.old, s.is_shared, (
        SELECT o.identity FROM unnest(seqs) o WHERE o.old = s.old AND o.identity <> ''));
$$;

CREATE FUNCTION snowflake_internal.parked_remark(s snowflake_internal.key_sequence) RETURNS text
LANGUAGE sql STABLE AS $$
    SELECT CASE WHEN s.new IS NULL OR s.identity <> '' THEN obj_description(s.old, 'pg_class')
        WHEN s.is_shared THEN sharers_remark() END;
$$;

CREATE FUNCTION snowflake_internal.sharers_remark() RETURNS text
LANGUAGE sql IMMUTABLE AS $$
    SELECT 'It only links its key to the sequence that the key shared.';
$$;

-- Where a sequence stands, and how it counts. Empty for none.
CREATE FUNCTION snowflake_internal.sequence_state(seq regclass, is_shared boolean, identity "char")
RETURNS jsonb
LANGUAGE plpgsql STABLE AS $$
DECLARE
    last numeric;
    is_called boolean;
BEGIN
    IF seq IS NULL OR NOT has_sequence_privilege(seq, 'SELECT') THEN
        RETURN '{}';
    END IF;
    EXECUTE format('SELECT last_value, is_called FROM %s', seq) INTO last, is_called;
    RETURN (
        SELECT jsonb_strip_nulls(jsonb_build_object(
            'next', last + CASE WHEN is_called THEN seqincrement ELSE 0 END,
            'increment', seqincrement, 'start', seqstart, 'cache', seqcache, 'min', seqmin,
            -- The limit of a narrow type does not outlast the widening.
            'max', CASE WHEN seqmax NOT IN (32767, 2147483647, 9223372036854775807) THEN seqmax END,
            'cycle', nullif(seqcycle, false), 'identity', identity,
            'shared', nullif(is_shared, false), 'name', CASE WHEN is_shared THEN seq END,
            'unowned', nullif(NOT EXISTS (
                SELECT FROM dependencies_of('pg_class'::regclass, seq) WHERE type IN ('a', 'i')),
                false)))
        FROM pg_sequence WHERE seqrelid = seq);
END
$$;

-- An identity's sequence goes with the identity, and is made again. A sequence that is new to its
-- key is granted to the roles that may insert.
CREATE FUNCTION snowflake_internal.new_sequence_sql(s snowflake_internal.key_sequence) RETURNS text
LANGUAGE sql STABLE AS $$
    SELECT concat_ws(E'\n',
        format('CREATE SEQUENCE %s;', s.new),
        format('ALTER SEQUENCE %s OWNER TO %s;', s.new, t.relowner::regrole),
        CASE WHEN s.identity <> '' THEN sequence_grants_sql(s.old) ELSE (
            SELECT string_agg(format('GRANT USAGE ON SEQUENCE %s TO %s;', s.new,
                coalesce(nullif(grantee, 0)::regrole::text, 'PUBLIC')), E'\n' ORDER BY grantee)
            FROM aclexplode(t.relacl) WHERE privilege_type = 'INSERT' AND grantee <> t.relowner)
        END)
    FROM pg_class t WHERE t.oid = s.rel;
$$;

CREATE FUNCTION snowflake_internal.sequence_grants_sql(seq regclass) RETURNS text
LANGUAGE sql STABLE AS $$
    SELECT grants_sql(ROW(tableoid, oid, 0, 0, 'sequence', seq::text, NULL, NULL, relowner,
        relnamespace, NULL, NULL, NULL))
    FROM pg_class WHERE oid = seq;
$$;

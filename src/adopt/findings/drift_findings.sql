-- What has put keys back on sequences since they were adopted, as a framework's migration may.
CREATE FUNCTION snowflake_internal.drift_findings() RETURNS SETOF snowflake_internal.finding
LANGUAGE sql AS $$
    WITH key AS (
        SELECT format('column %s.%I', k.rel, a.attname) AS label, k.rel, k.is_adopted, s.*,
            bool_or(k.is_adopted) OVER () AS among_adopted, is_parked(s.seqrelid) AS is_parked
        FROM database_keys() k
        JOIN pg_attribute a ON (a.attrelid, a.attnum) = (k.rel, k.num)
        LEFT JOIN pg_attrdef d ON (d.adrelid, d.adnum) = (k.rel, k.num)
        LEFT JOIN pg_sequence s
            ON s.seqrelid = coalesce(drawn_sequence(d.adbin, k.rel), owned_sequence(k.rel, k.num))
    ), judged AS (
        SELECT k.*, CASE
            WHEN k.is_adopted THEN CASE WHEN NOT k.is_parked
                AND obj_description(k.seqrelid, 'pg_class') LIKE 'snowflake: {%' THEN 'unparked' END
            WHEN k.is_parked THEN 'draws_from_parked'
            -- A sequence that is meant to count among IDs starts there, as after snowflake_revert.
            WHEN k.seqstart <= last_non_id(database_layout()) AND last_non_id(database_layout()) <
                (trial(format('SELECT last_value FROM %s', k.seqrelid::regclass))).answer::bigint
                THEN 'counts_on_from_id'
            WHEN k.among_adopted THEN 'serial_key' END AS code
        FROM key k
    )
    SELECT j.code,
        CASE WHEN j.code = 'draws_from_parked' AND NOT is_preloaded()
            THEN 'blocker' ELSE 'warning' END,
        j.label,
        format(CASE j.code
            WHEN 'unparked' THEN 'Its sequence, %s, has been set counting again. So currval misses '
                'the key, and nextval gives no ID.'
            WHEN 'draws_from_parked' THEN 'Its default calls nextval on %s, which is parked. That '
                'fails wherever the library is not preloaded.'
            WHEN 'counts_on_from_id' THEN 'It is numbered by %s, which counts on from an ID. Its '
                'new keys have false times, and can collide with other servers'' IDs.'
            ELSE 'It is numbered by %s, while other keys are adopted. Another server can give out '
                'the same numbers.' END, j.seqrelid::regclass),
        format(CASE j.code
            WHEN 'unparked' THEN 'Park it again: ALTER SEQUENCE %3$s AS bigint NO MAXVALUE '
                'NO CYCLE INCREMENT 9223372036854775807;'
            ELSE 'Adopt it: SELECT * FROM %s.snowflake_adopt_all(tables => ARRAY[%L]);' END,
            extension_schema(), j.rel, j.seqrelid::regclass)
    FROM judged j WHERE j.code IS NOT NULL;
$$;

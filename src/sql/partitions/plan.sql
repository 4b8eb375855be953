-- The partitions to make and to remove.
-- `cutoff` is the time up to which partitions have expired.
CREATE FUNCTION snowflake_internal.partitions_plan(
    tbl regclass, unit text, since timestamptz, ahead integer, cutoff timestamptz, detach boolean,
    layout snowflake_layout)
RETURNS SETOF snowflake_partition_change
LANGUAGE sql VOLATILE AS $$
    WITH existing AS MATERIALIZED (
        SELECT * FROM partitions_existing(tbl)
    ), wanted AS MATERIALIZED (
        SELECT period.*, first_id::numeric AS from_id,
               CASE last_id WHEN 9223372036854775807 THEN 'Infinity' ELSE last_id + 1::numeric END
                   AS to_id
        FROM partitions_periods(unit, since, ahead) AS period,
             greatest(range_first(starts_at, ends_at, layout), last_non_id(layout) + 1) AS first_id,
             range_last(starts_at, ends_at, layout) AS last_id
        WHERE first_id <= last_id AND last_id > range_last('-infinity', cutoff, layout)
    ), missing AS MATERIALIZED (
        SELECT wanted.*, format('%s.%I', relnamespace::regnamespace,
                                partitions_name(relname, suffix)) AS partition
        FROM wanted, pg_class
        WHERE oid = tbl AND (from_id, to_id) NOT IN (
            -- A layout's first partition may reach down to the numbers that are no IDs.
            SELECT greatest(from_id, last_non_id(layout) + 1), to_id FROM existing)
    ), overlap AS MATERIALIZED (
        SELECT partitions_refuse('42P17',
            format('partition %s would overlap partition %s', missing.partition,
                   existing.partition),
            format('It needs the IDs from %s to %s, for the %s from %s. The other has those from '
                   '%s to %s.', missing.from_id, missing.to_id, unit, starts_at, existing.from_id,
                   existing.to_id),
            'Use the step and time zone of the existing partitions, or pass the time at which they '
            'end as "since".')
        FROM missing JOIN existing
            ON missing.from_id < existing.to_id AND existing.from_id < missing.to_id
    ), expired AS MATERIALIZED (
        SELECT * FROM existing
        WHERE made_for IS NOT NULL AND to_id - 1 > last_non_id(layout)
          AND to_id - 1 <= range_last('-infinity', cutoff, layout)
    )
    SELECT CASE WHEN detach THEN 'detach' ELSE 'drop' END, partition,
           CASE WHEN from_id > last_non_id(layout) THEN id_time(from_id::bigint, layout) END,
           CASE WHEN to_id <= highest_id(layout) THEN id_time(to_id::bigint, layout) END,
           nullif(from_id, '-Infinity')::bigint, to_id::bigint,
           partitions_remove_sql(tbl, partition, detach)
    FROM expired WHERE NOT partitions_holds_old_keys(tbl, partition, from_id, layout)
    UNION ALL
    SELECT 'create', partition, starts_at, ends_at, from_id::bigint,
           nullif(to_id, 'Infinity')::bigint,
           partitions_create_sql(tbl, (SELECT partitions_model(tbl)), partition, from_id, to_id,
                                 layout)
    FROM missing WHERE NOT EXISTS (SELECT FROM overlap);
$$;

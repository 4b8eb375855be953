-- A row of a plan. Elsewhere in this folder a bound is a numeric, so that MINVALUE and MAXVALUE can
-- be the infinities.

-- begin released 0.2.0
CREATE TYPE snowflake_partition_change AS (
    action text, partition text, starts_at timestamptz, ends_at timestamptz,
    from_id bigint, to_id bigint, sql text);
-- end released
COMMENT ON TYPE snowflake_partition_change IS 'a row of snowflake_maintain_partitions';

-- The peers that PostgreSQL does not have built in.

CREATE SEQUENCE plain_sequence;

-- A Snowflake ID as it is usually made without an extension: the clock, worker 1, and the low bits
-- of a sequence. It repeats IDs after the clock steps back.
CREATE SEQUENCE plpgsql_sequence;

CREATE FUNCTION plpgsql_snowflake() RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
    -- date_part gives a float, which is faster than extract's numeric.
    unix_ms bigint := floor(date_part('epoch', clock_timestamp()) * 1000);
BEGIN
    RETURN ((unix_ms - 1577836800000) << 22) | (1 << 12) | (nextval('plpgsql_sequence') & 4095);
END
$$;

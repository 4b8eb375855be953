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

-- The same, written as it is usually pasted, after Instagram's: a statement for each part.
CREATE FUNCTION usual_recipe(OUT id bigint) LANGUAGE plpgsql AS $$
DECLARE
    epoch_ms bigint := 1577836800000;
    worker integer := 1;
    counter bigint;
    unix_ms bigint;
BEGIN
    SELECT nextval('plpgsql_sequence') % 4096 INTO counter;
    SELECT floor(extract(epoch FROM clock_timestamp()) * 1000) INTO unix_ms;
    id := (unix_ms - epoch_ms) << 22;
    id := id | (worker << 12);
    id := id | counter;
END
$$;

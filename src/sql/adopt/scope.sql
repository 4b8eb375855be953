-- From a call's arguments to the columns that it covers.
--
-- requires: adopt/arguments.sql adopt/columns.sql adopt/suspects.sql

-- The columns that "skip" covers.
CREATE FUNCTION snowflake_internal.adopt_skipped(skip text[], path name[])
RETURNS TABLE (rel regclass, num smallint, label text)
LANGUAGE sql STABLE STRICT AS $$
    SELECT p.rel, a.attnum, format('column %s.%I', p.rel, a.attname)
    FROM adopt_places(skip, 'skip', path) p
    JOIN pg_attribute a ON a.attrelid = p.rel AND a.attnum = coalesce(p.num, a.attnum);
$$;

-- The keys of some schemas and tables, or of all schemas for NULL.
CREATE FUNCTION snowflake_internal.adopt_found_keys(schemas name[], tables regclass[])
RETURNS SETOF snowflake_internal.adopt_place
LANGUAGE sql AS $$
    WITH key AS MATERIALIZED (
        SELECT * FROM adopt_keys() k
        WHERE schemas IS NULL OR k.schema = ANY (schemas) OR k.rel = ANY (tables)
    )
    SELECT k.rel, k.num FROM key k
    UNION ALL
    SELECT t.rel, adopt_primary_key(t.rel)
    FROM (SELECT unnest(tables) EXCEPT SELECT k.rel FROM key k) t (rel);
$$;

-- The columns that a call covers, given the schemas on the caller's search path.
CREATE FUNCTION snowflake_internal.adopt_scope(
    schemas name[], tables text[], also text[], skip text[], widen_suspects boolean,
    layout snowflake_layout, id_function name, path name[])
RETURNS snowflake_internal.adopt_column[]
LANGUAGE sql STABLE
SET search_path = snowflake_internal, pg_temp
SET quote_all_identifiers = off
SET jit = off
AS $$
    SELECT adopt_check_arguments(schemas, widen_suspects, id_function);

    WITH RECURSIVE named AS MATERIALIZED (
        SELECT * FROM adopt_places(tables, 'tables', schemas || path)
    ), skipped AS MATERIALIZED (
        SELECT s.rel, s.num FROM adopt_skipped(skip, schemas || path) s
    ), chosen (keys) AS MATERIALIZED (
        SELECT ARRAY(SELECT ROW(k.rel, k.num)::adopt_place FROM (
            SELECT n.rel, n.num FROM named n WHERE n.num IS NOT NULL
            UNION
            SELECT f.rel, f.num
            FROM adopt_found_keys(
                CASE WHEN tables IS NULL THEN schemas ELSE coalesce(schemas, '{}') END,
                ARRAY(SELECT n.rel FROM named n WHERE n.num IS NULL)) f
            WHERE tables IS NULL OR schemas IS NOT NULL
                OR EXISTS (SELECT FROM named n WHERE n.num IS NULL)
            EXCEPT
            TABLE skipped) k)
    ), round (number, cols) AS (
        SELECT 0, adopt_columns(keys,
            ARRAY(SELECT p FROM adopt_places(also, 'also', schemas || path) p),
            layout, id_function)
        FROM chosen
        UNION ALL
        -- A suspect that is widened may put further columns under suspicion.
        SELECT r.number + 1, adopt_columns(keys,
            more.suspects || ARRAY(
                SELECT ROW(c.rel, c.num)::adopt_place FROM unnest(r.cols) c),
            layout, id_function)
        FROM chosen, round r, LATERAL (
            SELECT array_agg(ROW(s.rel, s.num)::adopt_place) FROM (
                SELECT s.rel, s.num FROM adopt_suspects(r.cols) s
                EXCEPT SELECT c.rel, c.num FROM unnest(r.cols) c
                EXCEPT TABLE skipped) s
        ) more (suspects)
        WHERE widen_suspects AND more.suspects IS NOT NULL
    )
    SELECT r.cols FROM round r ORDER BY r.number DESC LIMIT 1;
$$;

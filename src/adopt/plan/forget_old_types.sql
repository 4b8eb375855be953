-- Has every connection forget the types of the columns that this transaction widens. As it plans
-- again, an INSERT also learns that its key has got a sequence.
CREATE FUNCTION snowflake_internal.forget_old_types(cols snowflake_internal.id_column[])
RETURNS void
LANGUAGE sql AS $$
    SELECT recompile(p.oid)
    FROM pg_proc p JOIN pg_language l ON l.oid = p.prolang
    WHERE l.lanname = 'plpgsql' AND p.prosrc ~* '%\W*type\M' AND EXISTS (
        SELECT FROM unnest(cols) c
        WHERE c.wide_type IS NOT NULL
            AND strpos(lower(p.prosrc), lower(replace(c.name, '"', '""') COLLATE "C")) > 0)
    ORDER BY p.oid;
    SELECT discard_plans();
$$;

CREATE FUNCTION snowflake_internal.discard_plans() RETURNS void
    AS 'MODULE_PATHNAME', 'snowflake_discard_plans' LANGUAGE c;

CREATE FUNCTION snowflake_internal.recompile(routine oid) RETURNS void
    AS 'MODULE_PATHNAME', 'snowflake_recompile' LANGUAGE c STRICT;

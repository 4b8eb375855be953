-- Shadows, which shadow.hpp explains. Only a table's owner may call these functions on it. They
-- raise 55000 if the table has changed since its shadow was made.

CREATE FUNCTION snowflake_internal.make_shadow(rel regclass, widened smallint[]) RETURNS void
    AS 'MODULE_PATHNAME', 'snowflake_make_shadow' LANGUAGE c STRICT;

CREATE FUNCTION snowflake_internal.drop_shadow(rel regclass) RETURNS void
    AS 'MODULE_PATHNAME', 'snowflake_drop_shadow' LANGUAGE c STRICT;

-- NULL if the table has no shadow, or has changed.
CREATE FUNCTION snowflake_internal.is_copied(rel regclass) RETURNS boolean
    AS 'MODULE_PATHNAME', 'snowflake_is_copied' LANGUAGE c STRICT STABLE;

-- Each of these two works for about budget_ms, and is called until "done" is 1.
CREATE FUNCTION snowflake_internal.copy_rows(
    rel regclass, budget_ms integer, OUT rows bigint, OUT done float8)
    AS 'MODULE_PATHNAME', 'snowflake_copy_rows' LANGUAGE c STRICT;

CREATE FUNCTION snowflake_internal.replay_log(
    rel regclass, budget_ms integer, OUT rows bigint, OUT done float8)
    AS 'MODULE_PATHNAME', 'snowflake_replay_log' LANGUAGE c STRICT;

CREATE FUNCTION snowflake_internal.index_shadow(rel regclass, model regclass DEFAULT 0) RETURNS void
    AS 'MODULE_PATHNAME', 'snowflake_index_shadow' LANGUAGE c STRICT
    SET search_path = pg_catalog, pg_temp;

CREATE FUNCTION snowflake_internal.analyze_shadow(rel regclass) RETURNS void
    AS 'MODULE_PATHNAME', 'snowflake_analyze_shadow' LANGUAGE c STRICT;

CREATE FUNCTION snowflake_internal.verify_shadow(
    rel regclass, name name, is_index boolean, is_again boolean)
RETURNS void
    AS 'MODULE_PATHNAME', 'snowflake_verify_shadow' LANGUAGE c STRICT
    SET search_path = pg_catalog, pg_temp;

-- Keeps vacuum away from a table, its shadow and their TOAST tables.
CREATE FUNCTION snowflake_internal.hold_shadow(rel regclass) RETURNS void
    AS 'MODULE_PATHNAME', 'snowflake_hold_shadow' LANGUAGE c STRICT;

-- The statement must give the tables the columns of their shadows. It finds them empty. The foreign
-- keys that it makes again for the referrers are not checked.
CREATE FUNCTION snowflake_internal.swap_storage(
    tables regclass[], referrers regclass[], statement text)
RETURNS void
    AS 'MODULE_PATHNAME', 'snowflake_swap_storage' LANGUAGE c STRICT
    SET search_path = pg_catalog, pg_temp;

CREATE FUNCTION snowflake_internal.mirror_change() RETURNS trigger
    AS 'MODULE_PATHNAME', 'snowflake_mirror_change' LANGUAGE c;
REVOKE ALL ON FUNCTION snowflake_internal.mirror_change FROM PUBLIC;

CREATE FUNCTION snowflake_internal.row_hash(VARIADIC "any") RETURNS bigint
    AS 'MODULE_PATHNAME', 'snowflake_row_hash' LANGUAGE c IMMUTABLE PARALLEL SAFE;
-- The trigger calls it as whoever writes to the table, whatever the default privileges are.
GRANT EXECUTE ON FUNCTION snowflake_internal.row_hash TO PUBLIC;

-- The tables that have a shadow, and the columns that it widens.
CREATE FUNCTION snowflake_internal.shadows() RETURNS TABLE (rel regclass, widened smallint[])
LANGUAGE sql STABLE AS $$
    SELECT s.relrewrite::regclass, ARRAY(
        SELECT a.attnum FROM pg_attribute a
        JOIN pg_attribute own ON (own.attrelid, own.attnum) = (s.relrewrite, a.attnum)
        WHERE a.attrelid = s.oid AND a.atttypid <> own.atttypid ORDER BY 1)
    FROM pg_class s JOIN pg_namespace n ON n.oid = s.relnamespace
    WHERE n.nspname = 'pg_snowflake' AND s.relname = 'shadow_' || s.relrewrite;
$$;

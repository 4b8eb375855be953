-- What a column's default does. It is read from its stored tree, and never evaluated, since the
-- caller may have more rights than whoever wrote it.
CREATE FUNCTION snowflake_internal.read_default(
    expression pg_node_tree,
    OUT id_function text,      -- snowflake_nextval or snowflake_id, if it is a call of that
    OUT is_cast boolean,       -- the call's result is cast explicitly
    OUT layout_sql text,       -- the call's argument, if it has one
    OUT layout text,           -- the argument's value, if that is a constant
    OUT is_nextval boolean,    -- it is a call of nextval, and nothing more
    OUT uses_sequence boolean  -- it has nextval, currval or lastval anywhere
) AS 'MODULE_PATHNAME', 'snowflake_read_default' LANGUAGE c STABLE STRICT;

-- The layout in which a column's default issues IDs, or NULL if that cannot be told.
CREATE FUNCTION snowflake_internal.default_layout(tbl regclass, col smallint, must_be_named boolean)
RETURNS text AS 'MODULE_PATHNAME', 'snowflake_default_layout' LANGUAGE c STABLE STRICT;

-- The layout in which a default issues IDs if it names none.
CREATE FUNCTION snowflake_internal.database_layout() RETURNS snowflake_layout
    AS 'MODULE_PATHNAME', 'snowflake_database_layout' LANGUAGE c STABLE;

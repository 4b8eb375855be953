-- What lets applications go on naming an adopted key's sequence. See hooks.cpp.

CREATE FUNCTION snowflake_internal.note_key(sequence internal, id bigint) RETURNS bigint
    AS 'MODULE_PATHNAME', 'snowflake_note_key' LANGUAGE c STRICT;
CREATE FUNCTION snowflake_internal.key_nextval(regclass) RETURNS bigint
    AS 'MODULE_PATHNAME', 'snowflake_key_nextval' LANGUAGE c STRICT;
CREATE FUNCTION snowflake_internal.key_currval(regclass) RETURNS bigint
    AS 'MODULE_PATHNAME', 'snowflake_key_currval' LANGUAGE c STRICT;
CREATE FUNCTION snowflake_internal.key_setval(regclass, bigint) RETURNS bigint
    AS 'MODULE_PATHNAME', 'snowflake_key_setval' LANGUAGE c STRICT;
CREATE FUNCTION snowflake_internal.key_setval(regclass, bigint, boolean) RETURNS bigint
    AS 'MODULE_PATHNAME', 'snowflake_key_setval' LANGUAGE c STRICT;
CREATE FUNCTION snowflake_internal.key_lastval() RETURNS bigint
    AS 'MODULE_PATHNAME', 'snowflake_key_lastval' LANGUAGE c;

-- last_keys.cpp explains it. Its numbers are far from any that another sequence gives. The server
-- counts through the cache one by one, under a lock, at each connection's first number.
CREATE SEQUENCE snowflake_internal.last_key_marker
    MINVALUE -9000000000000000000 MAXVALUE -1000000000000000000 CACHE 4096 CYCLE;

CREATE FUNCTION snowflake_internal.is_parked(sequence oid) RETURNS boolean
    AS 'MODULE_PATHNAME', 'snowflake_is_parked' LANGUAGE c STABLE STRICT;
CREATE FUNCTION snowflake_internal.is_preloaded() RETURNS boolean
    AS 'MODULE_PATHNAME', 'snowflake_is_preloaded' LANGUAGE c STABLE;
CREATE FUNCTION snowflake_internal.drawn_sequence(expression pg_node_tree, tbl oid) RETURNS oid
    AS 'MODULE_PATHNAME', 'snowflake_drawn_sequence' LANGUAGE c STABLE STRICT;
CREATE FUNCTION snowflake_internal.object_name(tbl name, col name, label text) RETURNS text
    AS 'MODULE_PATHNAME', 'snowflake_object_name' LANGUAGE c IMMUTABLE STRICT;

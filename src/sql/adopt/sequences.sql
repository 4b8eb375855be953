-- The sequence that numbered the key, and what else uses it.
--
-- requires: adopt/dependents.sql adopt/routines.sql

CREATE FUNCTION _snowflake_adopt_sequences(cols _snowflake_adopt_column[])
RETURNS TABLE (seq regclass, col _snowflake_adopt_column, is_identity boolean, users text[])
LANGUAGE sql STABLE
BEGIN ATOMIC
    SELECT s.oid::regclass, c, own.deptype = 'i', ARRAY(
        SELECT o.type || ' ' || o.identity
        FROM _snowflake_adopt_dependencies() e, pg_identify_object(e.class, e.id, e.sub) o
        WHERE (e.ref_class, e.ref_id) = (s.tableoid, s.oid) AND NOT EXISTS (
            SELECT FROM pg_attrdef d, unnest(cols) k
            WHERE (d.tableoid, d.oid, d.adrelid, d.adnum) = (e.class, e.id, k.rel, k.num)
                AND k.is_key)
        UNION
        -- The server records no dependency on a name in a string, as in nextval('name'::text).
        SELECT r.label FROM _snowflake_adopt_routines() r WHERE r.source ~* pattern
        UNION
        SELECT o.type || ' ' || o.identity
        FROM pg_attrdef d, pg_identify_object(d.tableoid, d.oid, 0) o
        WHERE (d.adrelid, d.adnum) <> (c.rel, c.num) AND CASE
            WHEN d.adbin::text LIKE format('%%:funcid %s %%', 'regclass(text)'::regprocedure::oid)
            THEN pg_get_expr(d.adbin, d.adrelid) ~* pattern END
        ORDER BY 1)
    FROM unnest(cols) c
    JOIN pg_depend own
        ON (own.refclassid, own.refobjid, own.refobjsubid) = ('pg_class'::regclass, c.rel, c.num)
    JOIN pg_class s ON (s.tableoid, s.oid, s.relkind) = (own.classid, own.objid, 'S')
    CROSS JOIN _snowflake_adopt_pattern(s.relname::text) pattern
    WHERE c.gets_default;
END;
COMMENT ON FUNCTION _snowflake_adopt_sequences IS
    'internal: the sequences that the key owns, and what else uses them';

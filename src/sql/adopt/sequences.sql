-- The sequences that numbered the keys, and what else uses them.
--
-- requires: adopt/dependents.sql adopt/routines.sql

CREATE FUNCTION _snowflake_adopt_sequences(cols _snowflake_adopt_column[])
RETURNS TABLE (seq regclass, col _snowflake_adopt_column, is_identity boolean, users text[])
LANGUAGE sql
BEGIN ATOMIC
    WITH own AS MATERIALIZED (
        SELECT s.oid AS seq, s.relname, c AS col, d.deptype = 'i' AS is_identity
        FROM unnest(cols) c, LATERAL (
            SELECT * FROM pg_depend d
            WHERE (d.refclassid, d.refobjid, d.refobjsubid) = ('pg_class'::regclass, c.rel, c.num)
            OFFSET 0
        ) d
        JOIN pg_class s ON (s.tableoid, s.oid, s.relkind) = (d.classid, d.objid, 'S')
        WHERE c.gets_default
    ), replaced (id) AS MATERIALIZED (
        SELECT d.oid FROM unnest(cols) c JOIN pg_attrdef d ON (d.adrelid, d.adnum) = (c.rel, c.num)
        WHERE c.gets_default
    ), code (label, source) AS (
        -- The server records no dependency on a name in a string, as in nextval('name'::text).
        SELECT r.label, r.source FROM _snowflake_adopt_routines() r
        UNION ALL
        SELECT o.type || ' ' || o.identity, pg_get_expr(d.adbin, d.adrelid)
        FROM pg_attrdef d, pg_identify_object(d.tableoid, d.oid, 0) o
        WHERE d.oid NOT IN (TABLE replaced)
            AND d.adbin::text LIKE format('%%:funcid %s %%', 'regclass(text)'::regprocedure::oid)
    ), use (seq, label) AS (
        SELECT s.seq, o.type || ' ' || o.identity
        FROM own s, _snowflake_adopt_users('pg_class'::regclass, s.seq) u,
            pg_identify_object(u.class, u.id, u.sub) o
        WHERE u.class <> 'pg_attrdef'::regclass OR u.id NOT IN (TABLE replaced)
        UNION
        -- Matching a word first spares us a search of every source for every sequence.
        SELECT s.seq, c.label
        FROM code c
        CROSS JOIN LATERAL (
            SELECT DISTINCT regexp_split_to_table(' ' || lower(c.source COLLATE "C"), $$[^a-z0-9_]+$$)
        ) words (word)
        JOIN own s ON word = coalesce(substring(lower(s.relname) FROM '[a-z0-9_]+'), '')
        WHERE EXISTS (TABLE own) AND c.source ~* _snowflake_adopt_pattern(s.relname::text)
    )
    SELECT s.seq::regclass, s.col, s.is_identity, coalesce(u.labels, '{}')
    FROM own s FULL JOIN (
        SELECT u.seq, array_agg(u.label ORDER BY u.label) FROM use u GROUP BY u.seq
    ) u (seq, labels) ON u.seq = s.seq;
END;
COMMENT ON FUNCTION _snowflake_adopt_sequences IS
    'internal: the sequences that the keys own, and what else uses them';

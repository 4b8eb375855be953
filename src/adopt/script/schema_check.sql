-- The part of a script that refuses a database whose schema is not the copy's. Otherwise it would
-- bring back an old view, lose a new trigger on one, or leave a new reference narrow.
CREATE FUNCTION snowflake_internal.schema_check(
    cols snowflake_internal.id_column[], seqs snowflake_internal.key_sequence[])
RETURNS text
LANGUAGE sql AS $body$
    SELECT $$-- Are these columns, and all that depends on them, as they were in the copy?
SELECT string_agg(DISTINCT label, E'\n') INTO problem
FROM ($$ || query || $$) here (label, digest)
FULL JOIN $$ || values_sql(ARRAY(SELECT format('%L, %L', label, digest) FROM digests(query)))
    || $$ copy (label, digest) USING (label)
WHERE here.digest IS DISTINCT FROM copy.digest;
IF problem IS NOT NULL THEN
    RAISE object_not_in_prerequisite_state USING
        MESSAGE = 'the schema differs from the copy on which this script was made',
        DETAIL = E'These are new, gone or changed:\n' || problem,
        HINT = 'Make it again from a new copy, on the same major version of PostgreSQL.';
END IF;$$
    FROM digests_query(ARRAY(
        SELECT format('%L, %L', c.rel, c.name) FROM unnest(cols) c
        UNION SELECT format('%L, NULL', s.old) FROM unnest(seqs) s)) query;
$body$;

CREATE FUNCTION snowflake_internal.digests(query text) RETURNS TABLE (label text, digest text)
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN QUERY EXECUTE query;
END
$$;

-- A query for each object that depends on these columns and sequences, with a digest of it. A
-- definition that has been dumped and restored can print with other casts, parentheses and aliases,
-- so the digest leaves those out, as it does the schema of our functions. It has no owner either.
CREATE FUNCTION snowflake_internal.digests_query(roots text[]) RETURNS text
LANGUAGE sql IMMUTABLE AS $body$
    SELECT $$
    WITH RECURSIVE part (class, id, sub) AS (
        SELECT 'pg_class'::regclass::oid, to_regclass(tbl)::oid, coalesce(attnum, 0)::integer
        FROM $$ || values_sql(roots) || $$ root (tbl, col)
        LEFT JOIN pg_attribute ON (attrelid, attname) = (to_regclass(tbl), col)
        UNION
        SELECT next.* FROM part, LATERAL (
            SELECT classid, objid, objsubid FROM pg_depend
            WHERE (refclassid, refobjid) = (class, id) AND sub IN (0, refobjsubid)
            UNION ALL
            SELECT 'pg_class'::regclass, ev_class, 0 FROM pg_rewrite
            WHERE (tableoid, oid, rulename) = (class, id, '_RETURN')
            UNION ALL
            SELECT 'pg_class'::regclass, conindid, 0 FROM pg_constraint
            WHERE (tableoid, oid) = (class, id) AND contype IN ('p', 'u', 'x')
            UNION ALL
            SELECT class, child.attrelid, child.attnum FROM pg_inherits
            JOIN pg_attribute own ON (own.attrelid, own.attnum) = (inhparent, sub)
            JOIN pg_attribute child ON (child.attrelid, child.attname) = (inhrelid, own.attname)
            WHERE (class, id) = ('pg_class'::regclass, inhparent)
        ) next
    )
    SELECT o.type || ' ' || o.identity, left(md5(concat(regexp_replace(d.definition,
            '::("[^"]*"|[a-z0-9_. ])+(\[])?| AS ("[^"]*"|[a-z0-9_]+)|[\s()]|'
            '("[^"]*"|\w+)\.(?=snowflake_)', '', 'g'), d.properties,
        ARRAY(SELECT (a.attname, description) FROM pg_description
              LEFT JOIN pg_attribute a ON (attrelid, attnum) = (id, objsubid)
              WHERE (classoid, objoid, sub) = (class, id, 0) ORDER BY objsubid))), 8)
    FROM part, pg_identify_object(class, id, sub) o, LATERAL (
        SELECT NULL, concat(relforcerowsecurity AND sub > 0, reloptions, ARRAY(
            SELECT (attname, format_type(atttypid, atttypmod), attidentity) FROM pg_attribute
            WHERE attrelid = id AND attnum > 0 AND sub IN (0, attnum) ORDER BY attnum),
            pg_get_expr(relpartbound, id), (SELECT to_jsonb(s) - '{seqrelid,seqtypid}'::text[]
                                            FROM pg_sequence s WHERE seqrelid = id))
        FROM pg_class WHERE (tableoid, oid) = (class, id) AND relkind NOT IN ('t', 'i', 'I')
        UNION ALL
        SELECT pg_get_indexdef(id), concat(indisclustered, indisreplident) FROM pg_index
        WHERE (class, id) = ('pg_class'::regclass, indexrelid) AND o.schema <> 'pg_toast'
        UNION ALL
        SELECT pg_get_ruledef(id), ev_enabled::text FROM pg_rewrite
        WHERE (tableoid, oid) = (class, id)
        UNION ALL
        SELECT pg_get_constraintdef(id), NULL FROM pg_constraint
        WHERE (tableoid, oid) = (class, id) AND (conparentid, coninhcount) = (0, 0)
            AND contype NOT IN ('n', 't')
        UNION ALL
        SELECT pg_get_triggerdef(id), tgenabled::text FROM pg_trigger
        WHERE (tableoid, oid) = (class, id) AND NOT tgisinternal
        UNION ALL
        SELECT concat(pg_get_expr(polqual, polrelid), ';', pg_get_expr(polwithcheck, polrelid)),
            concat(polcmd, polpermissive, polroles::regrole[])
        FROM pg_policy WHERE (tableoid, oid) = (class, id)
        UNION ALL
        SELECT pg_get_expr(adbin, adrelid), NULL FROM pg_attrdef WHERE (tableoid, oid) = (class, id)
        UNION ALL
        SELECT CASE o.type WHEN 'statistics object' THEN pg_get_statisticsobjdef(id)
            WHEN 'publication relation' THEN NULL ELSE pg_get_functiondef(id) END, NULL
        WHERE o.type IN ('statistics object', 'publication relation', 'function', 'procedure')
    ) d (definition, properties)
$$;
$body$;

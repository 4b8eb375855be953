-- Indexes that could not be rebuilt.
CREATE FUNCTION snowflake_internal.index_blockers(
    cols snowflake_internal.id_column[], deps snowflake_internal.dependent[])
RETURNS SETOF snowflake_internal.finding
LANGUAGE sql STABLE AS $$
    SELECT 'invalid_index', 'blocker', format('index %s', i.indexrelid::regclass),
        'It is invalid, and would be built again, which may fail as it did before.',
        format('Build it first, or drop it: DROP INDEX %s;', i.indexrelid::regclass)
    FROM pg_index i JOIN pg_class t ON t.oid = i.indrelid
    WHERE NOT i.indisvalid AND t.relkind <> 'p' AND t.oid IN (
        SELECT c.rel FROM unnest(cols) c WHERE c.wide_type IS NOT NULL
        UNION
        SELECT d.host FROM unnest(deps) d WHERE d.kind = 'materialized view')
    UNION ALL
    SELECT DISTINCT 'operator_class', 'blocker', format('index %s', i.indexrelid::regclass),
        format('Its operator class %I does not take %s.', class.opcname, c.wide_type),
        'Drop it, and create it anew afterwards.'
    FROM unnest(cols) c
    JOIN pg_index i ON i.indrelid = c.rel
    JOIN unnest(i.indkey::smallint[], i.indclass::oid[]) part (num, class) ON part.num = c.num
    JOIN pg_opclass class ON class.oid = part.class
        AND (class.opcintype = c.type OR c.by_value AND c.wide_type = 'int8'::regtype)
    -- Only a default class gives way to the new type's.
    WHERE c.wide_type IS NOT NULL AND NOT (class.opcdefault AND EXISTS (
        SELECT FROM pg_opclass wide
        WHERE (wide.opcmethod, wide.opcintype) = (class.opcmethod, c.wide_type)
            AND wide.opcdefault))
    UNION ALL
    SELECT DISTINCT 'index_collation', 'blocker', format('index %s', i.indexrelid::regclass),
        format('It gives %I a collation, which %s cannot have.', c.name, c.wide_type),
        'Drop it, and create it anew afterwards.'
    FROM unnest(cols) c
    JOIN pg_attribute a ON (a.attrelid, a.attnum) = (c.rel, c.num)
    JOIN pg_index i ON i.indrelid = c.rel
    JOIN unnest(i.indkey::smallint[], i.indcollation::oid[]) part (num, order_by)
        ON part.num = c.num
    WHERE c.by_value AND part.order_by <> a.attcollation;
$$;

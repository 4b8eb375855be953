-- The statements that make a partition.

-- The partition whose properties new ones take: the newest, or one of its own partitions.
CREATE FUNCTION snowflake_internal.partitions_model(tbl regclass) RETURNS regclass
LANGUAGE sql STABLE AS $$
    SELECT relid
    FROM (SELECT partition::regclass FROM partitions_existing(tbl)
          ORDER BY from_id DESC LIMIT 1) AS newest, pg_partition_tree(partition)
    JOIN pg_class c ON c.oid = relid
    WHERE relkind = 'r' ORDER BY relid DESC LIMIT 1;
$$;

-- A list for WITH, or NULL if it would be empty.
CREATE FUNCTION snowflake_internal.partitions_options(options text[], prefix text) RETURNS text
LANGUAGE sql STABLE AS $$
    SELECT string_agg(format('%s%I = %L', prefix, option_name, option_value), ', ')
    FROM pg_options_to_table(options);
$$;

-- What LIKE does not copy of the columns.
CREATE FUNCTION snowflake_internal.partitions_column_clauses(tbl regclass, model regclass)
RETURNS SETOF text
LANGUAGE sql STABLE AS $$
    SELECT format('ALTER COLUMN %I SET %s', t.attname, setting)
    FROM pg_attribute t
    LEFT JOIN pg_attribute m ON m.attrelid = model AND m.attname = t.attname,
         unnest(ARRAY[
             'STATISTICS ' || coalesce(nullif(m.attstattarget, -1), nullif(t.attstattarget, -1)),
             -- The server may keep other options there for its own use.
             (SELECT format('(n_distinct = %L)', option_value)
              FROM pg_options_to_table(m.attoptions) WHERE option_name = 'n_distinct'),
             'STORAGE ' || CASE nullif(m.attstorage, t.attstorage) WHEN 'p' THEN 'PLAIN'
                 WHEN 'e' THEN 'EXTERNAL' WHEN 'm' THEN 'MAIN' END,
             'COMPRESSION ' || CASE WHEN t.attcompression NOT IN ('p', 'l') THEN
                 CASE m.attcompression WHEN 'p' THEN 'pglz' WHEN 'l' THEN 'lz4' END END]) AS setting
    WHERE t.attrelid = tbl AND t.attnum > 0 AND NOT t.attisdropped AND setting IS NOT NULL
    ORDER BY t.attnum;
$$;

-- A partition's index has no name until the partition is attached, so this is called after that.
CREATE FUNCTION snowflake_internal.partitions_index_sql(
    partition regclass, clause text, parent_index regclass)
RETURNS text
LANGUAGE sql STABLE SET search_path = snowflake_internal, pg_temp AS $$
    SELECT format('ALTER TABLE %s %s %I', partition, clause, relname)
    FROM pg_index JOIN pg_inherits ON inhrelid = indexrelid JOIN pg_class c ON c.oid = indexrelid
    WHERE indrelid = partition AND inhparent = parent_index;
$$;

-- To create a table and attach it lets reads and writes go on, which PARTITION OF would not.
-- Where both the table and the model have a property, the table's counts.
CREATE FUNCTION snowflake_internal.partitions_create_sql(
    tbl regclass, model regclass, partition text, from_id numeric, to_id numeric,
    layout snowflake_layout)
RETURNS text
LANGUAGE sql STABLE AS $$
    WITH marked AS (
        SELECT DISTINCT ON (clause) clause, parent_index
        FROM pg_index, pg_partition_ancestors(indexrelid) AS parent_index,
             unnest(ARRAY[CASE WHEN indisreplident THEN 'REPLICA IDENTITY USING INDEX' END,
                          CASE WHEN indisclustered THEN 'CLUSTER ON' END]) AS clause
        WHERE indrelid IN (tbl, model) AND clause IS NOT NULL
          AND parent_index IN (SELECT indexrelid FROM pg_index WHERE indrelid = tbl)
        ORDER BY clause, indrelid = tbl DESC
    )
    SELECT concat_ws(E'\n',
        format('CREATE TABLE %s (LIKE %s INCLUDING DEFAULTS INCLUDING CONSTRAINTS'
               ' INCLUDING GENERATED INCLUDING STORAGE INCLUDING COMPRESSION)%s%s%s;',
               partition, tbl,
               (SELECT format(' USING %I', amname) FROM pg_am
                WHERE oid = coalesce(nullif(t.relam, 0), m.relam)),
               ' WITH (' || nullif(concat_ws(', ', partitions_options(m.reloptions, ''),
                   (SELECT partitions_options(reloptions, 'toast.') FROM pg_class
                    WHERE oid = m.reltoastrelid)), '') || ')',
               (SELECT format(' TABLESPACE %I', spcname) FROM pg_tablespace
                WHERE oid = coalesce(nullif(t.reltablespace, 0), m.reltablespace))),
        format('COMMENT ON TABLE %s IS %L;', partition,
               'Made by snowflake_maintain_partitions for layout ' || layout::text),
        format('ALTER TABLE %s %s;', partition, concat_ws(', ',
            'OWNER TO ' || t.relowner::regrole,
            CASE WHEN m.relrowsecurity THEN 'ENABLE ROW LEVEL SECURITY' END,
            -- The whole row stands in for an index that only the model has.
            CASE WHEN identity = 'n' THEN 'REPLICA IDENTITY NOTHING'
                 WHEN identity <> 'd' THEN 'REPLICA IDENTITY FULL' END,
            (SELECT string_agg(clause, ', ')
             FROM partitions_column_clauses(tbl, model) AS clause))),
        format('ALTER TABLE %s ATTACH PARTITION %s FOR VALUES FROM (%s) TO (%s);', tbl, partition,
               from_id, CASE to_id WHEN 'Infinity' THEN 'MAXVALUE' ELSE to_id::text END),
        (SELECT string_agg(format('DO %L;', format(
                    'BEGIN EXECUTE snowflake_internal.partitions_index_sql(%L, %L, %L); END',
                    partition, clause, parent_index)), E'\n')
         FROM marked WHERE clause = 'CLUSTER ON' OR identity = 'i'))
    FROM pg_class t LEFT JOIN pg_class m ON m.oid = model,
         coalesce(nullif(t.relreplident, 'd'), m.relreplident) AS identity
    WHERE t.oid = tbl;
$$;

-- The findings of a script. The copy's generator and lock table do not matter to it. But the
-- edition cannot answer for a parked sequence, so whatever asks one is in its way. So is a sequence
-- that would go on giving small numbers.
CREATE FUNCTION snowflake_internal.script_findings(
    request snowflake_internal.request, plan snowflake_internal.plan,
    seqs snowflake_internal.key_sequence[])
RETURNS snowflake_internal.finding[]
LANGUAGE sql STABLE AS $$
    WITH own (findings) AS (
        SELECT ARRAY(
            SELECT edition_blockers(plan.cols, seqs)
            UNION ALL
            SELECT ROW('draws_from_sequence', 'blocker', f.object, f.detail, f.hint)::finding
            FROM unnest(plan.findings) f WHERE f.code = 'sequence_in_use')
    )
    SELECT ARRAY(
        SELECT f FROM unnest(plan.findings) f
        WHERE f.code NOT IN ('cannot_issue', 'unusable_layout', 'lock_table', 'draws_from_sequence',
                             'default_asks_sequence', 'sequence_in_use')
            AND (f.code <> 'idle_accept'
                OR f.object NOT IN (SELECT o.object FROM unnest(own.findings) o))
        UNION ALL SELECT relaxed_findings(request, own.findings)
        UNION ALL SELECT half_done_blockers(plan))
    FROM own;
$$;

CREATE FUNCTION snowflake_internal.edition_blockers(
    cols snowflake_internal.id_column[], seqs snowflake_internal.key_sequence[])
RETURNS SETOF snowflake_internal.finding
LANGUAGE sql STABLE AS $$
    WITH asker (label, seq) AS (
        SELECT m.label, m.seq::regclass
        FROM sequence_mentions(ARRAY(SELECT old FROM unnest(seqs)), '{nextval,currval}') m
        UNION
        SELECT m.label, s.old
        FROM sequence_mentions(ARRAY(SELECT rel FROM unnest(seqs)), '{nextval,currval}') m
        JOIN sequence_mentions(ARRAY(SELECT rel FROM unnest(seqs)), '{pg_get_serial_sequence}') g
            USING (label, seq)
        JOIN unnest(seqs) s ON s.rel = m.seq
    )
    SELECT 'draws_from_sequence', 'blocker', a.label,
        format('It seems to call currval or nextval on %s, which fail without the extension.',
               a.seq),
        'Use INSERT ... RETURNING, lastval() or snowflake_nextval() instead.'
    FROM asker a
    UNION
    SELECT 'needs_sequence', 'blocker', format('%s %s', o.type, o.identity),
        format('It depends on %s, which cannot answer for its key without the extension.', s.old),
        'Use lastval() or snowflake_nextval() instead.'
    FROM unnest(seqs) s, direct_dependents('pg_class'::regclass, s.old) d,
        pg_identify_object(d.class, d.id, d.sub) o
    WHERE (d.class, d.id) NOT IN (
        SELECT a.tableoid, a.oid
        FROM unnest(cols) c JOIN pg_attrdef a ON (a.adrelid, a.adnum) = (c.rel, c.num)
        WHERE c.gets_default)
    UNION
    SELECT 'names_layout', 'blocker', c.label,
        'Its default names a layout, and the plain SQL edition takes none.',
        'Take the layout out of the default.'
    FROM unnest(cols) c WHERE c.is_root AND c.keeps_layout;
$$;

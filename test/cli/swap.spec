# The races around the copy and the swap, for PostgreSQL's isolation tester.

setup {
    CREATE TABLE t (id int, note text);
    INSERT INTO t VALUES (1, 'old'), (2, 'same'), (2, 'same');
}
teardown { DROP TABLE t; }

session run
setup { SET search_path = snowflake_internal, public; }
step begin_copy { DO $$BEGIN PERFORM make_shadow('t', ARRAY[1::int2]); END$$; }
step copy { SELECT rows FROM copy_rows('t', 1000); }
step index { DO $$BEGIN PERFORM index_shadow('t'); END$$; }
step replay { SELECT rows FROM replay_log('t', 1000); }
step swap { DO $$BEGIN PERFORM swap_storage(ARRAY['t'::regclass], ARRAY[]::regclass[],
    'ALTER TABLE public.t ALTER id TYPE bigint'); END$$; }
step result { SELECT pg_typeof(id), * FROM t ORDER BY id, note; }

session a
step a_begin { BEGIN; }
step a_update { UPDATE t SET note = 'a' WHERE id = 1; }
step a_delete { DELETE FROM t WHERE ctid = '(0,3)'; }
step a_commit { COMMIT; }
step a_rollback { ROLLBACK; }

session b
step b_snapshot { BEGIN ISOLATION LEVEL REPEATABLE READ; DO $$BEGIN PERFORM 1; END$$; }
step b_read { SELECT * FROM t ORDER BY id, note; }
step b_update { UPDATE t SET note = 'b' WHERE id = 1; }
step b_delete { DELETE FROM t WHERE ctid = '(0,2)'; }
step b_end { COMMIT; }

# The trigger waits for a writer that it would miss.
permutation a_begin a_update begin_copy a_commit copy index swap result

# A change is applied once, whether it commits before its page is copied or after.
permutation begin_copy a_update copy index replay swap result
permutation begin_copy a_begin a_update copy a_commit index replay swap result

# No swap while the log has entries, or while a snapshot is older than the copy or the replay.
permutation begin_copy copy a_update index swap replay swap result
permutation begin_copy b_snapshot copy index swap b_read b_end swap result
permutation begin_copy copy a_update index b_snapshot replay swap b_read b_end swap result

# A later snapshot reads its own rows across the swap, and cannot overwrite what it does not see.
permutation begin_copy copy index b_snapshot a_update swap b_read b_update b_end result

# The swap waits for a writer, and keeps just what that commits.
permutation begin_copy copy index a_begin a_update swap a_commit result
permutation begin_copy copy index a_begin a_update swap a_rollback result

# Two who delete identical rows do not wait for each other.
permutation begin_copy copy index a_begin a_delete b_delete a_commit swap result
permutation begin_copy copy index a_begin a_delete b_delete a_rollback swap result

# An old snapshot changes a row that it cannot see in the shadow.
permutation begin_copy b_snapshot copy index b_update b_end swap result

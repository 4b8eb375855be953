// Brings a state table that restores or snowflake_advance() have filled back to a few rows.
//
// Deleting rows would not do: their pages stay until a vacuum, and a subscriber would get the
// deletions, but not the renewals that made them safe. So the table gets a new file, as in VACUUM
// FULL. Its rows are frozen, so that a dump whose snapshot is older sees them too.
//
// That takes an exclusive lock and a commit. A caller's transaction may be long, read-only or
// rolled back, so the work is left to a background worker, which lives for a moment. It waits until
// no one holds the table, here or on a standby.
#include "pg/state/folding.hpp"

#include "core/generator/table_folding.hpp"
#include "pg/base/compat.hpp"
#include "pg/state/background.hpp"
#include "pg/state/shared_memory.hpp"
#include "pg/state/state_rows.hpp"
#include "pg/state/table_holders.hpp"

extern "C" {
#include "access/xact.h"
#include "access/xlog.h"
#include "catalog/pg_database.h"
#include "pgstat.h"
#include "storage/bufmgr.h"
#include "storage/proc.h"
#include "tcop/tcopprot.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"
#include "utils/syscache.h"

PGDLLEXPORT void snowflake_folding_main(Datum argument);
}

namespace snowflake::pg {
namespace {

constexpr size_t rows_per_block = BLCKSZ / 84; // with its header and its line pointer
constexpr BlockNumber spare_blocks = 3;
constexpr BlockNumber urgent_blocks = 10'000 / rows_per_block; // to read so many slows the calls

constexpr int64 look_interval_us = int64{1000} * 1000;
constexpr int64 retry_interval_us = 3 * look_interval_us;

struct Folding {
    std::atomic<int64> next_start_us = 0; // so that the server runs one worker at a time
    // A database whose table was in use waits its turn. A few databases may share an entry.
    std::array<std::atomic<int64>, 31> next_try_us{};

    std::atomic<int64> &next_try_here_us() {
        return next_try_us[MyDatabaseId % next_try_us.size()];
    }
};

SharedPart<Folding> shared("snowflake folding");

struct Target {
    Oid database;
    Oid table;
    BlockNumber blocks;
    Oid owner; // of the database
};

struct Folded {
    std::span<StateRow> rows; // palloc'd
    int64 rows_before = 0;
};

// Folds whenever its room is full, so it needs memory only for the rows that remain.
Folded read_folded(Relation table) {
    const int64 run_id = server_run_id();
    const int64 now_ms = core::SystemClock().wall_ms();
    size_t room = 1024;
    size_t count = 0;
    int64 rows_before = 0;
    auto *rows = static_cast<StateRow *>(palloc(room * sizeof(StateRow)));

    RowScan scan(table);
    while (const std::optional<StoredRow> row = scan.next()) {
        rows[count++] = row->values;
        rows_before++;
        if (count < room)
            continue;
        count = core::fold_rows({rows, count}, run_id, now_ms);
        if (count > room / 2) {
            room *= 2;
            rows = static_cast<StateRow *>(repalloc_huge(rows, room * sizeof(StateRow)));
        }
    }
    return {{rows, core::fold_rows({rows, count}, run_id, now_ms)}, rows_before};
}

bool is_bloated(BlockNumber blocks, size_t rows_needed) {
    return blocks > 2 * (rows_needed / rows_per_block) + spare_blocks;
}

// Returns false if the table is in use, or is not yet committed.
bool fold(const Target &target) {
    const bool is_free =
        standbys_let_go(target.blocks >= urgent_blocks) && holders_let_go(target.table);
    Relation table = is_free ? try_table_open(target.table, AccessExclusiveLock) : nullptr;
    if (table == nullptr)
        return false;
    check_state_table(table);

    const Folded folded = read_folded(table);
    if (is_bloated(RelationGetNumberOfBlocks(table), folded.rows.size())) {
        compat::give_new_file(table);
        pgstat_count_truncate(table);
        for (const StateRow &row : folded.rows)
            insert_row(table, row);
        ereport(DEBUG1, errmsg("snowflake folded %lld rows of snowflake_state into %zu",
                               static_cast<long long>(folded.rows_before), folded.rows.size()));
    }
    table_close(table, NoLock);
    return true;
}

Oid database_owner() {
    HeapTuple tuple = SearchSysCache1(DATABASEOID, ObjectIdGetDatum(MyDatabaseId));
    if (tuple == nullptr)
        elog(ERROR, "cache lookup failed for database %u", MyDatabaseId);
    const Oid owner = reinterpret_cast<Form_pg_database>(GETSTRUCT(tuple))->datdba;
    ReleaseSysCache(tuple);
    return owner;
}

void run_worker(const Target &target) {
    // DROP DATABASE with FORCE fails unless its user may end every process in the database. This
    // says who may end ours, and gives us no rights. The owner may be unable to log in.
    MyProc->roleId = target.owner;
    BackgroundWorkerInitializeConnectionByOid(target.database, InvalidOid,
                                              BGWORKER_BYPASS_ALLOWCONN);
    // Calls wait for our commit, so it must not wait for a standby. One that misses it has the old
    // rows.
    SetConfigOption("synchronous_commit", "local", PGC_SUSET, PGC_S_OVERRIDE);
    SetConfigOption("default_transaction_isolation", "read committed", PGC_SUSET, PGC_S_OVERRIDE);
    SetConfigOption("search_path", "pg_catalog", PGC_SUSET, PGC_S_OVERRIDE);
    SetConfigOption("role", "none", PGC_SUSET, PGC_S_OVERRIDE);
    SetConfigOption("lock_timeout", "500ms", PGC_SUSET, PGC_S_OVERRIDE);

    // In case that time runs out, which ends this process.
    std::atomic<int64> &next_try_us = shared.unlocked().next_try_here_us();
    next_try_us = core::SystemClock().boot_us() + 2 * retry_interval_us;

    StartTransactionCommand();
    PushActiveSnapshot(GetTransactionSnapshot());
    const bool done = fold(target);
    PopActiveSnapshot();
    CommitTransactionCommand();
    next_try_us = done ? 0 : core::SystemClock().boot_us() + retry_interval_us;
    shared.unlocked().next_start_us = 0;
}

} // namespace

void fold_if_bloated(Relation table) {
    const BlockNumber blocks = RelationGetNumberOfBlocks(table);
    if (!is_bloated(blocks, 0) || RecoveryInProgress())
        return;

    // A table may be large because it names many worker ids. Then we must not look too often.
    static int64 next_look_us = 0;
    std::atomic<int64> &next_start_us = shared.unlocked().next_start_us;
    const int64 now_us = core::SystemClock().boot_us();
    int64 start_us = next_start_us;
    if (now_us < std::max({next_look_us, start_us, shared.unlocked().next_try_here_us().load()}))
        return;

    const std::span<StateRow> needed = read_folded(table).rows;
    pfree(needed.data());
    if (!is_bloated(blocks, needed.size())) {
        next_look_us = now_us + look_interval_us;
    } else if (next_start_us.compare_exchange_strong(start_us, now_us + retry_interval_us)) {
        const Target target{MyDatabaseId, RelationGetRelid(table), blocks, database_owner()};
        (void)start_background_worker("snowflake folding", "snowflake_folding_main",
                                      std::as_bytes(std::span(&target, 1)));
    }
}

} // namespace snowflake::pg

void snowflake_folding_main(Datum /*argument*/) {
    snowflake::pg::Target target{};
    memcpy(&target, MyBgworkerEntry->bgw_extra, sizeof target);
    pqsignal(SIGTERM, die);
    BackgroundWorkerUnblockSignals();
    snowflake::pg::run_worker(target);
}

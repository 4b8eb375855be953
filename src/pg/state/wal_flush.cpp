// Decides when the state table's horizon must be flushed to disk.
#include "pg/state/wal_flush.hpp"

#include "pg/base/changes.hpp"
#include "pg/state/shared_memory.hpp"
#include "pg/state/slots.hpp"
#include "pg/state/state_rows.hpp"

#include <utility>

extern "C" {
#include "access/xlog.h"
#include "executor/executor.h"
}

namespace snowflake::pg {
namespace {

// What this backend has seen of one worker id's row.
struct Horizons {
    int32 worker_id = 0;
    int64 flushed_ms = core::no_time;
    int64 latest_ms = core::no_time;
    XLogRecPtr latest_lsn = InvalidXLogRecPtr;

    int64 on_disk_ms() {
        if (!XLogNeedsFlush(latest_lsn))
            flushed_ms = latest_ms;
        return flushed_ms;
    }
};

struct Flushes {
    std::atomic<int> running = 0;
};

SharedPart<Flushes> shared("snowflake flushes");

std::array<Horizons, max_slots> seen;
int seen_count = 0;

int running_inserts = 0;
// The hot path is open under a horizon that is not on disk, which is safe for those inserts only.
bool open_for_inserts = false;

ExecutorRun_hook_type next_executor_run = nullptr;

Horizons *find_horizons(int32 worker_id) {
    for (Horizons &horizons : std::span(seen).first(seen_count))
        if (horizons.worker_id == worker_id)
            return &horizons;
    return nullptr;
}

void flush_rows() {
    std::atomic<int> &running = shared.unlocked().running;
    running++;
    PG_TRY();
    { XLogFlush(end_of_rows_in_wal()); }
    PG_FINALLY();
    { running--; }
    PG_END_TRY();
}

// The other arguments differ between the server's versions.
template <typename... Arguments>
void run_executor(QueryDesc *query, Arguments... arguments) {
    if (query->operation != CMD_INSERT)
        return next_executor_run(query, arguments...);

    running_inserts++;
    PG_TRY();
    { next_executor_run(query, arguments...); }
    PG_FINALLY();
    {
        if (--running_inserts == 0 && std::exchange(open_for_inserts, false))
            announce_change();
    }
    PG_END_TRY();
}

} // namespace

void watch_inserts() {
    next_executor_run = ExecutorRun_hook != nullptr ? ExecutorRun_hook : standard_ExecutorRun;
    ExecutorRun_hook = run_executor;
}

void note_table_horizon(int32 worker_id, int64 horizon_ms) {
    Horizons *horizons = find_horizons(worker_id);
    if (horizons == nullptr) {
        seen_count %= max_slots; // to forget costs no more than a flush
        horizons = &(seen[seen_count++] = {worker_id});
    }
    if (horizon_ms != horizons->latest_ms)
        *horizons = {worker_id, std::min(horizons->on_disk_ms(), horizon_ms), horizon_ms,
                     end_of_rows_in_wal()};
}

void forget_table_horizons() {
    seen_count = 0;
}

int64 secure_horizon(int32 worker_id, int64 id_ms) {
    if (!XLogNeedsFlush(end_of_rows_in_wal()))
        return INT64_MAX;

    Horizons *horizons = find_horizons(worker_id);
    if (horizons != nullptr && id_ms <= horizons->on_disk_ms())
        return horizons->flushed_ms;

    if (running_inserts > 0)
        open_for_inserts = true;
    else
        flush_rows();
    return INT64_MAX;
}

bool rows_are_being_flushed() {
    return shared.unlocked().running > 0 && XLogNeedsFlush(end_of_rows_in_wal());
}

} // namespace snowflake::pg

// Tells when it is harmless to ask for an exclusive lock on the state table.
#include "pg/state/table_holders.hpp"

#include "core/support/clock.hpp"
#include "pg/state/shared_memory.hpp"

extern "C" {
#include "access/xact.h"
#include "executor/spi.h"
#include "pgstat.h"
#include "storage/latch.h"
#include "storage/lock.h"
}

namespace snowflake::pg {
namespace {

constexpr int poll_ms = 20;

// A standby reports every 10 s by default.
constexpr int64 mark_life_us = int64{15} * 1000 * 1000;

// A transaction that has lately ended. A snapshot that sees it is younger.
struct Mark {
    std::atomic<TransactionId> transaction = InvalidTransactionId;
    std::atomic<int64> expires_us = 0;
};

SharedPart<Mark> shared("snowflake standby mark");

using Holders = std::span<VirtualTransactionId>; // palloc'd

Holders holders_of(Oid table) {
    LOCKTAG tag;
    SET_LOCKTAG_RELATION(tag, MyDatabaseId, table);
    int count = 0;
    VirtualTransactionId *holders = GetLockConflicts(&tag, AccessExclusiveLock, &count);
    return {holders, static_cast<size_t>(count)};
}

// One of the present holders that keeps its lock for all of these polls.
std::optional<VirtualTransactionId> watch_holders(Oid table, int polls) {
    Holders lasting = holders_of(table);
    for (int poll = 0; poll < polls && !lasting.empty(); poll++) {
        (void)WaitLatch(MyLatch, WL_LATCH_SET | WL_TIMEOUT | WL_EXIT_ON_PM_DEATH, poll_ms,
                        PG_WAIT_EXTENSION);
        ResetLatch(MyLatch);
        CHECK_FOR_INTERRUPTS();

        const Holders present = holders_of(table);
        const auto has_let_go = [&](const VirtualTransactionId &holder) {
            return std::ranges::none_of(present, [&](const VirtualTransactionId &other) {
                return VirtualTransactionIdEquals(holder, other);
            });
        };
        lasting = {lasting.begin(), std::remove_if(lasting.begin(), lasting.end(), has_let_go)};
        pfree(present.data());
    }
    const auto holder = lasting.empty() ? std::nullopt : std::optional(lasting.front());
    pfree(lasting.data());
    return holder;
}

// The second watch is for a holder that came during the first.
std::optional<VirtualTransactionId> find_lasting_holder(Oid table, int polls) {
    const std::optional<VirtualTransactionId> holder = watch_holders(table, polls);
    return holder ? holder : watch_holders(table, polls);
}

} // namespace

bool holders_let_go(Oid table) {
    return !find_lasting_holder(table, 2000 / poll_ms);
}

bool standbys_let_go(bool is_urgent) {
    Mark &mark = shared.unlocked();
    const int64 now_us = core::SystemClock().boot_us();
    if (now_us >= mark.expires_us) {
        mark.transaction = GetTopTransactionId();
        mark.expires_us = now_us + mark_life_us;
    }
    const char *busy_standbys =
        psprintf("SELECT FROM pg_stat_replication r"
                 " LEFT JOIN pg_replication_slots s ON s.active_pid = r.pid"
                 " WHERE r.replay_lsn IS NOT NULL AND s.slot_type IS DISTINCT FROM 'logical'"
                 " AND coalesce(age(coalesce(r.backend_xmin, s.xmin)) >= age('%u'::xid), %s)",
                 mark.transaction.load(), is_urgent ? "false" : "true");
    SPI_connect();
    const bool are_idle =
        SPI_execute(busy_standbys, true, 1) == SPI_OK_SELECT && SPI_processed == 0;
    SPI_finish();
    return are_idle;
}

void wait_until_holders_let_go(Oid table) {
    while (const auto holder = find_lasting_holder(table, 200 / poll_ms))
        (void)VirtualXactLock(*holder, true);
}

} // namespace snowflake::pg

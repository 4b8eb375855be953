// snowflake_advance(): stores a floor for every worker id. Unlike a renewal it is ordinary SQL, run
// with the caller's rights, and a rollback undoes it.
#include "pg/base/postgres.hpp"

#include "core/support/clock.hpp"
#include "pg/base/layouts.hpp"
#include "pg/base/settings.hpp"
#include "pg/base/timestamps.hpp"
#include "pg/issue/worker_id.hpp"
#include "pg/state/database_layout.hpp"
#include "pg/state/slots.hpp"
#include "pg/state/state_table.hpp"
#include "pg/state/table_holders.hpp"

extern "C" {
#include "access/xact.h"
#include "executor/spi.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"
}

namespace snowflake::pg {
namespace {

// The last call that found or recorded its setting as the table's only layout. Its transaction's
// lock keeps others from accepting another. So its next call need not scan the table, which that
// transaction may be filling, and which cannot be folded until it ends.
struct LastCall {
    TransactionId transaction = InvalidTransactionId;
    uint64 own_changes = 0;
    core::Layout layout;

    bool holds() const {
        return TransactionIdIsCurrentTransactionId(transaction) &&
               own_changes == own_changes_to_state_table();
    }

    bool vouches_for(const core::Layout &setting) const { return holds() && layout == setting; }
};

LastCall last_call;

// The generator sees every committed row, so we must too, whatever the isolation level.
void execute(const char *sql) {
    SPIPlanPtr plan = SPI_prepare(sql, 0, nullptr);
    const int result = plan == nullptr
                           ? SPI_result
                           : SPI_execute_snapshot(plan, nullptr, nullptr, GetLatestSnapshot(),
                                                  InvalidSnapshot, false, true, 0);
    if (result < 0)
        elog(ERROR, "could not execute \"%s\": %s", sql, SPI_result_code_string(result));
}

// Turns the rows that record another layout into plain floors. The database's owner has no right
// to UPDATE them.
void forget_other_layouts(Oid function, const char *layout) {
    const char *table = state_table_name(function);
    const char *schema = quote_identifier(get_namespace_name(get_func_namespace(function)));

    // Without the lock, a connection with another setting could record that before we commit.
    wait_until_holders_let_go(state_table_id(function));
    execute(psprintf("LOCK TABLE %s IN ACCESS EXCLUSIVE MODE", table));
    execute(psprintf("WITH old AS (DELETE FROM %s WHERE layout_recorded"
                     " AND layout OPERATOR(%s.<>) %s::%s.snowflake_layout"
                     " RETURNING worker_id, last_ts, lead_ms)"
                     " INSERT INTO %s (worker_id, last_ts, lead_ms) SELECT * FROM old",
                     table, schema, layout, schema, table));
}

bool will_be_refused(int64 floor_ms, int64 now_ms, const core::Layout &layout) {
    if (floor_ms - now_ms <= settings.clock_tolerance_ms)
        return false;
    if (settings.on_clock_rollback != core::OnRollback::count_on)
        return true;
    const core::Slot *slot = find_slot(choose_worker_ids(layout).first);
    return slot == nullptr || floor_ms > slot->last_ms() + 1;
}

} // namespace

SQL_FUNCTION(snowflake_advance) {
    const bool uses_setting = PG_NARGS() == 1;
    const bool is_known = uses_setting && !layout_is_set() && last_call.holds();
    const core::Layout layout = is_known ? last_call.layout : layout_argument(fcinfo, 1);
    const int64 id = PG_GETARG_INT64(0);
    check_id(id, layout);
    const int64 floor_ms = floor_unix_ms(layout.time_of(id) + layout.tick_us() - 1);

    const Oid function = fcinfo->flinfo->fn_oid;
    const char *table = state_table_name(function);
    const char *layout_literal = quote_literal_cstr(layout_to_cstring(layout));

    const bool records_setting =
        uses_setting && !last_call.vouches_for(layout) && !records_only_layout(function, layout);

    SPI_connect();
    if (records_setting)
        forget_other_layouts(function, layout_literal);
    execute(psprintf("INSERT INTO %s (worker_id, last_ts, layout_recorded, layout)"
                     " VALUES (%d, %lld, %s, %s)",
                     table, every_worker, static_cast<long long>(floor_ms),
                     records_setting ? "true" : "false", layout_literal));
    SPI_finish();
    catch_up_with_state_table();
    if (uses_setting)
        last_call = {GetCurrentTransactionId(), own_changes_to_state_table(), layout};

    const int64 now_ms = core::SystemClock().wall_ms();
    if (will_be_refused(floor_ms, now_ms, layout))
        ereport(WARNING, errcode(ERRCODE_WARNING),
                errmsg("snowflake IDs will be refused in this database until %s",
                       unix_ms_to_cstring(floor_ms - settings.clock_tolerance_ms)),
                errdetail("The ID's time is %s, and the clock reads %s.",
                          unix_ms_to_cstring(floor_ms), unix_ms_to_cstring(now_ms)),
                errhint("If that was not meant, remove the floor:\n"
                        "DELETE FROM %s WHERE worker_id = %d AND last_ts = %lld;",
                        table, every_worker, static_cast<long long>(floor_ms)));
    PG_RETURN_VOID();
}

} // namespace snowflake::pg

// The SQL functions that issue IDs.
#include "pg/base/postgres.hpp"

#include "pg/base/compat.hpp"
#include "pg/base/layouts.hpp"
#include "pg/functions/nextval.hpp"
#include "pg/issue/issue.hpp"
#include "pg/state/database_layout.hpp"

#include <new>
#include <utility>

extern "C" {
#include "access/xact.h"
#include "catalog/pg_type_d.h"
#include "funcapi.h"
#include "tcop/utility.h"
#include "utils/rangetypes.h"
#include "utils/typcache.h"
}

namespace snowflake::pg {
namespace {

constexpr int64 no_id = -1;

// The last ID that this connection got.
int64 current_id = no_id;

ProcessUtility_hook_type next_process_utility = nullptr;

void process_utility(PlannedStmt *plan, const char *query, bool read_only_tree,
                     ProcessUtilityContext context, ParamListInfo parameters,
                     QueryEnvironment *environment, DestReceiver *destination,
                     QueryCompletion *completion) {
    const auto *discard = IsA(plan->utilityStmt, DiscardStmt)
                              ? reinterpret_cast<const DiscardStmt *>(plan->utilityStmt)
                              : nullptr;
    const bool forget = discard != nullptr &&
                        (discard->target == DISCARD_ALL || discard->target == DISCARD_SEQUENCES);
    next_process_utility(plan, query, read_only_tree, context, parameters, environment, destination,
                         completion);
    if (forget)
        current_id = no_id;
}

// The layout of a call, once this backend has heard of all that bears on it.
const core::Layout &prepare(FunctionCallInfo fcinfo, int layout_position) {
    prepare_to_issue();
    note_state_table_beside(fcinfo->flinfo->fn_oid);
    const core::Layout &layout = layout_argument(fcinfo, layout_position);
    warn_of_layout_end(layout);
    return layout;
}

[[gnu::always_inline]] inline void prepare_once(FunctionCallInfo fcinfo) {
    // PL/pgSQL keeps fn_extra for a whole transaction, so it must say which statement it is for.
    // NOLINTNEXTLINE(performance-no-int-to-ptr): it is only compared
    void *statement = reinterpret_cast<void *>(GetCurrentStatementStartTimestamp());
    if (fcinfo->flinfo->fn_extra != statement) [[unlikely]] {
        (void)prepare(fcinfo, 0);
        fcinfo->flinfo->fn_extra = statement;
    }
}

// The state of snowflake_nextvals() or snowflake_reserve() between rows.
struct Batch {
    int64 to_take;
    core::Block block{}; // taken, and not yet returned
};

void begin_batch(FunctionCallInfo fcinfo) {
    const int64 count = PG_GETARG_INT64(0);
    if (count < 0 || count > core::max_batch)
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("number of snowflake IDs is out of range"),
                errdetail("The number is %lld, and must be from 0 to %lld.",
                          static_cast<long long>(count), static_cast<long long>(core::max_batch)),
                count < 0 ? 0 : errhint("Make several calls."));

    FuncCallContext *call = SRF_FIRSTCALL_INIT();
    call->user_fctx =
        new (MemoryContextAlloc(call->multi_call_memory_ctx, sizeof(Batch))) Batch{count};
}

// The batch's IDs that are ready to be returned: none at its end. One clock read takes the rest of
// a millisecond's sequence.
core::Block &ready_ids(FunctionCallInfo fcinfo) {
    if (SRF_IS_FIRSTCALL())
        begin_batch(fcinfo);
    Batch &batch = *static_cast<Batch *>(SRF_PERCALL_SETUP()->user_fctx);
    if (!batch.block && batch.to_take > 0) {
        CHECK_FOR_INTERRUPTS();
        // For each block, since a cursor outlives its statement.
        const core::Layout &layout = prepare(fcinfo, 1);
        const bool names_layout = PG_NARGS() > 1 && !is_database_layout(layout);
        batch.block = issue(fcinfo->flinfo->fn_oid, layout, names_layout, batch.to_take);
        batch.to_take -= batch.block.count;
    }
    return batch.block;
}

Datum to_int8range(const core::Block &block) {
    // The range's own canonical function makes the upper bound exclusive, and checks for overflow.
    RangeBound lower{Int64GetDatum(block.first_id), false, true, true};
    RangeBound upper{Int64GetDatum(block.first_id + (block.count - 1)), false, true, false};
    TypeCacheEntry *type = lookup_type_cache(INT8RANGEOID, TYPECACHE_RANGE_INFO);
    return PointerGetDatum(compat::make_range(type, &lower, &upper));
}

} // namespace

void watch_discard() {
    next_process_utility =
        ProcessUtility_hook != nullptr ? ProcessUtility_hook : standard_ProcessUtility;
    ProcessUtility_hook = process_utility;
}

SQL_FUNCTION(snowflake_nextval) {
    prepare_once(fcinfo);
    current_id = issue_one(fcinfo, database_layout(), false);
    PG_RETURN_INT64(current_id);
}

SQL_FUNCTION(snowflake_nextval_with_layout) {
    prepare_once(fcinfo);
    const core::Layout &layout = datum_to_layout(PG_GETARG_DATUM(0));
    current_id = issue_one(fcinfo, layout, !is_database_layout(layout));
    PG_RETURN_INT64(current_id);
}

SQL_FUNCTION(snowflake_currval) {
    if (current_id == no_id)
        ereport(
            ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
            errmsg("snowflake_currval() is not yet defined in this session"),
            errdetail("This connection has got no ID since it began, or since DISCARD ALL."),
            errhint("Use INSERT with RETURNING, which also works through a connection pooler."));
    PG_RETURN_INT64(current_id);
}

SQL_FUNCTION(snowflake_nextvals) {
    core::Block &block = ready_ids(fcinfo);
    auto *call = static_cast<FuncCallContext *>(fcinfo->flinfo->fn_extra);
    if (!block)
        SRF_RETURN_DONE(call);
    current_id = block.first_id;
    if (--block.count > 0)
        block.first_id++;
    SRF_RETURN_NEXT(call, Int64GetDatum(current_id));
}

SQL_FUNCTION(snowflake_reserve) {
    const core::Block block = std::exchange(ready_ids(fcinfo), {});
    auto *call = static_cast<FuncCallContext *>(fcinfo->flinfo->fn_extra);
    if (!block)
        SRF_RETURN_DONE(call);
    current_id = block.first_id + (block.count - 1);
    SRF_RETURN_NEXT(call, to_int8range(block));
}

} // namespace snowflake::pg

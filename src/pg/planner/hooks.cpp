// A support function sees only its own call, and not the comparison or the ORDER BY around it. But
// calling it loads this library, even in a connection's first query, and the planner then goes on
// to a hook that sees the whole query, with its views expanded and its constants folded.
#include "pg/planner/hooks.hpp"

#include "pg/base/settings.hpp"
#include "pg/planner/calls.hpp"
#include "pg/planner/conditions.hpp"
#include "pg/planner/decode.hpp"
#include "pg/planner/joins.hpp"
#include "pg/planner/order.hpp"
#include "pg/planner/parameters.hpp"
#include "pg/planner/unions.hpp"

extern "C" {
#include "nodes/supportnodes.h"
#include "optimizer/paths.h"
}

namespace snowflake::pg {
namespace {

void visit_table(PlannerInfo *root, RelOptInfo *table) {
    if (!may_have_calls(root) || !settings.rewrite_time_queries)
        return;

    if (table->reloptkind == RELOPT_BASEREL) {
        // This plans a copy of the query, which passes through here too, so it comes first.
        rewrite_extremes(root, table);
        rewrite_order(root, table);
        rewrite_conditions(root, table);
    } else {
        rewrite_union_conditions(root, table);
    }
    price_equalities(table);
    if (table->fdwroutine != nullptr)
        send_bounds_as_parameters(table);
}

set_rel_pathlist_hook_type next_after_scans = nullptr;

void after_scans(PlannerInfo *root, RelOptInfo *rel, Index place, RangeTblEntry *entry) {
    if (next_after_scans != nullptr)
        next_after_scans(root, rel, place, entry);
    if (may_have_calls(root))
        withdraw_offers(rel);
}

} // namespace

void watch_planner() {
    next_after_scans = set_rel_pathlist_hook;
    set_rel_pathlist_hook = after_scans;
    compat::hook_tables<visit_table>();
}

SQL_FUNCTION(snowflake_time_support) {
    void *request = PG_GETARG_POINTER(0);

    // Only _snowflake_bounds_are_exact is a condition, and it is nearly always true.
    if (auto *estimate = NODE_AS(SupportRequestSelectivity, request)) {
        estimate->selectivity = 1;
        PG_RETURN_POINTER(estimate);
    }

    const auto *simplify = NODE_AS(SupportRequestSimplify, request);
    if (simplify != nullptr && simplify->root != nullptr && simplify->root->glob != nullptr &&
        settings.rewrite_time_queries) {
        note_call(simplify->root, simplify->fcall->funcid, fcinfo->flinfo->fn_oid);
        if (simplify->fcall->funcresulttype == RECORDOID)
            inline_decode_in_from(simplify->root, simplify->fcall->funcid);
    }
    return null_pointer_datum;
}

} // namespace snowflake::pg

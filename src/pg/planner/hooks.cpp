// A support function sees only its own call, and not the comparison or the ORDER BY around it. But
// calling it loads this library, even in a connection's first query, and the planner then goes on
// to a hook that sees the whole query, with its views expanded and its constants folded.
#include "pg/planner/hooks.hpp"

#include "pg/base/settings.hpp"
#include "pg/planner/calls.hpp"
#include "pg/planner/conditions.hpp"
#include "pg/planner/decode.hpp"
#include "pg/planner/extremes.hpp"
#include "pg/planner/joins.hpp"
#include "pg/planner/layout_choice.hpp"
#include "pg/planner/non_ids.hpp"
#include "pg/planner/order.hpp"
#include "pg/planner/parameters.hpp"
#include "pg/planner/ranges.hpp"
#include "pg/planner/unions.hpp"

extern "C" {
#include "nodes/supportnodes.h"
#include "optimizer/paths.h"
#include "optimizer/planner.h"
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
        pass_over_non_ids_in_aggregates(root, table);
    } else {
        rewrite_union_conditions(root, table);
    }
    price_equalities(table);
    if (table->fdwroutine != nullptr)
        send_bounds_as_parameters(table);
}

bool is_table(const RelOptInfo *rel) {
    return rel->reloptkind == RELOPT_BASEREL && rel->rtekind == RTE_RELATION;
}

// The planner throws away the paths of such a table and makes them anew, just before it sorts.
bool is_lone_partitioned_table(const PlannerInfo *root, RelOptInfo *rel) {
    return is_table(rel) && IS_PARTITIONED_REL(rel) && bms_equal(rel->relids, root->all_baserels);
}

set_rel_pathlist_hook_type next_after_scans = nullptr;

void after_scans(PlannerInfo *root, RelOptInfo *rel, Index place, RangeTblEntry *entry) {
    if (next_after_scans != nullptr)
        next_after_scans(root, rel, place, entry);
    if (!may_have_calls(root) || !settings.rewrite_time_queries)
        return;
    withdraw_offers(rel);
    if (is_table(rel) && !is_lone_partitioned_table(root, rel))
        if (Path *path = scan_range_by_range(root, rel))
            add_path(rel, path);
}

create_upper_paths_hook_type next_after_step = nullptr;

void after_step(PlannerInfo *root, UpperRelationKind step, RelOptInfo *input, RelOptInfo *output,
                void *extra) {
    if (next_after_step != nullptr)
        next_after_step(root, step, input, output, extra);
    if (step != UPPERREL_ORDERED || !may_have_calls(root) || !settings.rewrite_time_queries ||
        !is_lone_partitioned_table(root, input) || root->parse->hasTargetSRFs)
        return;
    Path *path = scan_range_by_range(root, input);
    if (path != nullptr && pathkeys_contained_in(root->sort_pathkeys, path->pathkeys))
        add_path(output,
                 &create_projection_path(root, output, path, root->upper_targets[step])->path);
}

} // namespace

void watch_planner() {
    next_after_scans = set_rel_pathlist_hook;
    set_rel_pathlist_hook = after_scans;
    next_after_step = create_upper_paths_hook;
    create_upper_paths_hook = after_step;
    compat::hook_tables<visit_table>();
}

SQL_FUNCTION(snowflake_time_support) {
    void *request = PG_GETARG_POINTER(0);

    // Only bounds_are_exact is a condition, and it is nearly always true.
    if (auto *estimate = NODE_AS(SupportRequestSelectivity, request)) {
        estimate->selectivity = 1;
        PG_RETURN_POINTER(estimate);
    }

    const auto *simplify = NODE_AS(SupportRequestSimplify, request);
    if (simplify == nullptr || simplify->root == nullptr || simplify->root->glob == nullptr)
        return null_pointer_datum;
    PlannerInfo *root = simplify->root;
    FuncExpr *call = simplify->fcall;

    note_call(root, call->funcid, fcinfo->flinfo->fn_oid);
    Node *with_layout = with_columns_layout(root, call);
    // A call in FROM that has a column is simplified again, and can be given its layout then.
    if (call->funcresulttype == RECORDOID && !call->funcretset && settings.rewrite_time_queries &&
        inline_decode_in_from(root, call->funcid) && contain_vars_of_level(as_node(call->args), 0))
        return null_pointer_datum;
    PG_RETURN_POINTER(with_layout);
}

} // namespace snowflake::pg

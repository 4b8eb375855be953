#include "pg/planner/parameters.hpp"

#include "pg/planner/calls.hpp"

#include <new>

extern "C" {
#include "foreign/fdwapi.h"
#include "optimizer/clauses.h"
#include "optimizer/subselect.h"
}

namespace snowflake::pg {
namespace {

// A partition gets its conditions only after our hook has seen it. They are all there when the
// wrapper is first called, so we step in before that call.
struct WrappedRoutine {
    FdwRoutine routine;
    GetForeignRelSize_function get_size;
};

// To answer min or max from an index, the planner makes a subquery that cannot have parameters of
// its own, so the query with the aggregate takes them. These tests hold for every such subquery. If
// they hold for another, it has no value yet that the query above cannot see, so no harm is done.
PlannerInfo *owner_of_parameters(PlannerInfo *root) {
    PlannerInfo *above = root->parent_root;
    const bool may_be_for_extreme = above != nullptr && above->agginfos != NIL &&
                                    above->plan_params == NIL && root->init_plans == NIL;
    return may_be_for_extreme ? above : root;
}

bool is_bound(Node *node) {
    // CASE and some casts hand a value to their parts in a CaseTestExpr, which cannot be moved out.
    const auto is_handed_in = [](Node *part) { return IsA(part, CaseTestExpr); };
    return our_call(node, INT8OID) != nullptr && is_fixed(node) && !any_node(node, is_handed_in);
}

void get_size_with_parameters(PlannerInfo *root, RelOptInfo *rel, Oid table) {
    for (RestrictInfo *condition : each<RestrictInfo>(rel->baserestrictinfo)) {
        if (contain_subplans(as_node(condition->clause)) || !any_node(condition->clause, is_bound))
            continue;
        // The condition keeps this estimate, which is better than one for an unknown value.
        clause_selectivity(root, as_node(condition), 0, JOIN_INNER, nullptr);
        condition->clause = as_expr(replace_nodes(condition->clause, [&](Node *node) {
            return is_bound(node) ? computed_once(root, node) : nullptr;
        }));
    }
    reinterpret_cast<const WrappedRoutine *>(rel->fdwroutine)->get_size(root, rel, table);
}

} // namespace

Node *computed_once(PlannerInfo *root, Node *expression) {
    if (IsA(expression, Const) || IsA(expression, Param))
        return expression;

    Query *query = makeNode(Query);
    query->commandType = CMD_SELECT;
    query->jointree = makeFromExpr(NIL, nullptr);
    query->targetList = list_of({makeTargetEntry(as_expr(expression), 1, nullptr, false)});

    SubLink *link = makeNode(SubLink);
    link->subLinkType = EXPR_SUBLINK;
    link->subselect = as_node(query);
    link->location = -1;
    return SS_process_sublinks(owner_of_parameters(root), as_node(link), false);
}

void send_bounds_as_parameters(RelOptInfo *foreign_table) {
    const FdwRoutine &routine = *foreign_table->fdwroutine;
    auto *wrapped =
        new (palloc(sizeof(WrappedRoutine))) WrappedRoutine{routine, routine.GetForeignRelSize};
    wrapped->routine.GetForeignRelSize = get_size_with_parameters;
    foreign_table->fdwroutine = &wrapped->routine;
}

} // namespace snowflake::pg

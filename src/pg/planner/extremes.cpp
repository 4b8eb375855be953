#include "pg/planner/extremes.hpp"

#include "pg/planner/calls.hpp"
#include "pg/planner/catalog.hpp"
#include "pg/planner/indexes.hpp"
#include "pg/planner/parameters.hpp"

extern "C" {
#include "optimizer/planmain.h"
#include "optimizer/prep.h"
#include "utils/fmgroids.h"
}

namespace snowflake::pg {
namespace {

bool reads_one_table(const Query *query) {
    const FromExpr *from = query->jointree;
    while (list_length(from->fromlist) == 1 && IsA(nth(from->fromlist, 0), FromExpr))
        from = nth<FromExpr>(from->fromlist, 0);
    return list_length(from->fromlist) == 1 && IsA(nth(from->fromlist, 0), RangeTblRef);
}

// The planner looks for an index only if the argument calls no stable function, so the bound is a
// parameter.
Node *id_within(PlannerInfo *root, const TimeCall &time, int16 strategy, Node *bound) {
    bound = computed_once(root, eval_const_expressions(root, bound));
    CaseWhen *within = makeNode(CaseWhen);
    within->expr = as_expr(compare_id(time.id, strategy, bound));
    within->result = as_expr(copy_of(time.id));
    within->location = -1;

    CaseExpr *choice = makeNode(CaseExpr);
    choice->casetype = INT8OID;
    choice->args = list_of({within});
    choice->defresult = as_expr(makeNullConst(INT8OID, -1, InvalidOid));
    choice->location = marked;
    return as_node(choice);
}

// One bound is enough. If the extreme lies beyond the other, there is no ID, and it has no time.
Node *time_of_extreme(PlannerInfo *root, const RelOptInfo *table, Node *node) {
    const Aggref *extreme = NODE_AS(Aggref, node);
    if (extreme == nullptr || extreme->aggorder != NIL || extreme->aggdistinct != NIL ||
        (extreme->aggfnoid != F_MIN_TIMESTAMPTZ && extreme->aggfnoid != F_MAX_TIMESTAMPTZ))
        return nullptr;
    const bool is_min = extreme->aggfnoid == F_MIN_TIMESTAMPTZ;
    const Oid function = is_min ? F_MIN_INT8 : F_MAX_INT8;
    const std::optional<TimeCall> time =
        match_time_call(root, table->relid, nth<TargetEntry>(extreme->args, 0)->expr);
    if (!time || !may_call(root, function) ||
        (root->upper_rels[UPPERREL_GROUP_AGG] != NIL && may_be_indexed(root, table, *time)))
        return nullptr;
    Node *bound =
        (is_min ? call_last_non_id : call_last_id)(root, time->call->funcid, time->layout);
    if (bound == nullptr || time->or_null(root, time->id) == nullptr)
        return nullptr;

    Aggref *of_id = copy_of(extreme);
    of_id->aggfnoid = function;
    of_id->aggtype = INT8OID;
    of_id->aggargtypes = lappend_oid(NIL, INT8OID);
    const int16 strategy = is_min ? BTGreaterStrategyNumber : BTLessEqualStrategyNumber;
    nth<TargetEntry>(of_id->args, 0)->expr = as_expr(
        is_min || time->may_be_too_wide() ? id_within(root, *time, strategy, bound) : time->id);
    return time->or_null(root, as_node(of_id));
}

// The planner has numbered the query's aggregates, and looked for an index to answer them, just
// before it met the table. It must do both again.
void plan_aggregates_again(PlannerInfo *root) {
    root->agginfos = NIL;
    root->aggtransinfos = NIL;
    root->numOrderedAggs = 0;
    root->upper_rels[UPPERREL_GROUP_AGG] = NIL;
    preprocess_aggrefs(root, as_node(root->processed_tlist));
    preprocess_aggrefs(root, root->parse->havingQual);
    preprocess_minmax_aggregates(root);
}

// Turns "SELECT <choice> WHERE <choice> IS NOT NULL" into "SELECT id WHERE <its condition>".
void unfold_choice(PlannerInfo *root) {
    if (list_length(root->processed_tlist) != 1)
        return;
    auto *output = nth<TargetEntry>(root->processed_tlist, 0);
    const CaseExpr *choice = NODE_AS(CaseExpr, output->expr);
    if (choice == nullptr || choice->location != marked)
        return;
    const auto *within = nth<CaseWhen>(choice->args, 0);
    output->expr = within->result;

    Node *&conditions = root->parse->jointree->quals;
    conditions = replace_nodes(conditions, [&](Node *node) {
        const NullTest *test = NODE_AS(NullTest, node);
        return test != nullptr && equal(test->arg, choice) ? as_node(within->expr) : nullptr;
    });
}

} // namespace

void rewrite_extremes(PlannerInfo *root, const RelOptInfo *table) {
    Query *query = root->parse;
    unfold_choice(root);
    if (!query->hasAggs || query->hasWindowFuncs || query->groupClause != NIL ||
        query->groupingSets != NIL || !reads_one_table(query))
        return;

    bool changed = false;
    const auto rewrite = [&](Node *node) {
        Node *replacement = time_of_extreme(root, table, node);
        changed |= replacement != nullptr;
        return replacement;
    };
    List *outputs = castNode(List, replace_nodes(root->processed_tlist, rewrite));
    Node *having = replace_nodes(query->havingQual, rewrite);
    if (!changed)
        return;
    query->targetList = root->processed_tlist = outputs;
    query->havingQual = having;
    plan_aggregates_again(root);
}

} // namespace snowflake::pg

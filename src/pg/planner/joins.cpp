#include "pg/planner/joins.hpp"

#include "pg/planner/calls.hpp"

extern "C" {
#include "utils/index_selfuncs.h"
#include "utils/selfuncs.h"
}

namespace snowflake::pg {
namespace {

// Keeps the offers that bound a column of `scanned`, and all other conditions.
List *without_offers(const List *conditions, Relids scanned) {
    List *kept = NIL;
    for (RestrictInfo *condition : each<RestrictInfo>(conditions)) {
        const OpExpr *comparison = NODE_AS(OpExpr, condition->clause);
        if (comparison == nullptr || comparison->location != marked ||
            bms_overlap(condition->left_relids, scanned))
            kept = lappend(kept, condition);
    }
    return kept;
}

bool is_bound_of_joined_equality(Node *node) {
    const FuncExpr *bound = our_call(node, INT8OID);
    const Const *test =
        bound != nullptr && bound->args != NIL ? NODE_AS(Const, nth(bound->args, 0)) : nullptr;
    return test != nullptr && test->consttype == TEXTARRAYOID && !test->constisnull &&
           !array_contains_nulls(DatumGetArrayTypeP(test->constvalue)) &&
           contain_var_clause(node) &&
           time_test_from_array(DatumGetArrayTypeP(test->constvalue)).strategy ==
               BTEqualStrategyNumber;
}

void estimate_btree(PlannerInfo *root, IndexPath *path, double loops, Cost *startup, Cost *total,
                    Selectivity *selectivity, double *correlation, double *pages) {
    btcostestimate(root, path, loops, startup, total, selectivity, correlation, pages);
    const auto bounds =
        std::ranges::count_if(each<IndexClause>(path->indexclauses), [](const IndexClause *clause) {
            return any_node(clause->rinfo->clause, is_bound_of_joined_equality);
        });
    if (bounds >= 2) {
        *total = *startup + (*total - *startup) * DEFAULT_EQ_SEL;
        *selectivity *= DEFAULT_EQ_SEL;
        *pages = std::max(*pages * DEFAULT_EQ_SEL, 1.0);
    }
}

} // namespace

void offer(Node *bound) {
    castNode(OpExpr, bound)->location = marked;
}

void withdraw_offers(RelOptInfo *rel) {
    rel->joininfo = without_offers(rel->joininfo, nullptr);
    for (ParamPathInfo *scan : each<ParamPathInfo>(rel->ppilist))
        scan->ppi_clauses = without_offers(scan->ppi_clauses, rel->relids);
}

void price_equalities(const RelOptInfo *rel) {
    using Estimator = decltype(IndexOptInfo::amcostestimate);
    for (IndexOptInfo *index : each<IndexOptInfo>(rel->indexlist))
        if (index->amcostestimate == compat::cast_callback<Estimator>(btcostestimate))
            index->amcostestimate = compat::cast_callback<Estimator>(estimate_btree);
}

} // namespace snowflake::pg

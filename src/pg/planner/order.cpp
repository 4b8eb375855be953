#include "pg/planner/order.hpp"

#include "pg/planner/calls.hpp"
#include "pg/planner/catalog.hpp"
#include "pg/planner/indexes.hpp"

extern "C" {
#include "optimizer/planmain.h"
#include "optimizer/prep.h"
#include "optimizer/tlist.h"
#include "parser/parse_clause.h"
#include "utils/fmgroids.h"
#include "utils/typcache.h"
}

namespace snowflake::pg {
namespace {

const TypeCacheEntry *operators_of(Oid type) {
    return lookup_type_cache(type, TYPECACHE_EQ_OPR | TYPECACHE_LT_OPR | TYPECACHE_GT_OPR);
}

// Whether ORDER BY does nothing but order the table's rows. Sorting by the ID decides the ties of
// the time, which is harmless only if nothing else looks at them.
bool only_sorts(const PlannerInfo *root) {
    const Query *query = root->parse;
    return query->commandType == CMD_SELECT && !query->hasAggs && !query->hasWindowFuncs &&
           !root->hasHavingQual && query->groupClause == NIL && query->groupingSets == NIL &&
           query->distinctClause == NIL && query->limitOption != LIMIT_OPTION_WITH_TIES;
}

Index sort_reference(PlannerInfo *root, Node *id) {
    TargetEntry *entry = tlist_member(as_expr(id), root->processed_tlist);
    if (entry == nullptr) {
        const auto number = static_cast<AttrNumber>(list_length(root->processed_tlist) + 1);
        entry = makeTargetEntry(as_expr(copy_of(id)), number, nullptr, true);
        root->processed_tlist = lappend(root->processed_tlist, entry);
    }
    return assignSortGroupRef(entry, root->processed_tlist);
}

bool reads_one_table(const Query *query) {
    const FromExpr *from = query->jointree;
    while (list_length(from->fromlist) == 1 && IsA(nth(from->fromlist, 0), FromExpr))
        from = nth<FromExpr>(from->fromlist, 0);
    return list_length(from->fromlist) == 1 && IsA(nth(from->fromlist, 0), RangeTblRef);
}

Node *time_of_extreme(PlannerInfo *root, Index table, Node *node) {
    const Aggref *extreme = NODE_AS(Aggref, node);
    if (extreme == nullptr || extreme->aggorder != NIL || extreme->aggdistinct != NIL ||
        (extreme->aggfnoid != F_MIN_TIMESTAMPTZ && extreme->aggfnoid != F_MAX_TIMESTAMPTZ))
        return nullptr;
    const Oid function = extreme->aggfnoid == F_MIN_TIMESTAMPTZ ? F_MIN_INT8 : F_MAX_INT8;
    const std::optional<TimeCall> time =
        match_time_call(root, table, nth<TargetEntry>(extreme->args, 0)->expr);
    if (!time || !may_call(root, function))
        return nullptr;

    Aggref *of_id = copy_of(extreme);
    of_id->aggfnoid = function;
    of_id->aggtype = INT8OID;
    of_id->aggargtypes = lappend_oid(NIL, INT8OID);
    nth<TargetEntry>(of_id->args, 0)->expr = as_expr(copy_of(time->id));
    return time->of(as_node(of_id));
}

// The planner has numbered the query's aggregates, and looked for an index to answer them, just
// before it met the table. It must do both again.
void plan_aggregates_again(PlannerInfo *root) {
    root->agginfos = NIL;
    root->aggtransinfos = NIL;
    root->numOrderedAggs = 0;
    preprocess_aggrefs(root, as_node(root->processed_tlist));
    preprocess_aggrefs(root, root->parse->havingQual);
    preprocess_minmax_aggregates(root);
}

} // namespace

void rewrite_order(PlannerInfo *root, const RelOptInfo *table) {
    List *keys = root->parse->sortClause;
    if (keys == NIL || !only_sorts(root))
        return;

    for (int position = 0; position < list_length(keys); position++) {
        auto *key = nth<SortGroupClause>(keys, position);
        const std::optional<TimeCall> time = match_time_call(
            root, table->relid, get_sortgroupclause_expr(key, root->processed_tlist));
        if (!time || may_be_indexed(root, table, *time))
            continue;
        const bool rising = key->sortop == operators_of(TIMESTAMPTZOID)->lt_opr;
        if (!rising && key->sortop != operators_of(TIMESTAMPTZOID)->gt_opr)
            continue;
        const TypeCacheEntry *bigint = operators_of(INT8OID);
        const Oid by_id = rising ? bigint->lt_opr : bigint->gt_opr;

        // A key that follows decides the ties, so it must be the ID itself, in the same direction.
        if (position + 1 < list_length(keys)) {
            auto *next = nth<SortGroupClause>(keys, position + 1);
            if (next->sortop != by_id || next->nulls_first != key->nulls_first ||
                !equal(get_sortgroupclause_expr(next, root->processed_tlist), time->id))
                continue;
        }
        key->tleSortGroupRef = sort_reference(root, time->id);
        key->sortop = by_id;
        key->eqop = bigint->eq_opr;
    }
}

void rewrite_extremes(PlannerInfo *root, const RelOptInfo *table) {
    Query *query = root->parse;
    const bool has_index_path = root->upper_rels[UPPERREL_GROUP_AGG] != NIL;
    if (!query->hasAggs || has_index_path || query->hasWindowFuncs || query->groupClause != NIL ||
        query->groupingSets != NIL || !reads_one_table(query))
        return;

    bool changed = false;
    const auto rewrite = [&](Node *node) {
        Node *replacement = time_of_extreme(root, table->relid, node);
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

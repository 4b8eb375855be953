#include "pg/planner/order.hpp"

#include "pg/planner/calls.hpp"
#include "pg/planner/indexes.hpp"
#include "pg/planner/non_ids.hpp"

extern "C" {
#include "optimizer/tlist.h"
#include "parser/parse_clause.h"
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

bool has_condition_on(PlannerInfo *root, Index table, const TimeCall &time) {
    const List *clauses = NODE_AS(List, root->parse->jointree->quals);
    return std::ranges::any_of(each(clauses), [&](Node *clause) {
        const std::optional<TimeCondition> condition = match_time_condition(root, table, clause);
        return condition && condition->time.is_same(time);
    });
}

} // namespace

void rewrite_order(PlannerInfo *root, const RelOptInfo *table) {
    Query *query = root->parse;
    if (!only_sorts(root))
        return;

    for (int position = 0; position < list_length(query->sortClause); position++) {
        auto *key = nth<SortGroupClause>(query->sortClause, position);
        TargetEntry *entry = get_sortgroupclause_tle(key, root->processed_tlist);
        const std::optional<TimeCall> time = match_time_call(root, table->relid, entry->expr);
        if (!time || may_be_indexed(root, table, *time))
            continue;
        if (entry->resjunk)
            entry->expr = as_expr(passing_over_non_ids(root, table, entry->expr));

        const bool rising = key->sortop == operators_of(TIMESTAMPTZOID)->lt_opr;
        if (!rising && key->sortop != operators_of(TIMESTAMPTZOID)->gt_opr)
            continue;
        SortGroupClause by_id = *key;
        by_id.sortop = rising ? operators_of(INT8OID)->lt_opr : operators_of(INT8OID)->gt_opr;
        by_id.eqop = operators_of(INT8OID)->eq_opr;
        by_id.nulls_first = !rising; // as an index has them

        // A key that follows decides the ties, so it must be the ID itself, in the same direction.
        const bool is_last = position + 1 == list_length(query->sortClause);
        if (!is_last) {
            auto *next = nth<SortGroupClause>(query->sortClause, position + 1);
            if (next->sortop != by_id.sortop ||
                !equal(get_sortgroupclause_expr(next, root->processed_tlist), time->id))
                continue;
            by_id.nulls_first = next->nulls_first;
        }
        by_id.tleSortGroupRef = sort_reference(root, time->id);
        if (has_condition_on(root, table->relid, *time))
            *key = by_id;
        else if (is_last)
            query->sortClause = lappend(query->sortClause, copy_of(&by_id));
    }
}

} // namespace snowflake::pg

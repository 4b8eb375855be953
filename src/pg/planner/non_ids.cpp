#include "pg/planner/non_ids.hpp"

#include "pg/planner/calls.hpp"
#include "pg/planner/indexes.hpp"

namespace snowflake::pg {

Node *passing_over_non_ids(PlannerInfo *root, const RelOptInfo *rel, void *expression) {
    if (!any_node(expression, reads_time))
        return as_node(expression);
    return replace_nodes(expression, [&](Node *node) -> Node * {
        if (!IsA(node, FuncExpr) && !IsA(node, FieldSelect) && !IsA(node, PlaceHolderVar))
            return nullptr;
        const std::optional<TimeCall> time = match_time_call(root, rel->relid, node);
        // As it is written, a call may be found in an index, or be sent to a foreign server.
        if (!time || may_be_indexed(root, rel, *time) ||
            (rel->fdwroutine != nullptr && time->layout != nullptr))
            return nullptr;
        return time->or_null(root, time->id);
    });
}

void pass_over_non_ids_in_aggregates(PlannerInfo *root, const RelOptInfo *rel) {
    // A plan that takes min or max from an index has noted their arguments as they are.
    if (!root->parse->hasAggs || root->upper_rels[UPPERREL_GROUP_AGG] != NIL)
        return;
    any_node(list_of({root->processed_tlist, root->parse->havingQual}), [&](Node *node) {
        if (Aggref *aggregate = NODE_AS(Aggref, node)) {
            aggregate->args = castNode(List, passing_over_non_ids(root, rel, aggregate->args));
            aggregate->aggfilter = as_expr(passing_over_non_ids(root, rel, aggregate->aggfilter));
        }
        return false;
    });
}

} // namespace snowflake::pg

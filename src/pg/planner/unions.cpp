#include "pg/planner/unions.hpp"

#include "pg/planner/calls.hpp"
#include "pg/planner/conditions.hpp"

extern "C" {
#include "optimizer/appendinfo.h"
#include "optimizer/restrictinfo.h"
#include "parser/parsetree.h"
}

namespace snowflake::pg {
namespace {

// If in every member of a UNION ALL this column is the time of another column, then that
// expression, in terms of the union's own columns.
Node *as_time_of_column(PlannerInfo *root, List *members, const AppendRelInfo *sample,
                        const Var *column) {
    if (static_cast<Index>(column->varno) != sample->parent_relid || column->varattno <= 0)
        return nullptr;
    const std::optional<TimeCall> time = match_time_call(
        root, sample->child_relid, nth(sample->translated_vars, column->varattno - 1));
    if (!time)
        return nullptr;

    for (int position = 0; position < list_length(sample->translated_vars); position++) {
        if (!equal(nth(sample->translated_vars, position), time->id))
            continue;
        Node *candidate = time->of(as_node(makeVar(
            column->varno, static_cast<AttrNumber>(position + 1), INT8OID, -1, InvalidOid, 0)));
        const auto fits = [&](AppendRelInfo *member) {
            return equal(adjust_appendrel_attrs(root, candidate, 1, &member),
                         nth(member->translated_vars, column->varattno - 1));
        };
        if (std::ranges::all_of(each<AppendRelInfo>(members), fits))
            return candidate;
    }
    return nullptr;
}

} // namespace

// Each member is about to get its own copy of the union's conditions, so those are rewritten, once.
void rewrite_union_conditions(PlannerInfo *root, const RelOptInfo *member) {
    const AppendRelInfo *own = root->append_rel_array[member->relid];
    if (planner_rt_fetch(own->parent_relid, root)->rtekind != RTE_SUBQUERY)
        return;

    List *members = NIL;
    for (AppendRelInfo *other : each<AppendRelInfo>(root->append_rel_list)) {
        if (other->parent_relid != own->parent_relid)
            continue;
        const RelOptInfo *built = root->simple_rel_array[other->child_relid];
        if (other != own && built != nullptr && built->rtekind == RTE_RELATION)
            return;
        members = lappend(members, other);
    }

    RelOptInfo *parent = root->simple_rel_array[own->parent_relid];
    const auto spell_out = [&](Node *node) {
        const Var *column = NODE_AS(Var, node);
        return column != nullptr ? as_time_of_column(root, members, own, column) : nullptr;
    };
    List *conditions = NIL;
    for (RestrictInfo *condition : each<RestrictInfo>(parent->baserestrictinfo)) {
        List *before = list_of({replace_nodes(condition->clause, spell_out)});
        List *after = rewrite_clauses(root, parent, before);
        if (equal(before, after)) {
            conditions = lappend(conditions, condition);
            continue;
        }
        for (Expr *clause : each<Expr>(after)) {
            RestrictInfo *rewritten = make_simple_restrictinfo(root, clause);
            rewritten->security_level = condition->security_level;
            conditions = lappend(conditions, rewritten);
        }
    }
    parent->baserestrictinfo = conditions;
}

} // namespace snowflake::pg

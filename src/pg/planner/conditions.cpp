// The condition `snowflake_timestamp(id) >= x` becomes
//
//     id > snowflake_internal.bound_below('{>=}', x) AND id <= snowflake_internal.last_id()
//
// which can use an index, prune partitions, and be estimated from the column's statistics. The
// second bound keeps out the numbers that are no IDs, and so have no time.
//
// Only conditions that AND and OR lead to are rewritten, because there NULL and false mean the
// same. The planner has already pushed each NOT down into its comparison.
#include "pg/planner/conditions.hpp"

#include "pg/planner/calls.hpp"
#include "pg/planner/catalog.hpp"
#include "pg/planner/indexes.hpp"
#include "pg/planner/joins.hpp"
#include "pg/planner/non_ids.hpp"
#include "pg/planner/parameters.hpp"

#include <new>

extern "C" {
#include "parser/parsetree.h"
}

namespace snowflake::pg {
namespace {

// A condition that can be rewritten, and the functions that its bounds call.
struct Rewriting {
    TimeCondition condition;
    Node *original;
    Oid below;
    Oid through;
    Oid are_exact;
    Node *last_non_id;
    Node *last_id;

    // The functions are STABLE, for the tests that depend on a setting. Where this one does not,
    // and the arguments are constants, the answer is known now, and prunes partitions while
    // planning.
    Node *call(Oid function, Oid result_type, Node *value) const {
        Node *test = time_test_to_array(condition.test, condition.origin);
        Node *result = make_call(function, result_type,
                                 list_of({test, copy_of(value), copy_of(condition.time.layout)}));
        if (IsA(test, Const) && IsA(value, Const) && NODE_AS(Const, condition.time.layout) &&
            !contain_mutable_functions(original))
            return as_node(evaluate_expr(as_expr(result), result_type, -1, InvalidOid));
        return result;
    }

    Node *lower_bound() const {
        return compare_id(condition.time.id, BTGreaterStrategyNumber,
                          call(below, INT8OID, condition.value));
    }

    Node *upper_bound() const {
        return compare_id(condition.time.id, BTLessEqualStrategyNumber,
                          call(through, INT8OID, condition.value));
    }

    // For the side that the condition leaves open.
    Node *end_of_layout(PlannerInfo *root) const {
        Node *end = condition.test.bounds_above()
                        ? compare_id(condition.time.id, BTGreaterStrategyNumber, last_non_id)
                        : compare_id(condition.time.id, BTLessEqualStrategyNumber, last_id);
        return eval_const_expressions(root, end);
    }

    bool closes(const Rewriting &other) const {
        return (other.condition.test.bounds_above() ? condition.test.bounds_below()
                                                    : condition.test.bounds_above()) &&
               condition.time.is_same(other.condition.time);
    }
};

// Whether a condition between tables must stay, with its bounds as an offer (see joins.hpp). An
// equality allows a hash or merge join, the bounds of a date are costly, and a value that is
// another ID's time may give that ID's table bounds too.
bool is_only_offered(const TimeCondition &condition) {
    return contain_var_clause(condition.value) &&
           (condition.test.strategy == BTEqualStrategyNumber || !condition.test.is_plain() ||
            any_node(condition.value, reads_time));
}

class Rewriter {
public:
    Rewriter(PlannerInfo *root, const RelOptInfo *rel) : root_(root), rel_(rel) {}

    // Both lists stand for the AND of their members.
    List *rewrite_all(List *clauses, bool under_or = false) const {
        check_stack_depth();
        List *result = NIL;
        List *done = NIL;
        for (Node *clause : each(clauses)) {
            if (Rewriting *rewriting = prepare(clause, under_or)) {
                result = list_concat(result, replacement(*rewriting));
                done = lappend(done, rewriting);
            } else {
                result = lappend(result, is_orclause(clause) ? rewrite_arms(clause) : clause);
            }
        }
        for (const Rewriting *open : each<Rewriting>(done)) {
            CHECK_FOR_INTERRUPTS();
            const auto closes = [&](const Rewriting *other) { return other->closes(*open); };
            if (std::ranges::none_of(each<Rewriting>(done), closes))
                result = list_append_unique(result, open->end_of_layout(root_));
        }
        return under_or ? result : castNode(List, passing_over_non_ids(root_, rel_, result));
    }

    void rewrite_tree(Node *tree) const {
        check_stack_depth();
        if (FromExpr *from = NODE_AS(FromExpr, tree)) {
            for (Node *item : each(from->fromlist))
                rewrite_tree(item);
            rewrite_in_place(from->quals);
        } else if (JoinExpr *join = NODE_AS(JoinExpr, tree)) {
            rewrite_tree(join->larg);
            rewrite_tree(join->rarg);
            // A full join cannot use an index, and the planner is particular about its conditions.
            if (join->jointype != JOIN_FULL)
                rewrite_in_place(join->quals);
            else
                join->quals = passing_over_non_ids(root_, rel_, join->quals);
        }
    }

private:
    void rewrite_in_place(Node *&conditions) const {
        if (List *clauses = NODE_AS(List, conditions))
            conditions = as_node(rewrite_all(clauses));
    }

    Node *rewrite_arms(Node *either) const {
        List *arms = NIL;
        for (Expr *arm : each<Expr>(castNode(BoolExpr, either)->args))
            arms = lappend(arms, make_ands_explicit(rewrite_all(make_ands_implicit(arm), true)));
        return as_node(make_orclause(arms));
    }

    Rewriting *prepare(Node *clause, bool under_or) const {
        const std::optional<TimeCondition> condition =
            match_time_condition(root_, rel_->relid, clause);
        if (!condition || leads_an_index(rel_, condition->reading))
            return nullptr;
        // An offer inside an OR could not be withdrawn.
        if (under_or && is_only_offered(*condition))
            return nullptr;
        // Bounds that come from another table could not be sent to a foreign server.
        if (rel_->fdwroutine != nullptr && contain_var_clause(condition->value))
            return nullptr;

        const Oid known = condition->time.call->funcid;
        const Node *layout = condition->time.layout;
        const auto find = [&](const char *name) {
            return find_sibling(root_, known, name, {TEXTARRAYOID, ANYELEMENTOID}, layout);
        };
        const Rewriting found{*condition,
                              clause,
                              find("bound_below"),
                              find("bound_through"),
                              find("bounds_are_exact"),
                              call_last_non_id(root_, known, layout),
                              call_last_id(root_, known, layout)};
        if (!OidIsValid(found.below) || !OidIsValid(found.through) ||
            !OidIsValid(found.are_exact) || found.last_non_id == nullptr ||
            found.last_id == nullptr)
            return nullptr;
        return new (palloc(sizeof(Rewriting))) Rewriting(found);
    }

    List *replacement(const Rewriting &rewriting) const {
        const TimeCondition &condition = rewriting.condition;
        List *bounds = list_of({condition.test.bounds_below() ? rewriting.lower_bound() : nullptr,
                                condition.test.bounds_above() ? rewriting.upper_bound() : nullptr});
        const bool only_offered = is_only_offered(condition);
        if (only_offered)
            std::ranges::for_each(each(bounds), offer);

        Node *rest = only_offered || may_be_indexed(root_, rel_, condition.time)
                         ? rewriting.original
                         : recheck(rewriting);
        return rest != nullptr ? lappend(bounds, rest) : bounds;
    }

    // Where clocks were set back across the value, the IDs that pass a test of local time are not
    // all of those between the bounds. Then, and only then, each row is tested as the query said.
    Node *recheck(const Rewriting &rewriting) const {
        if (!rewriting.condition.test.needs_zone())
            return nullptr;
        Node *value = computed_once(root_, rewriting.condition.value);
        Node *are_exact = rewriting.call(rewriting.are_exact, BOOLOID, value);
        if (const Const *known = NODE_AS(Const, are_exact))
            return DatumGetBool(known->constvalue) ? nullptr : rewriting.original;
        return as_node(make_orclause(list_of({are_exact, rewriting.original})));
    }

    PlannerInfo *root_;
    const RelOptInfo *rel_;
};

} // namespace

void rewrite_conditions(PlannerInfo *root, const RelOptInfo *table) {
    const Rewriter rewriter(root, table);
    rewriter.rewrite_tree(as_node(root->parse->jointree));

    // Row security's conditions, one list for each level of trust.
    List *policies = planner_rt_fetch(table->relid, root)->securityQuals;
    for (int level = 0; level < list_length(policies); level++)
        lfirst(list_nth_cell(policies, level)) = rewriter.rewrite_all(nth<List>(policies, level));
}

List *rewrite_clauses(PlannerInfo *root, const RelOptInfo *rel, List *clauses) {
    return Rewriter(root, rel).rewrite_all(clauses);
}

} // namespace snowflake::pg

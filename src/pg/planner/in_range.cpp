// Planner support for snowflake_in_range.
#include "pg/base/postgres.hpp"

#include "pg/planner/catalog.hpp"
#include "pg/planner/layout_choice.hpp"

extern "C" {
#include "access/stratnum.h"
#include "nodes/supportnodes.h"
}

namespace snowflake::pg {

// Has the planner replace snowflake_in_range with two comparisons, which can use an index and prune
// partitions. An SQL function would be inlined to the same, but would silently lose the index when
// a bound is a subquery or a costly function. Each comparison takes both bounds so that a NULL in
// either still gives NULL.
SQL_FUNCTION(snowflake_in_range_support) {
    const auto *request = NODE_AS(SupportRequestSimplify, PG_GETARG_POINTER(0));
    if (request == nullptr)
        return null_pointer_datum;
    FuncExpr *call = request->fcall;
    if (Node *with_layout = with_columns_layout(request->root, call))
        PG_RETURN_POINTER(with_layout);

    // Every argument is about to be evaluated more than once.
    if (contain_volatile_functions(as_node(call->args)) ||
        expression_returns_set(as_node(call->args)))
        return null_pointer_datum;

    const Node *layout = list_length(call->args) > 3 ? nth(call->args, 3) : nullptr;
    const auto find = [&](const char *name) {
        return find_sibling(request->root, call->funcid, name, {TIMESTAMPTZOID, TIMESTAMPTZOID},
                            layout);
    };
    const Oid first = find("range_first");
    const Oid last = find("range_last");
    Node *last_non_id = call_last_non_id(request->root, call->funcid, layout);
    if (!OidIsValid(first) || !OidIsValid(last) || last_non_id == nullptr)
        return null_pointer_datum;

    const auto compare = [&](int16 strategy, Oid bound) {
        List *span = list_delete_first(copy_of(call->args));
        return compare_id(nth(call->args, 0), strategy, make_call(bound, INT8OID, span));
    };
    Expr *both = make_andclause(list_of(
        {compare(BTGreaterEqualStrategyNumber, first), compare(BTLessEqualStrategyNumber, last)}));

    // This makes the result NULL in the first hour. The planner drops it where that means false.
    const Node *id = nth(call->args, 0);
    Expr *no_time = make_andclause(list_of(
        {compare_id(id, BTGreaterEqualStrategyNumber, as_node(int64_constant(INT8OID, 0))),
         compare_id(id, BTLessEqualStrategyNumber, last_non_id), makeBoolConst(false, true)}));

    // The planner takes our result as already simplified.
    Expr *either = make_orclause(list_of({both, no_time}));
    PG_RETURN_POINTER(eval_const_expressions(request->root, as_node(either)));
}

} // namespace snowflake::pg

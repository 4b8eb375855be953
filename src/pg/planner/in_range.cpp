// Planner support for snowflake_in_range.
#include "pg/base/postgres.hpp"

#include "pg/planner/catalog.hpp"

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
    const FuncExpr *call = request->fcall;

    // Every argument is about to be evaluated twice.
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
    if (!OidIsValid(first) || !OidIsValid(last))
        return null_pointer_datum;

    const auto compare = [&](int16 strategy, Oid bound) {
        List *span = list_delete_first(copy_of(call->args));
        return compare_id(nth(call->args, 0), strategy, make_call(bound, INT8OID, span));
    };
    Expr *both = make_andclause(list_of(
        {compare(BTGreaterEqualStrategyNumber, first), compare(BTLessEqualStrategyNumber, last)}));

    // The planner takes our result as already simplified.
    PG_RETURN_POINTER(eval_const_expressions(request->root, as_node(both)));
}

} // namespace snowflake::pg

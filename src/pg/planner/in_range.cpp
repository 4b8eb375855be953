// Planner support for snowflake_in_range.
#include "pg/base/postgres.hpp"

extern "C" {
#include "access/stratnum.h"
#include "catalog/pg_opfamily.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "nodes/supportnodes.h"
#include "optimizer/optimizer.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"
}

namespace snowflake::pg {
namespace {

// The function `name` that lies in the same schema as this snowflake_in_range, and takes the same
// arguments but for the ID. The search path plays no part.
Oid find_bound_function(Oid in_range, const char *name) {
    Oid *types = nullptr;
    int count = 0;
    get_func_signature(in_range, &types, &count);
    return GetSysCacheOid3(PROCNAMEARGSNSP, Anum_pg_proc_oid, CStringGetDatum(name),
                           PointerGetDatum(buildoidvector(types + 1, count - 1)),
                           ObjectIdGetDatum(get_func_namespace(in_range)));
}

// Builds "id <strategy> bound_function(since, until [, layout])" from a call of snowflake_in_range.
Expr *compare_with_bound(const FuncExpr *call, int16 strategy, Oid bound_function) {
    auto *arguments = static_cast<List *>(copyObjectImpl(call->args));
    auto *id = static_cast<Expr *>(linitial(arguments));
    FuncExpr *bound = makeFuncExpr(bound_function, INT8OID, list_delete_first(arguments),
                                   InvalidOid, InvalidOid, COERCE_EXPLICIT_CALL);
    const Oid comparison = get_opfamily_member(INTEGER_BTREE_FAM_OID, INT8OID, INT8OID, strategy);
    return make_opclause(comparison, BOOLOID, false, id, &bound->xpr, InvalidOid, InvalidOid);
}

} // namespace

// Has the planner replace snowflake_in_range with two comparisons, which can use an index and prune
// partitions. An SQL function would be inlined to the same, but would silently lose the index when
// a bound is a subquery or a costly function. Each comparison takes both bounds so that a NULL in
// either still gives NULL.
SQL_FUNCTION(snowflake_in_range_support) {
    auto *node = reinterpret_cast<Node *>(PG_GETARG_POINTER(0));
    if (!IsA(node, SupportRequestSimplify))
        PG_RETURN_POINTER(nullptr);
    const auto *request = castNode(SupportRequestSimplify, node);
    const FuncExpr *call = request->fcall;

    // Every argument is about to be evaluated twice.
    auto *arguments = reinterpret_cast<Node *>(call->args);
    if (contain_volatile_functions(arguments) || expression_returns_set(arguments))
        PG_RETURN_POINTER(nullptr);

    // pg_upgrade restores our functions one by one, and may plan a table's expressions in between.
    const Oid first = find_bound_function(call->funcid, "snowflake_range_first");
    const Oid last = find_bound_function(call->funcid, "snowflake_range_last");
    if (!OidIsValid(first) || !OidIsValid(last))
        PG_RETURN_POINTER(nullptr);

    Expr *lower = compare_with_bound(call, BTGreaterEqualStrategyNumber, first);
    Expr *upper = compare_with_bound(call, BTLessEqualStrategyNumber, last);
    Expr *both = make_andclause(lappend(lappend(NIL, lower), upper));

    // The planner takes our result as already simplified.
    PG_RETURN_POINTER(eval_const_expressions(request->root, reinterpret_cast<Node *>(both)));
}

} // namespace snowflake::pg

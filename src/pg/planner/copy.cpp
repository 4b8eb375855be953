// Lets COPY insert its rows in batches when a column's default issues an ID.
//
// COPY inserts row by row, more slowly and with far more WAL, if a default calls any volatile
// function but nextval, since the function might read the table. Ours do not. So a default is
// planned as
//
//     COALESCE(issue(<the function>), nextval(0))
//
// snowflake_internal.issue is declared STABLE, and calls the function. It never returns NULL, so
// nextval is never reached, but its presence keeps the expression volatile for everything other
// than COPY. Without it, ADD COLUMN would evaluate the default once, and give every row the same
// ID.
#include "pg/planner/copy.hpp"

#include "pg/planner/catalog.hpp"

extern "C" {
#include "catalog/objectaccess.h"
#include "nodes/supportnodes.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
}

namespace snowflake::pg {
namespace {

struct Issuer {
    FmgrInfo function;
    const void *watched;
};

// The executor would have checked the privilege, had it seen the function. A check while planning
// is not enough, because a domain's constraint is planned once for all of a session's roles.
Issuer *look_up_issuer(Oid function, const FmgrInfo &self) {
    if (!compat::may_execute(function, GetUserId()))
        aclcheck_error(ACLCHECK_NO_PRIV, OBJECT_FUNCTION, get_func_name(function));
    InvokeFunctionExecuteHook(function);

    MemoryContext caller = MemoryContextSwitchTo(self.fn_mcxt);
    auto *issuer = static_cast<Issuer *>(palloc(sizeof(Issuer)));
    fmgr_info(function, &issuer->function);
    issuer->watched = default_watcher.begin(self.fn_expr);
    MemoryContextSwitchTo(caller);
    return issuer;
}

} // namespace

// The first argument is the function's OID. Its type is internal so that SQL cannot make this call.
SQL_FUNCTION(snowflake_issue) {
    FmgrInfo *self = fcinfo->flinfo;
    if (self->fn_extra == nullptr) [[unlikely]]
        self->fn_extra = look_up_issuer(PG_GETARG_OID(0), *self);

    auto &[function, watched] = *static_cast<Issuer *>(self->fn_extra);
    const Datum id = PG_NARGS() > 1 ? FunctionCall1Coll(&function, InvalidOid, PG_GETARG_DATUM(1))
                                    : FunctionCall0Coll(&function, InvalidOid);
    if (watched != nullptr)
        default_watcher.note(watched, DatumGetInt64(id));
    return id;
}

SQL_FUNCTION(snowflake_issue_support) {
    // Only an expression that is planned outside any query, as COPY's defaults are, has no root.
    const auto *request = NODE_AS(SupportRequestSimplify, PG_GETARG_POINTER(0));
    if (request == nullptr || request->root != nullptr)
        return null_pointer_datum;
    const FuncExpr *call = request->fcall;

    // A computed layout might be NULL, and then nextval would be reached.
    Node *layout = call->args == NIL ? nullptr : nth(call->args, 0);
    if (layout != nullptr && !IsA(layout, Const))
        return null_pointer_datum;

    const Oid issue = find_sibling(nullptr, call->funcid, "issue", {INTERNALOID}, layout);
    if (!OidIsValid(issue) || !may_call(nullptr, call->funcid) || !may_call(nullptr, F_NEXTVAL))
        return null_pointer_datum;

    CoalesceExpr *result = makeNode(CoalesceExpr);
    result->coalescetype = INT8OID;
    result->args = list_of({
        make_call(issue, INT8OID, list_of({oid_constant(INTERNALOID, call->funcid), layout})),
        make_call(F_NEXTVAL, INT8OID, list_of({oid_constant(REGCLASSOID, InvalidOid)})),
    });
    result->location = -1;
    PG_RETURN_POINTER(result);
}

} // namespace snowflake::pg

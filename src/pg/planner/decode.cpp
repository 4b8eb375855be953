#include "pg/planner/decode.hpp"

#include "pg/base/internal_schema.hpp"
#include "pg/base/layouts.hpp"
#include "pg/planner/catalog.hpp"
#include "pg/state/database_layout.hpp"

namespace snowflake::pg {
namespace {

// Each column is going to evaluate the arguments for itself.
bool is_cheap(Node *argument) {
    if (const RelabelType *domain = NODE_AS(RelabelType, argument))
        return is_cheap(as_node(domain->arg));
    if (const NamedArgExpr *named = NODE_AS(NamedArgExpr, argument))
        return is_cheap(as_node(named->arg));
    // Many drivers send a layout as text.
    if (const CoerceViaIO *cast = NODE_AS(CoerceViaIO, argument))
        return !IsA(cast->arg, Var) && is_cheap(as_node(cast->arg));
    return IsA(argument, Var) || IsA(argument, Const) || IsA(argument, Param);
}

FuncExpr *sole_call(const RangeTblEntry *entry) {
    if (entry->rtekind != RTE_FUNCTION || !entry->lateral || entry->funcordinality ||
        list_length(entry->functions) != 1)
        return nullptr;
    return NODE_AS(FuncExpr, nth<RangeTblFunction>(entry->functions, 0)->funcexpr);
}

} // namespace

// A support function is not told where its call stands, so it cannot return a set in its place.
// Instead the calls in FROM are changed where they are. The planner simplifies them before anything
// else, and tries to inline each right afterwards. The two functions give the same row, so nothing
// but speed depends on that order.
bool inline_decode_in_from(PlannerInfo *root, Oid decode) {
    const bool inlining_is_over = root->hasLateralRTEs;
    if (root->parse == nullptr || inlining_is_over)
        return false;

    bool inlined = false;
    for (const RangeTblEntry *entry : each<RangeTblEntry>(root->parse->rtable)) {
        FuncExpr *call = sole_call(entry);
        if (call == nullptr || call->funcid != decode ||
            !std::ranges::all_of(each(call->args), is_cheap))
            continue;

        const Node *layout = nullptr;
        for (const Node *argument : each(call->args))
            if (exprType(argument) != INT8OID)
                layout = argument;
        const auto find = [&](const char *name, std::initializer_list<Oid> types) {
            return find_sibling(root, decode, name, types, layout);
        };
        const Oid row = find("decode_row", {INT8OID});
        // Before the update, its columns could not be given the layout of the ID's column.
        if (OidIsValid(row) && is_internal(row) && may_call(root, decode) &&
            OidIsValid(find("snowflake_timestamp", {INT8OID})) &&
            OidIsValid(find("decode_column", {INT8OID, INT4OID}))) {
            call->funcid = row;
            call->funcretset = inlined = true;
        }
    }
    return inlined;
}

// One of the integer columns of snowflake_decode, by its number.
SQL_FUNCTION(snowflake_decode_column) {
    const int64 id = PG_GETARG_INT64(0);
    const int32 column = PG_GETARG_INT32(1);
    const core::Layout &layout = layout_argument(fcinfo, 2);
    if (!check_is_id(id, layout))
        PG_RETURN_NULL();

    const int32 worker_id = layout.worker_of(id);
    switch (column) {
    case 2:
        PG_RETURN_INT32(worker_id);
    case 3:
        PG_RETURN_INT32(layout.sequence_of(id));
    case 4:
        fcinfo->isnull = layout.datacenter_bits == 0;
        PG_RETURN_INT32(layout.datacenter_id(worker_id));
    case 5:
        fcinfo->isnull = layout.datacenter_bits == 0;
        PG_RETURN_INT32(layout.worker_in_dc(worker_id));
    default:
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("snowflake_decode has no integer column number %d", column));
    }
}

} // namespace snowflake::pg

// What snowflake_maintain_partitions must know before it removes anything: the key's layout, which
// numbers have no time, and whether the clock can be trusted.
#include "pg/base/postgres.hpp"

#include "core/generator/leap_watch.hpp"
#include "pg/base/layouts.hpp"
#include "pg/base/timestamps.hpp"
#include "pg/state/slots.hpp"

extern "C" {
#include "access/relation.h"
#include "access/xact.h"
#include "nodes/nodeFuncs.h"
#include "rewrite/rewriteHandler.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
}

namespace snowflake::pg {
namespace {

Node *without_casts(Node *node) {
    if (IsA(node, NamedArgExpr))
        return without_casts(reinterpret_cast<Node *>(castNode(NamedArgExpr, node)->arg));
    if (IsA(node, RelabelType))
        return without_casts(reinterpret_cast<Node *>(castNode(RelabelType, node)->arg));
    if (IsA(node, CoerceViaIO))
        return without_casts(reinterpret_cast<Node *>(castNode(CoerceViaIO, node)->arg));
    if (IsA(node, CoerceToDomain))
        return without_casts(reinterpret_cast<Node *>(castNode(CoerceToDomain, node)->arg));
    return node;
}

// The column's default, if that is a call of snowflake_nextval or snowflake_id.
const FuncExpr *issuing_default(Oid table, int column) {
    Relation relation = relation_open(table, AccessShareLock);
    const bool exists = column >= 1 && column <= RelationGetNumberOfAttributes(relation);
    Node *node = exists ? build_column_default(relation, column) : nullptr;
    relation_close(relation, AccessShareLock);
    if (node == nullptr || !IsA(without_casts(node), FuncExpr))
        return nullptr;

    const FuncExpr *call = castNode(FuncExpr, without_casts(node));
    char *library = nullptr;
    char *symbol = nullptr;
    fmgr_symbol(call->funcid, &library, &symbol);
    const std::string_view name = library != nullptr ? symbol : "";
    return name == "snowflake_nextval" || name == "snowflake_nextval_with_layout" ? call : nullptr;
}

} // namespace

// The layout of a column's default as text, or NULL if that cannot be told. The default is never
// evaluated, since the caller may have more rights than whoever wrote it.
SQL_FUNCTION(snowflake_default_layout) {
    const FuncExpr *call = issuing_default(PG_GETARG_OID(0), PG_GETARG_INT16(1));
    const bool must_be_named = PG_GETARG_BOOL(2);
    if (call == nullptr || (call->args == NIL && must_be_named))
        PG_RETURN_NULL();
    if (call->args == NIL)
        return CStringGetTextDatum(layout_to_cstring(layout_argument(fcinfo, PG_NARGS())));

    Node *argument = without_casts(static_cast<Node *>(linitial(call->args)));
    if (!IsA(argument, Const) || castNode(Const, argument)->constisnull)
        PG_RETURN_NULL();
    Oid output = InvalidOid;
    bool is_varlena = false;
    getTypeOutputInfo(exprType(argument), &output, &is_varlena);
    return CStringGetTextDatum(
        OidOutputFunctionCall(output, castNode(Const, argument)->constvalue));
}

SQL_FUNCTION(snowflake_last_non_id) {
    PG_RETURN_INT64(layout_argument(fcinfo, 0).last_non_id());
}

// The seconds by which the clock has leapt, if that is more than max_clock_leap, or else NULL.
SQL_FUNCTION(snowflake_refused_leap) {
    raise_if_lost("snowflake.max_clock_leap");
    core::SystemClock clock;
    core::LeapWatch::Reading reading =
        leap_watch().measure(clock, floor_unix_ms(GetCurrentTransactionStartTimestamp()));
    // Before the first reading, we only know that the server is no older than the boot clock.
    if (reading.is_first())
        reading.leap_ms = reading.offset_ms - floor_unix_ms(PgStartTime);
    if (max_clock_leap_ms() > 0 && reading.exceeds(max_clock_leap_ms()))
        PG_RETURN_FLOAT8(static_cast<double>(reading.leap_ms) / 1000);

    // Other readings are left to the generator, which logs and counts each leap. But a server that
    // issues no IDs must also be able to accept one, by lifting the limit.
    if (reading.is_first() || (max_clock_leap_ms() == 0 && reading.leap_ms > 0))
        leap_watch().accept(reading);
    PG_RETURN_NULL();
}

} // namespace snowflake::pg

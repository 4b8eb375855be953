// What a column's default does. It is read from its tree and never evaluated, since the caller may
// have more rights than whoever wrote it.
#include "pg/base/postgres.hpp"

#include "pg/base/defaults.hpp"
#include "pg/base/result_row.hpp"
#include "pg/state/database_layout.hpp"

extern "C" {
#include "access/relation.h"
#include "nodes/nodeFuncs.h"
#include "rewrite/rewriteHandler.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/ruleutils.h"
}

namespace snowflake::pg {
namespace {

// The text of a layout or of a string, or null if the argument is not a constant.
char *constant_text(Node *argument) {
    Node *node = without_casts(argument);
    if (!IsA(node, Const) || castNode(Const, node)->constisnull)
        return nullptr;
    Oid output = InvalidOid;
    bool is_varlena = false;
    getTypeOutputInfo(exprType(node), &output, &is_varlena);
    return OidOutputFunctionCall(output, castNode(Const, node)->constvalue);
}

// A stored tree names each function by its OID, and spells its constants as numbers.
bool calls(const char *tree, Oid function) {
    return strstr(tree, psprintf(":funcid %u ", function)) != nullptr;
}

Datum text_datum(const char *text) {
    return text != nullptr ? CStringGetTextDatum(text) : 0;
}

} // namespace

// src/sql/defaults.sql describes the row.
SQL_FUNCTION(snowflake_read_default) {
    const char *tree = text_to_cstring(PG_GETARG_TEXT_PP(0));
    auto *expression = static_cast<Node *>(stringToNode(tree));
    FuncExpr *call = outer_call(expression);
    const char *function = issues_id(call) ? get_func_name(call->funcid) : nullptr;
    Node *argument = function != nullptr ? argument_of(call) : nullptr;
    const char *sql =
        argument != nullptr ? deparse_expression(argument, NIL, false, false) : nullptr;
    const char *layout = argument != nullptr ? constant_text(argument) : nullptr;
    const bool is_cast = strip_implicit_coercions(expression) != reinterpret_cast<Node *>(call);
    const bool uses_sequence =
        calls(tree, F_NEXTVAL) || calls(tree, F_CURRVAL) || calls(tree, F_LASTVAL);

    return result_row<6>(
        fcinfo,
        {text_datum(function), BoolGetDatum(is_cast), text_datum(sql), text_datum(layout),
         BoolGetDatum(call != nullptr && call->funcid == F_NEXTVAL), BoolGetDatum(uses_sequence)},
        {function == nullptr, function == nullptr, sql == nullptr, layout == nullptr, false,
         false});
}

SQL_FUNCTION(snowflake_database_layout) {
    return layout_to_datum(database_layout());
}

// The layout of a column's default, or its domain's, as text. NULL if that cannot be told.
SQL_FUNCTION(snowflake_default_layout) {
    const int column = PG_GETARG_INT16(1);
    const bool must_be_named = PG_GETARG_BOOL(2);
    Relation table = relation_open(PG_GETARG_OID(0), AccessShareLock);
    const bool exists = column >= 1 && column <= RelationGetNumberOfAttributes(table);
    const FuncExpr *call = outer_call(exists ? build_column_default(table, column) : nullptr);
    relation_close(table, AccessShareLock);

    if (!issues_id(call) || (call->args == NIL && must_be_named))
        PG_RETURN_NULL();
    const char *layout =
        call->args == NIL ? layout_to_cstring(database_layout()) : constant_text(argument_of(call));
    fcinfo->isnull = layout == nullptr;
    return text_datum(layout);
}

} // namespace snowflake::pg

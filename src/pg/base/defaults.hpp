// Recognizes the call in a column's default.
#pragma once

#include "pg/base/postgres.hpp"

extern "C" {
#include "nodes/primnodes.h"
}

namespace snowflake::pg {

inline Node *without_name(Node *node) {
    return IsA(node, NamedArgExpr) ? reinterpret_cast<Node *>(castNode(NamedArgExpr, node)->arg)
                                   : node;
}

inline Node *without_casts(Node *node) {
    if (IsA(node, RelabelType))
        return without_casts(reinterpret_cast<Node *>(castNode(RelabelType, node)->arg));
    if (IsA(node, CoerceViaIO))
        return without_casts(reinterpret_cast<Node *>(castNode(CoerceViaIO, node)->arg));
    if (IsA(node, CoerceToDomain))
        return without_casts(reinterpret_cast<Node *>(castNode(CoerceToDomain, node)->arg));
    if (IsA(node, FuncExpr) && (castNode(FuncExpr, node)->funcformat == COERCE_EXPLICIT_CAST ||
                                castNode(FuncExpr, node)->funcformat == COERCE_IMPLICIT_CAST))
        return without_casts(static_cast<Node *>(linitial(castNode(FuncExpr, node)->args)));
    return node;
}

// The call that gives the expression its value, if there is one.
inline FuncExpr *outer_call(Node *expression) {
    Node *node = expression != nullptr ? without_casts(expression) : nullptr;
    return node != nullptr && IsA(node, FuncExpr) ? castNode(FuncExpr, node) : nullptr;
}

// Whether it calls snowflake_nextval or snowflake_id, in whatever schema.
inline bool issues_id(const FuncExpr *call) {
    if (call == nullptr)
        return false;
    char *library = nullptr;
    char *symbol = nullptr;
    fmgr_symbol(call->funcid, &library, &symbol);
    const std::string_view name = library != nullptr ? symbol : "";
    return name == "snowflake_nextval" || name == "snowflake_nextval_with_layout";
}

inline Node *argument_of(const FuncExpr *call) {
    return call->args != NIL ? without_name(static_cast<Node *>(linitial(call->args))) : nullptr;
}

} // namespace snowflake::pg

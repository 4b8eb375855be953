// The server's nodes and lists, without a cast on every line. Nothing here has a destructor, so an
// error may pass through it.
#pragma once

#include "pg/base/postgres.hpp"

#include "pg/planner/compat.hpp"

extern "C" {
#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "optimizer/optimizer.h"
#include "utils/lsyscache.h"
}

// The node as a `type`, or null if it is null or something else.
// NOLINTNEXTLINE(bugprone-macro-parentheses): a type cannot stand in parentheses
#define NODE_AS(type, node) (static_cast<type *>(if_tagged(node, T_##type)))

namespace snowflake::pg {

inline void *if_tagged(void *node, NodeTag tag) {
    return node != nullptr && nodeTag(node) == tag ? node : nullptr;
}

inline Node *as_node(void *node) {
    return static_cast<Node *>(node);
}

inline Expr *as_expr(void *node) {
    return static_cast<Expr *>(node);
}

template <typename T>
T *copy_of(const T *node) {
    return static_cast<T *>(copyObjectImpl(node));
}

template <typename T = Node>
T *nth(const List *list, int position) {
    return static_cast<T *>(list_nth(list, position));
}

// For a range-based for. The list must not change meanwhile.
template <typename T = Node>
std::span<T *const> each(const List *list) {
    static_assert(sizeof(ListCell) == sizeof(void *));
    return {reinterpret_cast<T *const *>(list_head(list)), static_cast<size_t>(list_length(list))};
}

// Leaves out the null ones.
inline List *list_of(std::initializer_list<void *> nodes) {
    List *list = NIL;
    for (void *node : nodes)
        if (node != nullptr)
            list = lappend(list, node);
    return list;
}

inline Node *make_call(Oid function, Oid result_type, List *arguments) {
    return as_node(makeFuncExpr(function, result_type, arguments, InvalidOid, InvalidOid,
                                COERCE_EXPLICIT_CALL));
}

inline Const *int64_constant(Oid type, int64 value) {
    return makeConst(type, -1, InvalidOid, sizeof(int64), Int64GetDatum(value), false, true);
}

inline Const *oid_constant(Oid type, Oid value) {
    return makeConst(type, -1, InvalidOid, get_typlen(type), ObjectIdGetDatum(value), false, true);
}

// A node's place in the query's text serves as a mark, because every copy keeps it and no query can
// forge it. To the server, any negative place means that there is none.
inline constexpr int marked = -2;

// Whether `test` accepts any node of the expression.
template <typename Test>
bool any_node(void *expression, Test test) {
    constexpr auto walk = [](Node *node, void *context) {
        return any_node(node, *static_cast<Test *>(context));
    };
    return expression != nullptr &&
           (test(as_node(expression)) || compat::walk_children(as_node(expression), walk, &test));
}

// The same for all expressions of a query. Of a query within it, `test` sees only the Query node.
template <typename Test>
bool any_node_of_query(Query *query, Test test) {
    constexpr auto walk = [](Node *node, void *context) {
        return any_node(node, *static_cast<Test *>(context));
    };
    return compat::walk_query(query, walk, &test);
}

// A copy of the expression, with whatever `replace` returns for a node in that node's place. Where
// it returns null, the node is kept.
template <typename Replace>
Node *replace_nodes(void *expression, Replace replace) {
    constexpr auto mutate = [](Node *node, void *context) {
        return replace_nodes(node, *static_cast<Replace *>(context));
    };
    if (expression == nullptr)
        return nullptr;
    Node *replacement = replace(as_node(expression));
    return replacement != nullptr ? replacement
                                  : compat::mutate_children(as_node(expression), mutate, &replace);
}

} // namespace snowflake::pg

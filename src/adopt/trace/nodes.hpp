// PostgreSQL's lists and trees, and the differences between versions in those trees.
#pragma once

#include "pg/base/postgres.hpp"

extern "C" {
#include "catalog/pg_type.h"
#include "nodes/nodeFuncs.h"
#include "nodes/parsenodes.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
}

#include <new>
#include <type_traits>

namespace snowflake::pg::trace {

// A List of pointers to T. Like the List, a copy is stale once the original has grown.
template <typename T>
struct ListOf {
    List *list = NIL;

    struct Iterator {
        const List *list;
        int index;

        T *operator*() const { return static_cast<T *>(list_nth(list, index)); }
        void operator++() { index++; }
        bool operator!=(const Iterator &other) const { return index != other.index; }
    };

    Iterator begin() const { return {list, 0}; }
    Iterator end() const { return {list, size()}; }
    int size() const { return list_length(list); }
    bool empty() const { return list == NIL; }
    // Null if there is no such element.
    T *at(int index) const {
        return index >= 0 && index < size() ? *Iterator{list, index} : nullptr;
    }
    void set(int index, T *element) { lfirst(list_nth_cell(list, index)) = element; }
    ListOf copy() const { return {list_copy(list)}; }
    void add(T *element) { list = lappend(list, const_cast<std::remove_const_t<T> *>(element)); }
    static ListOf of(T *element) {
        ListOf one;
        one.add(element);
        return one;
    }
};

template <typename T>
T *allocate(const T &value, MemoryContext memory = CurrentMemoryContext) {
    static_assert(std::is_trivially_destructible_v<T>);
    return new (MemoryContextAlloc(memory, sizeof(T))) T(value);
}

// The first element with this name, or null.
template <typename T>
T *named(ListOf<T> list, std::string_view name) {
    for (T *each : list)
        if (each != nullptr && each->name != nullptr && each->name == name)
            return each;
    return nullptr;
}

inline bool is_among(const char *name, std::initializer_list<std::string_view> names) {
    return name != nullptr && std::ranges::find(names, std::string_view(name)) != names.end();
}

inline Node *as_node(void *node) {
    return static_cast<Node *>(node);
}

inline void make_null(A_Const &literal) {
#if PG_VERSION_NUM >= 150000
    literal.isnull = true;
#else
    literal.val.type = T_Null;
#endif
}

// The type that an SQL/JSON function is to return, or null.
inline TypeName *json_result_type([[maybe_unused]] Node *node) {
#if PG_VERSION_NUM >= 170000
    if (IsA(node, JsonOutput))
        return castNode(JsonOutput, node)->typeName;
    if (IsA(node, JsonTableColumn))
        return castNode(JsonTableColumn, node)->typeName;
#endif
    return nullptr;
}

// Null unless the node is a name or a string.
inline const char *name_in(Node *node) {
    return node != nullptr && IsA(node, String) ? strVal(node) : nullptr;
}

enum class Tree : std::uint8_t { raw, analyzed };

// Calls `visit` once with each child of a node.
template <typename Visit>
void for_children(Tree tree, Node *node, Visit visit) {
    bool (*const callback)(Node *, void *) = [](Node *child, void *context) {
        if (child != nullptr)
            (*static_cast<Visit *>(context))(child);
        return false;
    };
#if PG_VERSION_NUM >= 160000
    const auto walker = callback;
#else
    const auto walker = reinterpret_cast<bool (*)()>(reinterpret_cast<void (*)()>(callback));
#endif
    if (tree == Tree::analyzed) {
        expression_tree_walker(node, walker, &visit);
        return;
    }
    // The columns of SET (a, b) = ... share their source.
    if (!IsA(node, MultiAssignRef) || castNode(MultiAssignRef, node)->colno == 1)
        raw_expression_tree_walker(node, walker, &visit);
    // The server's walker leaves these out.
    if (IsA(node, CommonTableExpr) && castNode(CommonTableExpr, node)->cycle_clause != nullptr) {
        callback(castNode(CommonTableExpr, node)->cycle_clause->cycle_mark_value, &visit);
        callback(castNode(CommonTableExpr, node)->cycle_clause->cycle_mark_default, &visit);
    }
}

// Whether a raw statement reads or writes rows.
inline bool is_query(const Node *statement) {
#if PG_VERSION_NUM >= 150000
    if (IsA(statement, MergeStmt))
        return true;
#endif
    return IsA(statement, SelectStmt) || IsA(statement, InsertStmt) || IsA(statement, UpdateStmt) ||
           IsA(statement, DeleteStmt);
}

// Calls `visit` with each condition of a MERGE, and the list of what it then stores.
template <typename Visit>
void for_merge_actions([[maybe_unused]] const Query &query, [[maybe_unused]] Visit visit) {
#if PG_VERSION_NUM >= 150000
    for (MergeAction *action : ListOf<MergeAction>{query.mergeActionList})
        visit(action->qual, action->targetList);
#endif
#if PG_VERSION_NUM >= 170000
    visit(query.mergeJoinCondition, NIL);
#endif
}

// The expressions that a range table entry's columns merely stand for, if any.
inline List *aliased_expressions(const RangeTblEntry &entry) {
#if PG_VERSION_NUM >= 180000
    if (entry.rtekind == RTE_GROUP)
        return entry.groupexprs;
#endif
    return entry.rtekind == RTE_JOIN ? entry.joinaliasvars : NIL;
}

} // namespace snowflake::pg::trace

// The differences between the planners of the server versions that we support.
#pragma once

#include "pg/base/postgres.hpp"

extern "C" {
#include "access/htup_details.h"
#include "access/stratnum.h"
#include "catalog/pg_proc.h"
#include "commands/copyfrom_internal.h"
#include "nodes/nodeFuncs.h"
#include "nodes/pathnodes.h"
#include "optimizer/pathnode.h"
#include "optimizer/plancat.h"
#include "utils/acl.h"
#include "utils/date.h"
#include "utils/rel.h"
#include "utils/syscache.h"
#include "utils/timestamp.h"
#if PG_VERSION_NUM >= 190000
#include "nodes/miscnodes.h"
#endif
}

namespace snowflake::pg::compat {

// Has `Visit` see each table of a query, with its indexes, as the planner first meets it.
template <void (*Visit)(PlannerInfo *, RelOptInfo *)>
void hook_tables() {
#if PG_VERSION_NUM >= 190000
    static const build_simple_rel_hook_type next = build_simple_rel_hook;
    build_simple_rel_hook = [](PlannerInfo *root, RelOptInfo *rel, RangeTblEntry *entry) {
        if (next != nullptr)
            next(root, rel, entry);
        if (entry->rtekind == RTE_RELATION)
            Visit(root, rel);
    };
#else
    static const get_relation_info_hook_type next = get_relation_info_hook;
    get_relation_info_hook = [](PlannerInfo *root, Oid table, bool inherited, RelOptInfo *rel) {
        if (next != nullptr)
            next(root, table, inherited, rel);
        Visit(root, rel);
    };
#endif
}

inline bool may_execute(Oid function, Oid role) {
#if PG_VERSION_NUM >= 160000
    return object_aclcheck(ProcedureRelationId, function, role, ACL_EXECUTE) == ACLCHECK_OK;
#else
    return pg_proc_aclcheck(function, role, ACL_EXECUTE) == ACLCHECK_OK;
#endif
}

// Before 16, the server declares its callbacks without their parameters.
template <typename To, typename From>
To cast_callback(From callback) {
    return reinterpret_cast<To>(reinterpret_cast<void (*)()>(callback));
}

inline bool walk_children(Node *node, bool (*walker)(Node *, void *), void *context) {
#if PG_VERSION_NUM >= 160000
    return expression_tree_walker_impl(node, walker, context);
#else
    return expression_tree_walker(node, cast_callback<bool (*)()>(walker), context);
#endif
}

inline bool walk_query(Query *query, bool (*walker)(Node *, void *), void *context) {
#if PG_VERSION_NUM >= 160000
    return query_tree_walker_impl(query, walker, context, 0);
#else
    return query_tree_walker(query, cast_callback<bool (*)()>(walker), context, 0);
#endif
}

inline bool walk_raw_children(Node *node, bool (*walker)(Node *, void *)) {
#if PG_VERSION_NUM >= 160000
    return raw_expression_tree_walker_impl(node, walker, nullptr);
#else
    return raw_expression_tree_walker(node, cast_callback<bool (*)()>(walker), nullptr);
#endif
}

// The lists of assignments in ON CONFLICT and in the actions of MERGE.
inline List *further_assignments(const Query *query) {
    List *lists =
        query->onConflict != nullptr ? lappend(NIL, query->onConflict->onConflictSet) : NIL;
#if PG_VERSION_NUM >= 150000
    for (int i = 0; i < list_length(query->mergeActionList); i++)
        lists = lappend(lists, list_nth_node(MergeAction, query->mergeActionList, i)->targetList);
#endif
    return lists;
}

// Null if COPY runs no default for the column.
inline const ExprState *default_in_copy(const CopyFromStateData &copy, int column) {
#if PG_VERSION_NUM >= 160000
    return TupleDescAttr(RelationGetDescr(copy.rel), column - 1)->attisdropped
               ? nullptr
               : copy.defexprs[column - 1];
#else
    const int *place = std::find(copy.defmap, copy.defmap + copy.num_defaults, column - 1);
    return place != copy.defmap + copy.num_defaults ? copy.defexprs[place - copy.defmap] : nullptr;
#endif
}

// What the columns of this entry stand for, if it merely passes expressions on.
inline List *aliased_expressions(const RangeTblEntry *entry) {
#if PG_VERSION_NUM >= 180000
    if (entry->rtekind == RTE_GROUP)
        return entry->groupexprs;
#endif
    return entry->rtekind == RTE_JOIN ? entry->joinaliasvars : NIL;
}

// From 18, a NOT NULL may be yet to be validated.
inline bool is_not_null([[maybe_unused]] const RelOptInfo *rel, [[maybe_unused]] Oid table,
                        AttrNumber column) {
#if PG_VERSION_NUM >= 170000
    return bms_is_member(column, rel->notnullattnums);
#else
    HeapTuple tuple = SearchSysCacheCopy2(ATTNUM, ObjectIdGetDatum(table), Int16GetDatum(column));
    return tuple != nullptr && reinterpret_cast<Form_pg_attribute>(GETSTRUCT(tuple))->attnotnull;
#endif
}

inline bool is_descending(const PathKey &key) {
#if PG_VERSION_NUM >= 180000
    return key.pk_cmptype == COMPARE_GT;
#else
    return key.pk_strategy == BTGreaterStrategyNumber;
#endif
}

// Runs the paths one after the other.
inline Path *append_paths(PlannerInfo *root, RelOptInfo *rel, List *paths, List *order) {
#if PG_VERSION_NUM >= 190000
    return &create_append_path(root, rel, {paths, NIL, NIL}, order, nullptr, 0, false, rel->rows)
                ->path;
#else
    return &create_append_path(root, rel, paths, NIL, order, nullptr, 0, false, rel->rows)->path;
#endif
}

inline Node *mutate_children(Node *node, Node *(*mutator)(Node *, void *), void *context) {
#if PG_VERSION_NUM >= 160000
    return expression_tree_mutator_impl(node, mutator, context);
#else
    return expression_tree_mutator(node, cast_callback<Node *(*)()>(mutator), context);
#endif
}

// These two give an infinity for a value that timestamptz cannot hold.
inline TimestampTz date_to_timestamptz(DateADT date) {
#if PG_VERSION_NUM >= 190000
    ErrorSaveContext ignored{T_ErrorSaveContext, false, false, nullptr};
    return date2timestamptz_safe(date, reinterpret_cast<Node *>(&ignored));
#else
    int overflow = 0;
    return date2timestamptz_opt_overflow(date, &overflow);
#endif
}

inline TimestampTz local_to_timestamptz(Timestamp local) {
#if PG_VERSION_NUM >= 190000
    ErrorSaveContext ignored{T_ErrorSaveContext, false, false, nullptr};
    return timestamp2timestamptz_safe(local, reinterpret_cast<Node *>(&ignored));
#else
    int overflow = 0;
    return timestamp2timestamptz_opt_overflow(local, &overflow);
#endif
}

} // namespace snowflake::pg::compat

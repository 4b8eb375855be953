// How the server's functions for tables and indexes differ between versions.
#pragma once

#include <utility>

#include "pg/base/compat.hpp"

extern "C" {
#include "access/nbtxlog.h"
#include "access/tableam.h"
#include "access/xact.h"
#include "catalog/index.h"
#include "commands/defrem.h"
#include "nodes/nodeFuncs.h"
#include "rewrite/rewriteHandler.h"
#include "utils/rel.h"
#include "utils/syscache.h"
}

namespace snowflake::pg::compat {

inline void define_index(Oid table, IndexStmt *statement) {
    DefineIndex(
#if PG_VERSION_NUM >= 190000
        nullptr,
#endif
        table, statement, InvalidOid, InvalidOid, InvalidOid,
#if PG_VERSION_NUM >= 160000
        -1,
#endif
        false, /* check_rights */ false, false, false, /* quiet */ true);
}

inline void rebuild_indexes(Oid table) {
    ReindexParams parameters{};
#if PG_VERSION_NUM >= 170000
    reindex_relation(nullptr, table, REINDEX_REL_PROCESS_TOAST, &parameters);
#else
    reindex_relation(table, REINDEX_REL_PROCESS_TOAST, &parameters);
#endif
}

inline bool nulls_are_distinct([[maybe_unused]] Relation index) {
#if PG_VERSION_NUM >= 150000
    return !index->rd_index->indnullsnotdistinct;
#else
    return true;
#endif
}

// From 18, a NOT NULL constraint may be NOT VALID.
inline bool has_no_nulls(Relation table, int place) {
#if PG_VERSION_NUM >= 180000
    return TupleDescCompactAttr(table->rd_att, place)->attnullability == ATTNULLABLE_VALID;
#else
    return TupleDescAttr(table->rd_att, place)->attnotnull;
#endif
}

inline bool is_analyzed(Relation table, AttrNumber number) {
#if PG_VERSION_NUM >= 180000
    if (TupleDescAttr(table->rd_att, number - 1)->attgenerated == ATTRIBUTE_GENERATED_VIRTUAL)
        return false;
#endif
    HeapTuple row = SearchSysCache2(ATTNUM, table->rd_id, Int16GetDatum(number));
    bool is_default = false; // from 17, the default is NULL
    const Datum target = SysCacheGetAttr(ATTNUM, row, Anum_pg_attribute_attstattarget, &is_default);
    ReleaseSysCache(row);
    return is_default || DatumGetInt16(target) != 0;
}

// A virtual column, which came with 18, is NULL in a stored row. This puts its expression there.
inline Node *expand_virtual_columns(Node *expression, [[maybe_unused]] Relation table) {
#if PG_VERSION_NUM >= 180000
    return expand_generated_columns_in_expr(expression, table, 1);
#else
    return expression;
#endif
}

inline bool walk_expression(Node *node, bool (*walker)(Node *, void *), void *context) {
#if PG_VERSION_NUM >= 160000
    return expression_tree_walker_impl(node, walker, context);
#else
    return expression_tree_walker(
        node, reinterpret_cast<bool (*)()>(reinterpret_cast<void (*)()>(walker)), context);
#endif
}

// Returns false, and does not wait, if another transaction has got there first.
inline bool try_delete(Relation table, ItemPointer row) {
    TM_FailureData failure;
    const CommandId command = GetCurrentCommandId(true);
#if PG_VERSION_NUM >= 190000
    return table_tuple_delete(table, row, command, 0, nullptr, nullptr, false, &failure) == TM_Ok;
#else
    return table_tuple_delete(table, row, command, nullptr, nullptr, false, &failure, false) ==
           TM_Ok;
#endif
}

// The relation cache notes which files are new in this transaction, since those may go without WAL
// and be truncated in place. This is for when `from` hands its new file to `to`, for an old one.
inline void move_new_file_mark(Relation from, Relation to) {
    from->rd_createSubid = InvalidSubTransactionId;
#if PG_VERSION_NUM >= 160000
    from->rd_newRelfilelocatorSubid = from->rd_firstRelfilelocatorSubid = InvalidSubTransactionId;
    RelationAssumeNewRelfilelocator(to);
#else
    from->rd_newRelfilenodeSubid = from->rd_firstRelfilenodeSubid = InvalidSubTransactionId;
    RelationAssumeNewRelfilenode(to);
#endif
}

inline void exchange_sizes(FormData_pg_class &one, FormData_pg_class &other) {
    std::swap(one.relpages, other.relpages);
    std::swap(one.reltuples, other.reltuples);
    std::swap(one.relallvisible, other.relallvisible);
#if PG_VERSION_NUM >= 180000
    std::swap(one.relallfrozen, other.relallfrozen);
#endif
}

// A WAL record whose only effect is a recovery conflict with snapshots that do not see `horizon`.
inline xl_btree_reuse_page conflict_record(Relation table, FullTransactionId horizon) {
    xl_btree_reuse_page record{};
#if PG_VERSION_NUM >= 160000
    record.locator = table->rd_locator;
    record.snapshotConflictHorizon = horizon;
#else
    record.node = table->rd_node;
    record.latestRemovedFullXid = horizon;
#endif
    return record;
}

} // namespace snowflake::pg::compat

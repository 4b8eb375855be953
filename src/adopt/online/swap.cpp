// The swap. Tables are emptied, widened by the ordinary plan, and then given their shadows' files.
// All of it is one transaction, and the old files stay until that commits. The server's
// swap_relation_files() and finish_heap_swap() are the model for what must move with a file.
#include "adopt/online/shadow.hpp"

extern "C" {
#include "access/genam.h"
#include "access/relation.h"
#include "access/table.h"
#include "access/toast_internals.h"
#include "catalog/dependency.h"
#include "catalog/heap.h"
#include "catalog/indexing.h"
#include "catalog/namespace.h"
#include "catalog/objectaccess.h"
#include "catalog/pg_inherits.h"
#include "commands/tablecmds.h"
#include "executor/spi.h"
#include "storage/bufmgr.h"
#include "storage/lmgr.h"
#include "storage/predicate.h"
#include "tcop/utility.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"
}

namespace snowflake::pg::online {
namespace {

// The plan makes indexes anew, so they are known by name.
struct Parked {
    Oid table;
    Oid copy;
    List *index_names;
    List *index_copies;
    // A rule that the table gains while it is empty has not been checked against its rows.
    List *unique_copies;
    Bitmapset *not_null;
};

std::span<const Oid> to_oids(ArrayType *array) {
    if (array_contains_nulls(array))
        ereport(ERROR, errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED), errmsg("a table must not be null"));
    return {reinterpret_cast<const Oid *>(ARR_DATA_PTR(array)),
            static_cast<size_t>(ArrayGetNItems(ARR_NDIM(array), ARR_DIMS(array)))};
}

// A vacuum locks a TOAST table apart from its table.
void lock_storage(const Shadow &shadow, LOCKMODE mode) {
    for (Relation heap : {shadow.table, shadow.copy, shadow.log}) {
        LockRelationOid(heap->rd_id, mode);
        if (heap->rd_rel->reltoastrelid != InvalidOid)
            LockRelationOid(heap->rd_rel->reltoastrelid, mode);
    }
}

// Empties a table as TRUNCATE would, but unseen by triggers and by logical decoding.
Parked park(Oid table) {
    const Shadow shadow = open_shadow(table, AccessExclusiveLock);
    CheckTableNotInUse(shadow.table, "online adoption");
    lock_storage(shadow, AccessExclusiveLock);
    if (!settle(shadow))
        report_change(shadow.table);

    Parked parked{table, shadow.copy->rd_id, NIL, NIL, NIL, nullptr};
    for (int i = 0; i < shadow.table->rd_att->natts; i++)
        if (compat::has_no_nulls(shadow.table, i))
            parked.not_null = bms_add_member(parked.not_null, i);
    const List *indexes = RelationGetIndexList(shadow.table);
    for (int i = 0; i < list_length(indexes); i++) {
        Relation index = index_open(list_nth_oid(indexes, i), AccessExclusiveLock);
        const Oid copy = find_part(table, index_part(index->rd_id));
        // An invalid index would pass for valid after being built on no rows.
        if (copy == InvalidOid || !index->rd_index->indisvalid)
            report_change(shadow.table);
        parked.index_names = lappend(parked.index_names, pstrdup(RelationGetRelationName(index)));
        parked.index_copies = lappend_oid(parked.index_copies, copy);
        if (index->rd_index->indisunique)
            parked.unique_copies = lappend_oid(parked.unique_copies, copy);
        index_close(index, NoLock);
    }

    TransferPredicateLocksToHeapRelation(shadow.table);
    compat::give_new_file(shadow.table);
    if (shadow.table->rd_rel->reltoastrelid != InvalidOid) {
        Relation toast = table_open(shadow.table->rd_rel->reltoastrelid, NoLock);
        compat::give_new_file(toast);
        table_close(toast, NoLock);
    }
    close_shadow(shadow);
    compat::rebuild_indexes(table);
    return parked;
}

// The plan makes foreign keys again. They hold as they did, since no value changes. But to check a
// referring table that is not parked would read it under the lock, and against a parked table it
// would fail. So its keys are made valid with no check, as CREATE TABLE makes them.
std::span<const Oid> referrers;
ProcessUtility_hook_type next_process_utility = nullptr;

bool has_referrer(const RangeVar *name) {
    const Oid table = RangeVarGetRelid(name, NoLock, true);
    const List *family = table != InvalidOid ? find_all_inheritors(table, NoLock, nullptr) : NIL;
    return std::ranges::any_of(referrers, [&](Oid each) { return list_member_oid(family, each); });
}

void process_utility(PlannedStmt *plan, const char *query, bool read_only_tree,
                     ProcessUtilityContext context, ParamListInfo parameters,
                     QueryEnvironment *environment, DestReceiver *destination,
                     QueryCompletion *completion) {
    if (!referrers.empty() && IsA(plan->utilityStmt, AlterTableStmt) &&
        has_referrer(castNode(AlterTableStmt, plan->utilityStmt)->relation)) {
        plan = static_cast<PlannedStmt *>(copyObjectImpl(plan));
        const List *commands = castNode(AlterTableStmt, plan->utilityStmt)->cmds;
        for (int i = 0; i < list_length(commands); i++)
            if (const AlterTableCmd *command = list_nth_node(AlterTableCmd, commands, i);
                command->subtype == AT_AddConstraint &&
                castNode(Constraint, command->def)->contype == CONSTR_FOREIGN)
                castNode(Constraint, command->def)->skip_validation = true;
    }
    next_process_utility(plan, query, read_only_tree, context, parameters, environment, destination,
                         completion);
}

void run_plan(const char *statement, std::span<const Oid> unchecked) {
    // The hook stays, because a library that the plan loads may put its own on top.
    if (next_process_utility == nullptr) {
        next_process_utility =
            ProcessUtility_hook != nullptr ? ProcessUtility_hook : standard_ProcessUtility;
        ProcessUtility_hook = process_utility;
    }
    const std::span<const Oid> outer = std::exchange(referrers, unchecked);
    PG_TRY();
    {
        SPI_connect();
        if (SPI_execute(statement, false, 0) < 0)
            elog(ERROR, "could not run the plan");
        SPI_finish();
    }
    PG_FINALLY();
    { referrers = outer; }
    PG_END_TRY();
    CommandCounterIncrement();
}

// Whether one relation can read the other's files. Nothing is taken on trust from the plan.
bool has_same_format(Relation one, Relation other) {
    if (one->rd_rel->relam != other->rd_rel->relam ||
        one->rd_rel->relowner != other->rd_rel->relowner ||
        one->rd_rel->relpersistence != other->rd_rel->relpersistence ||
        one->rd_att->natts != other->rd_att->natts)
        return false;
    for (int i = 0; i < one->rd_att->natts; i++)
        if (!is_same_column(*TupleDescAttr(one->rd_att, i), *TupleDescAttr(other->rd_att, i)))
            return false;
    return true;
}

bool is_same_index(Relation one, Relation other) {
    if (!has_same_format(one, other) || !other->rd_index->indisvalid ||
        one->rd_index->indnkeyatts != other->rd_index->indnkeyatts ||
        !equal(RelationGetIndexExpressions(one), RelationGetIndexExpressions(other)) ||
        !equal(RelationGetIndexPredicate(one), RelationGetIndexPredicate(other)))
        return false;
    for (int16 i = 0; i < one->rd_index->indnatts; i++) {
        const auto number = static_cast<int16>(i + 1);
        if (one->rd_index->indkey.values[i] != other->rd_index->indkey.values[i])
            return false;
        if (i < one->rd_index->indnkeyatts &&
            (one->rd_indoption[i] != other->rd_indoption[i] ||
             one->rd_indcollation[i] != other->rd_indcollation[i] ||
             get_index_column_opclass(one->rd_id, number) !=
                 get_index_column_opclass(other->rd_id, number) ||
             !is_same_options(get_attoptions(one->rd_id, number),
                              get_attoptions(other->rd_id, number))))
            return false;
    }
    return true;
}

// A column that ANALYZE passes over keeps what it has, as it does in a rewrite.
void take_statistics(Relation real, Relation copy) {
    for (AttrNumber number = 1; number <= real->rd_rel->relnatts; number++)
        RemoveStatistics((compat::is_analyzed(real, number) ? real : copy)->rd_id, number);
    CommandCounterIncrement();
    CopyStatistics(copy->rd_id, real->rd_id);
}

// Gives a table or an index the files and the statistics of its copy, which gets its empty files.
void exchange(Relation real, Relation copy) {
    take_statistics(real, copy);
    Relation catalog = table_open(RelationRelationId, RowExclusiveLock);
    HeapTuple real_row = SearchSysCacheCopy1(RELOID, real->rd_id);
    HeapTuple copy_row = SearchSysCacheCopy1(RELOID, copy->rd_id);
    auto &one = *reinterpret_cast<Form_pg_class>(GETSTRUCT(real_row));
    auto &other = *reinterpret_cast<Form_pg_class>(GETSTRUCT(copy_row));
    std::swap(one.relfilenode, other.relfilenode);
    std::swap(one.reltablespace, other.reltablespace);
    std::swap(one.relfrozenxid, other.relfrozenxid);
    std::swap(one.relminmxid, other.relminmxid);
    compat::exchange_sizes(one, other);
    // Rows name their TOAST table by its OID, so that moves whole. Either side may have none.
    std::swap(one.reltoastrelid, other.reltoastrelid);
    for (const auto &[gains, loses] : {std::pair{&one, &other}, std::pair{&other, &one}})
        if (gains->reltoastrelid != InvalidOid &&
            changeDependencyFor(RelationRelationId, gains->reltoastrelid, RelationRelationId,
                                loses->oid, gains->oid) != 1)
            elog(ERROR, "could not move TOAST table %u", gains->reltoastrelid);
    CatalogTupleUpdate(catalog, &real_row->t_self, real_row);
    CatalogTupleUpdate(catalog, &copy_row->t_self, copy_row);
    table_close(catalog, RowExclusiveLock);

    InvokeObjectPostAlterHookArg(RelationRelationId, real->rd_id, 0, InvalidOid, true);
    compat::move_new_file_mark(real, copy);
    RelationCloseSmgr(real);
    RelationCloseSmgr(copy);
}

Oid copy_of_index(const Parked &parked, Relation index) {
    for (int i = 0; i < list_length(parked.index_names); i++)
        if (strcmp(static_cast<char *>(list_nth(parked.index_names, i)),
                   RelationGetRelationName(index)) == 0)
            return list_nth_oid(parked.index_copies, i);
    return InvalidOid;
}

void put_in_place(const Parked &parked) {
    Relation table = table_open(parked.table, NoLock);
    Relation copy = table_open(parked.copy, NoLock);
    CheckTableNotInUse(table, "online adoption");
    // An UPDATE or a DELETE has found no rows, and has left only its lock.
    if (RelationGetNumberOfBlocks(table) != 0 ||
        CheckRelationLockedByMe(table, RowExclusiveLock, false))
        ereport(
            ERROR, errcode(ERRCODE_OBJECT_IN_USE),
            errmsg("table \"%s\" was written to during its swap", RelationGetRelationName(table)),
            errhint("Disable the event trigger that writes to it, and run the command again."));
    if (!has_same_format(table, copy))
        report_change(table);
    for (int i = 0; i < table->rd_att->natts; i++)
        if (compat::has_no_nulls(table, i) && !bms_is_member(i, parked.not_null))
            report_change(table);
    const List *indexes = RelationGetIndexList(table);
    for (int i = 0; i < list_length(indexes); i++) {
        Relation index = index_open(list_nth_oid(indexes, i), AccessExclusiveLock);
        if (copy_of_index(parked, index) == InvalidOid)
            report_change(table);
        Relation index_copy = index_open(copy_of_index(parked, index), AccessExclusiveLock);
        if (!is_same_index(index, index_copy) ||
            (index->rd_index->indisunique &&
             !list_member_oid(parked.unique_copies, index_copy->rd_id)))
            report_change(table);
        exchange(index, index_copy);
        index_close(index, NoLock);
        index_close(index_copy, NoLock);
    }
    exchange(table, copy);
    table_close(copy, NoLock);
    CommandCounterIncrement();
    drop_shadow(table);

    if (const Oid toast = table->rd_rel->reltoastrelid; toast != InvalidOid) {
        RenameRelationInternal(toast, psprintf("pg_toast_%u", parked.table), true, false);
        RenameRelationInternal(toast_get_valid_index(toast, AccessExclusiveLock),
                               psprintf("pg_toast_%u_index", parked.table), true, true);
        CommandCounterIncrement();
        ResetRelRewrite(toast);
    }
    // Every row has every column now, and a value for missing ones could be of the old type.
    RelationClearMissing(table);
    table_close(table, NoLock);
    CommandCounterIncrement();
}

} // namespace

SQL_FUNCTION(snowflake_hold_shadow) {
    const Shadow shadow = open_shadow(PG_GETARG_OID(0), ShareUpdateExclusiveLock);
    lock_storage(shadow, ShareUpdateExclusiveLock);
    close_shadow(shadow);
    PG_RETURN_VOID();
}

SQL_FUNCTION(snowflake_swap_storage) {
    const std::span<const Oid> tables = to_oids(PG_GETARG_ARRAYTYPE_P(0));
    const std::span<const Oid> unchecked = to_oids(PG_GETARG_ARRAYTYPE_P(1));
    for (const Oid referrer : unchecked)
        table_close(open_own_table(referrer, AccessExclusiveLock), NoLock);
    const std::span parked(static_cast<Parked *>(palloc(tables.size() * sizeof(Parked))),
                           tables.size());
    for (size_t i = 0; i < tables.size(); i++)
        parked[i] = park(tables[i]);
    run_plan(text_to_cstring(PG_GETARG_TEXT_PP(2)), unchecked);
    for (const Parked &each : parked)
        put_in_place(each);
    PG_RETURN_VOID();
}

} // namespace snowflake::pg::online

// Getting a table's rows into its shadow: the trigger, the copy, and the replay of the log.
#include "adopt/online/shadow.hpp"

#include <new>

extern "C" {
#include "access/genam.h"
#include "access/heapam.h"
#include "access/xloginsert.h"
#include "catalog/dependency.h"
#include "commands/trigger.h"
#include "executor/executor.h"
#include "funcapi.h"
#include "storage/lmgr.h"
#include "storage/procarray.h"
#include "utils/array.h"
#include "utils/datum.h"
#include "utils/fmgroids.h"
#include "utils/hsearch.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"
#include "utils/timestamp.h"
}

namespace snowflake::pg::online {
namespace {

// An entry of the log has a place: where the row lay in the table, and then 1 for a loss. So a
// row's gain sorts before its loss. The bookmark has a place below 0.
constexpr int64 place_of(BlockNumber page, OffsetNumber offset = 0, bool is_loss = false) {
    return int64{page} << 17 | int64{offset} << 1 | (is_loss ? 1 : 0);
}

// The entries from one place to just before another, in order.
struct LogScan {
    Relation index;
    SysScanDesc scan;

    LogScan(const Shadow &shadow, Snapshot snapshot, int64 from, int64 to)
        : index(index_open(find_part(shadow.table->rd_id, "places"), AccessShareLock)) {
        const auto column = static_cast<AttrNumber>(shadow.log->rd_att->natts);
        std::array<ScanKeyData, 2> keys{};
        ScanKeyInit(&keys[0], column, BTGreaterEqualStrategyNumber, F_INT8GE, Int64GetDatum(from));
        ScanKeyInit(&keys[1], column, BTLessStrategyNumber, F_INT8LT, Int64GetDatum(to));
        scan = systable_beginscan_ordered(shadow.log, index, snapshot, 2, keys.data());
    }
    HeapTuple next() const { return systable_getnext_ordered(scan, ForwardScanDirection); }
    void end() const {
        systable_endscan_ordered(scan);
        index_close(index, AccessShareLock);
    }
};

int64 place_of(const Shadow &shadow, HeapTuple entry) {
    bool is_null = false;
    return DatumGetInt64(
        heap_getattr(entry, shadow.log->rd_att->natts, shadow.log->rd_att, &is_null));
}

Datum widen(Datum number, int length) {
    return length == 8 ? number
                       : Int64GetDatum(length == 2 ? DatumGetInt16(number) : DatumGetInt32(number));
}

Datum widen_array(Datum value) {
    ArrayType *array = DatumGetArrayTypeP(value);
    if (ARR_ELEMTYPE(array) == INT8OID)
        return value;
    int16 length = 0;
    bool by_value = false;
    char alignment = 0;
    get_typlenbyvalalign(ARR_ELEMTYPE(array), &length, &by_value, &alignment);
    Datum *elements = nullptr;
    bool *nulls = nullptr;
    int count = 0;
    deconstruct_array(array, ARR_ELEMTYPE(array), length, by_value, alignment, &elements, &nulls,
                      &count);
    for (Datum &element : std::span(elements, count))
        element = widen(element, length);
    return PointerGetDatum(construct_md_array(elements, nulls, ARR_NDIM(array), ARR_DIMS(array),
                                              ARR_LBOUND(array), INT8OID, 8, true,
                                              TYPALIGN_DOUBLE));
}

bool is_same_row(TupleTableSlot *row, HeapTuple other) {
    for (int i = 0; i < row->tts_tupleDescriptor->natts; i++) {
        const FormData_pg_attribute &column = *TupleDescAttr(row->tts_tupleDescriptor, i);
        bool is_null = false;
        const Datum value = heap_getattr(other, i + 1, row->tts_tupleDescriptor, &is_null);
        if (!column.attisdropped && (is_null != row->tts_isnull[i] ||
                                     (!is_null && !datum_image_eq(value, row->tts_values[i],
                                                                  column.attbyval, column.attlen))))
            return false;
    }
    return true;
}

bool is_ours(HeapTuple row) {
    return TransactionIdIsCurrentTransactionId(HeapTupleHeaderGetXmin(row->t_data));
}

bool try_delete(Relation heap, HeapTuple row) {
    ItemPointerData where = row->t_self;
    if (is_ours(row)) // a command cannot delete what it has inserted
        CommandCounterIncrement();
    return compat::try_delete(heap, &where);
}

// A search for one of many equal rows passes all that were deleted before it. So it notes where the
// next ones lie, twice as many each time, for the rest of the statement.
struct Spares {
    struct Entry {
        Datum hash;
        List *rows;
        int wanted;
    };
    MemoryContext memory;
    HTAB *entries;

    Entry *find(Datum hash) const {
        if (entries == nullptr)
            return nullptr;
        return static_cast<Entry *>(hash_search(entries, &hash, HASH_FIND, nullptr));
    }

    // Returns whether that is enough for now.
    bool add(Datum hash, const ItemPointerData &row) {
        HASHCTL shape{};
        shape.keysize = sizeof(Datum);
        shape.entrysize = sizeof(Entry);
        shape.hcxt = memory;
        if (entries == nullptr)
            entries = hash_create("equal rows", 16, &shape, HASH_ELEM | HASH_BLOBS | HASH_CONTEXT);
        bool is_known = false;
        auto &entry = *static_cast<Entry *>(hash_search(entries, &hash, HASH_ENTER, &is_known));
        if (!is_known)
            entry = {hash, NIL, 1};
        MemoryContext outer = MemoryContextSwitchTo(memory);
        entry.rows = lappend(entry.rows, memcpy(palloc(sizeof(row)), &row, sizeof(row)));
        MemoryContextSwitchTo(outer);
        if (list_length(entry.rows) < entry.wanted)
            return false;
        entry.wanted *= 2;
        return true;
    }
};

// Writes to the shadow or the log, and to its indexes.
struct Writer {
    Relation heap;
    EState *state = CreateExecutorState();
    ResultRelInfo *target = static_cast<ResultRelInfo *>(palloc(sizeof(ResultRelInfo)));
    TupleTableSlot *row;

    explicit Writer(Relation relation)
        : heap(relation), row(MakeSingleTupleTableSlot(heap->rd_att, &TTSOpsVirtual)) {
        InitResultRelInfo(target, heap, 0, nullptr, 0);
        ExecOpenIndices(target, false);
        GetPerTupleExprContext(state)->ecxt_scantuple = row;
    }

    void insert() const {
        table_tuple_insert(heap, row, GetCurrentCommandId(true), TABLE_INSERT_NO_LOGICAL, nullptr);
        for (int i = 0; i < target->ri_NumIndices; i++) {
            IndexInfo *info = target->ri_IndexRelationInfo[i];
            if (info->ii_PredicateState == nullptr)
                info->ii_PredicateState = ExecPrepareQual(info->ii_Predicate, state);
            if (!info->ii_ReadyForInserts ||
                !ExecQual(info->ii_PredicateState, GetPerTupleExprContext(state)))
                continue;
            std::array<Datum, INDEX_MAX_KEYS> values{};
            std::array<bool, INDEX_MAX_KEYS> nulls{};
            FormIndexDatum(info, row, state, values.data(), nulls.data());
            index_insert(target->ri_IndexRelationDescs[i], values.data(), nulls.data(),
                         &row->tts_tid, heap, UNIQUE_CHECK_NO, false, info);
        }
    }

    int place_of_index(Oid index) const {
        for (int i = 0; i < target->ri_NumIndices; i++)
            if (target->ri_IndexRelationDescs[i]->rd_id == index)
                return i;
        elog(ERROR, "could not find index %u of a table's copy", index);
    }

    Datum row_hash(Oid finder) const {
        Datum hash = 0;
        bool is_null = false;
        FormIndexDatum(target->ri_IndexRelationInfo[place_of_index(finder)], row, state, &hash,
                       &is_null);
        return hash;
    }

    // Looks for a row like ours, until `accept` takes one.
    template <typename Accept>
    bool find(Oid finder, Datum hash, Snapshot snapshot, const Accept &accept) const {
        const int i = place_of_index(finder);
        ScanKeyData key;
        ScanKeyInit(&key, /* an expression */ 0, BTEqualStrategyNumber, F_INT8EQ, hash);
        SysScanDesc scan =
            systable_beginscan_ordered(heap, target->ri_IndexRelationDescs[i], snapshot, 1, &key);
        HeapTuple found = nullptr;
        do
            found = systable_getnext_ordered(scan, ForwardScanDirection);
        while (found != nullptr && !(is_same_row(row, found) && accept(found)));
        systable_endscan_ordered(scan);
        return found != nullptr;
    }

    // Like a foreign key's trigger, this must see rows that are newer than the caller's snapshot.
    bool remove(Oid finder, Spares &spares) const {
        const Datum hash = row_hash(finder);
        bool is_done = false;
        for (Spares::Entry *entry = spares.find(hash);
             !is_done && entry != nullptr && entry->rows != NIL;) {
            // Another row may have taken its place since.
            auto *spare = static_cast<ItemPointer>(llast(entry->rows));
            entry->rows = list_delete_last(entry->rows);
            TupleTableSlot *slot = table_slot_create(heap, nullptr);
            if (table_tuple_fetch_row_version(heap, spare, SnapshotSelf, slot)) {
                HeapTuple found = ExecFetchSlotHeapTuple(slot, false, nullptr);
                is_done = is_same_row(row, found) && try_delete(heap, found);
            }
            ExecDropSingleTupleTableSlot(slot);
            pfree(spare);
        }
        if (!is_done)
            find(finder, hash, SnapshotSelf, [&](HeapTuple found) {
                if (is_done)
                    return spares.add(hash, found->t_self);
                is_done = try_delete(heap, found);
                return false;
            });
        return is_done;
    }

    void end() const {
        ExecCloseIndices(target);
        ExecDropSingleTupleTableSlot(row);
        FreeExecutorState(state);
    }
};

// With no row, it writes the bookmark.
void write_entry(const Shadow &shadow, TupleTableSlot *row, int64 place) {
    const Writer log(shadow.log);
    const int count = shadow.log->rd_att->natts - 1;
    if (row != nullptr)
        convert(row, log.row, count);
    else
        ExecStoreAllNullTuple(log.row);
    log.row->tts_values[count] = Int64GetDatum(place);
    log.row->tts_isnull[count] = false;
    log.insert();
    log.end();
}

// Another trigger may change a row before ours hears that it was inserted. The loss is then in the
// log already, and the two cancel out.
bool cancel_loss(const Shadow &shadow, int64 place) {
    const LogScan losses(shadow, SnapshotSelf, place, place + 1);
    HeapTuple entry = losses.next();
    while (entry != nullptr && !is_ours(entry))
        entry = losses.next();
    const bool is_cancelled = entry != nullptr && try_delete(shadow.log, entry);
    losses.end();
    return is_cancelled;
}

// The indexes' functions run as the client and in its search path, just as they have for the table.
// So they refuse no row that the table has taken.
void mirror(const Shadow &shadow, Oid finder, Spares &spares, TupleTableSlot *row, bool is_loss) {
    const BlockNumber page = ItemPointerGetBlockNumber(&row->tts_tid);
    const OffsetNumber offset = ItemPointerGetOffsetNumber(&row->tts_tid);
    bool is_done = false;
    if (shadow.copy != nullptr) {
        const Writer copy(shadow.copy);
        convert(row, copy.row, shadow.copy->rd_att->natts);
        if (!is_loss && !cancel_loss(shadow, place_of(page, offset, true)))
            copy.insert();
        is_done = !is_loss || copy.remove(finder, spares);
        copy.end();
    }
    if (!is_done)
        write_entry(shadow, row, place_of(page, offset, is_loss));
}

// Copies the rows that a snapshot sees in some pages, and returns their number.
int64 copy_pages(const Shadow &shadow, Snapshot snapshot, BlockNumber from, BlockNumber to) {
    ItemPointerData first;
    ItemPointerData last;
    ItemPointerSet(&first, from, FirstOffsetNumber);
    ItemPointerSet(&last, to - 1, MaxOffsetNumber);
    TableScanDesc scan = table_beginscan_tidrange(shadow.table, snapshot, &first, &last
#if PG_VERSION_NUM >= 190000
                                                  ,
                                                  SO_NONE
#endif
    );
    TupleTableSlot *source = table_slot_create(shadow.table, nullptr);
    TupleDesc columns = CreateTupleDescCopy(shadow.copy->rd_att); // which slots need not release
    BulkInsertState bulk = GetBulkInsertState();
    std::array<TupleTableSlot *, 500> batch{};
    int64 rows = 0;
    for (bool has_more = true; has_more;) {
        size_t count = 0;
        for (; count < batch.size(); count++) {
            has_more = table_scan_getnextslot_tidrange(scan, ForwardScanDirection, source);
            if (!has_more)
                break;
            if (batch[count] == nullptr)
                batch[count] = MakeSingleTupleTableSlot(columns, &TTSOpsHeapTuple);
            convert(source, batch[count], columns->natts);
            ExecMaterializeSlot(batch[count]);
        }
        table_multi_insert(shadow.copy, batch.data(), static_cast<int>(count),
                           GetCurrentCommandId(true), 0, bulk);
        rows += static_cast<int64>(count);
    }
    FreeBulkInsertState(bulk);
    ExecDropSingleTupleTableSlot(source);
    table_endscan(scan);
    return rows;
}

// What a batch returns: how many rows it took, and how much of the whole job is done, from 0 to 1.
Datum batch_result(FunctionCallInfo fcinfo, int64 rows, double done) {
    TupleDesc columns = nullptr;
    get_call_result_type(fcinfo, nullptr, &columns);
    std::array values{Int64GetDatum(rows), Float8GetDatum(done)};
    std::array nulls{false, false};
    return HeapTupleGetDatum(heap_form_tuple(BlessTupleDesc(columns), values.data(), nulls.data()));
}

MemoryContext new_scratch_memory() {
    return AllocSetContextCreate(CurrentMemoryContext, "snowflake rows", ALLOCSET_DEFAULT_SIZES);
}

} // namespace

void convert(TupleTableSlot *from, TupleTableSlot *to, int count) {
    slot_getallattrs(from);
    ExecClearTuple(to);
    for (int i = 0; i < count; i++) {
        const FormData_pg_attribute &column = *TupleDescAttr(to->tts_tupleDescriptor, i);
        Datum value = from->tts_values[i];
        to->tts_isnull[i] = from->tts_isnull[i] || column.attisdropped;
        if (!to->tts_isnull[i] && column.atttypid == INT8OID)
            value = widen(value, TupleDescAttr(from->tts_tupleDescriptor, i)->attlen);
        else if (!to->tts_isnull[i] && column.atttypid == INT8ARRAYOID)
            value = widen_array(value);
        to->tts_values[i] = value;
    }
    ExecStoreVirtualTuple(to);
}

std::optional<Bookmark> read_bookmark(const Shadow &shadow) {
    Snapshot snapshot = RegisterSnapshot(GetLatestSnapshot());
    const LogScan scan(shadow, snapshot, PG_INT64_MIN, 0);
    std::optional<Bookmark> bookmark;
    if (HeapTuple entry = scan.next())
        bookmark = {static_cast<BlockNumber>(-1 - place_of(shadow, entry)),
                    HeapTupleHeaderGetXmin(entry->t_data), entry->t_self};
    scan.end();
    UnregisterSnapshot(snapshot);
    return bookmark;
}

void write_bookmark(const Shadow &shadow, BlockNumber next_page) {
    if (std::optional<Bookmark> old = read_bookmark(shadow))
        simple_heap_delete(shadow.log, &old->row);
    write_entry(shadow, nullptr, -1 - int64{next_page});
    CommandCounterIncrement();
}

// Rows in later pages are newer than the trigger.
bool is_copied(const Shadow &shadow) {
    const std::optional<Bookmark> bookmark = read_bookmark(shadow);
    return bookmark && bookmark->next_page >= fact(*shadow.trigger, Fact::pages);
}

// What the trigger applies is visible just when the change itself is. What we copy or replay is
// visible later, so a snapshot must see the last transaction that did so.
bool settle(const Shadow &shadow) {
    const LogScan entries(shadow, SnapshotSelf, 0, PG_INT64_MAX);
    const bool is_empty = entries.next() == nullptr;
    entries.end();
    const std::optional<Bookmark> bookmark = read_bookmark(shadow);
    if (!is_empty || !bookmark || !is_copied(shadow) ||
        !TransactionIdPrecedes(bookmark->writer, GetOldestNonRemovableTransactionId(shadow.copy)))
        return false;

    // That took in the standbys that send feedback. The others end older snapshots, as they do when
    // a vacuum removes rows. Freezing the bookmark has had the same effect.
    if (XLogStandbyInfoActive() && TransactionIdIsNormal(bookmark->writer)) {
        FullTransactionId writer = ReadNextFullTransactionId();
        writer.value -= XidFromFullTransactionId(writer) - bookmark->writer;
        xl_btree_reuse_page record = compat::conflict_record(shadow.copy, writer);
        XLogBeginInsert();
        XLogRegisterData(reinterpret_cast<char *>(&record), SizeOfBtreeReusePage);
        XLogInsert(RM_BTREE_ID, XLOG_BTREE_REUSE_PAGE);
    }
    return true;
}

SQL_FUNCTION(snowflake_mirror_change) {
    const auto *event = reinterpret_cast<TriggerData *>(fcinfo->context);
    if (!CALLED_AS_TRIGGER(fcinfo) || !event->tg_trigger->tgisinternal ||
        event->tg_trigger->tgisclone)
        ereport(ERROR, errcode(ERRCODE_E_R_I_E_TRIGGER_PROTOCOL_VIOLATED),
                errmsg("only online adoption may make a trigger of this function"));
    const Oid table = event->tg_relation->rd_id;
    Shadow shadow{event->tg_relation, nullptr,
                  table_open(find_part(table, "log"), RowExclusiveLock), event->tg_trigger};
    if (is_same_storage(shadow.table, *shadow.trigger, shadow.log)) {
        // There is no finder until the copy is done. A client never waits for an index to be built.
        const Oid finder = find_part(table, "finder");
        const Oid copy = find_part(table, "shadow");
        if (finder != InvalidOid && ConditionalLockRelationOid(copy, RowExclusiveLock))
            shadow.copy = table_open(copy, NoLock);
        // An index that is gone from the table must not see a client's row, or refuse it.
        if (shadow.copy != nullptr && orphaned_indexes(shadow) != NIL)
            table_close(std::exchange(shadow.copy, nullptr), RowExclusiveLock);
        FmgrInfo &call = *fcinfo->flinfo;
        if (call.fn_extra == nullptr)
            call.fn_extra = new (MemoryContextAlloc(call.fn_mcxt, sizeof(Spares)))
                Spares{call.fn_mcxt, nullptr};
        Spares &spares = *static_cast<Spares *>(call.fn_extra);
        mirror(shadow, finder, spares, event->tg_trigslot,
               !TRIGGER_FIRED_BY_INSERT(event->tg_event));
        if (TRIGGER_FIRED_BY_UPDATE(event->tg_event))
            mirror(shadow, finder, spares, event->tg_newslot, false);
        if (shadow.copy != nullptr)
            table_close(shadow.copy, NoLock);
    }
    table_close(shadow.log, NoLock);
    return null_pointer_datum;
}

// Copies the next pages. Whatever changes to them its snapshot sees are in the copy, so their
// entries leave the log. Those that it does not see stay, whenever they are committed.
SQL_FUNCTION(snowflake_copy_rows) {
    constexpr BlockNumber stride = 32;
    const TimestampTz end = TimestampTzPlusMilliseconds(GetCurrentTimestamp(), PG_GETARG_INT32(1));
    const Shadow shadow = open_shadow(PG_GETARG_OID(0), AccessShareLock);
    const BlockNumber pages = fact(*shadow.trigger, Fact::pages);
    const BlockNumber first = read_bookmark(shadow).value_or(Bookmark{}).next_page;
    Snapshot snapshot = RegisterSnapshot(GetLatestSnapshot());
    MemoryContext scratch = new_scratch_memory();
    BlockNumber next = first;
    int64 rows = 0;
    while (next < pages && (next == first || GetCurrentTimestamp() < end)) {
        CHECK_FOR_INTERRUPTS();
        const BlockNumber from = next;
        next += std::min(stride, pages - next);
        MemoryContext outer = MemoryContextSwitchTo(scratch);
        rows += copy_pages(shadow, snapshot, from, next);
        const LogScan entries(shadow, snapshot, place_of(from), place_of(next));
        while (HeapTuple entry = entries.next())
            simple_heap_delete(shadow.log, &entry->t_self);
        entries.end();
        MemoryContextSwitchTo(outer);
        MemoryContextReset(scratch);
    }
    UnregisterSnapshot(snapshot);
    if (next != first)
        write_bookmark(shadow, next);
    close_shadow(shadow);
    return batch_result(fcinfo, rows, next == pages ? 1 : static_cast<double>(next) / pages);
}

// Applies entries of the log. It is done when the shadow is settled. The log cannot outgrow it,
// because by now the trigger writes to the shadow.
SQL_FUNCTION(snowflake_replay_log) {
    const TimestampTz end = TimestampTzPlusMilliseconds(GetCurrentTimestamp(), PG_GETARG_INT32(1));
    const Shadow shadow = open_shadow(PG_GETARG_OID(0), AccessShareLock);
    const Oid finder = find_part(shadow.table->rd_id, "finder");
    if (finder == InvalidOid)
        report_change(shadow.table);
    Snapshot snapshot = RegisterSnapshot(GetLatestSnapshot());
    const List *orphans = orphaned_indexes(shadow);
    for (int i = 0; i < list_length(orphans); i++) {
        const ObjectAddress index{RelationRelationId, list_nth_oid(orphans, i), 0};
        LockRelationOid(shadow.copy->rd_id, AccessExclusiveLock);
        performDeletion(&index, DROP_RESTRICT, PERFORM_DELETION_INTERNAL);
        CommandCounterIncrement();
    }
    Spares spares{CurrentMemoryContext, nullptr};
    TupleTableSlot *source = MakeSingleTupleTableSlot(shadow.log->rd_att, &TTSOpsHeapTuple);
    const Owner owner(shadow.copy);
    const Writer copy(shadow.copy);
    const LogScan entries(shadow, snapshot, 0, PG_INT64_MAX);
    int64 rows = 0;
    bool lacks_a_row = false;
    for (HeapTuple entry = entries.next();
         entry != nullptr && (rows == 0 || GetCurrentTimestamp() < end); entry = entries.next()) {
        CHECK_FOR_INTERRUPTS();
        ResetPerTupleExprContext(copy.state);
        MemoryContext outer = MemoryContextSwitchTo(GetPerTupleMemoryContext(copy.state));
        convert(ExecStoreHeapTuple(entry, source, false), copy.row, shadow.copy->rd_att->natts);
        const bool is_loss = (place_of(shadow, entry) & 1) != 0;
        if (!is_loss)
            copy.insert();
        // A loss waits if its row's gain is still to come, or if a client is deleting its like.
        if (!is_loss || copy.remove(finder, spares)) {
            simple_heap_delete(shadow.log, &entry->t_self);
            rows++;
        } else if (!copy.find(finder, copy.row_hash(finder), snapshot,
                              [](HeapTuple) { return true; })) {
            lacks_a_row = true;
        }
        MemoryContextSwitchTo(outer);
    }
    entries.end();
    copy.end();
    owner.leave();
    ExecDropSingleTupleTableSlot(source);
    UnregisterSnapshot(snapshot);
    if (rows == 0 && lacks_a_row)
        ereport(
            ERROR, errcode(ERRCODE_DATA_CORRUPTED),
            errmsg("the copy of table \"%s\" lacks a row", RelationGetRelationName(shadow.table)),
            errdetail("The table itself is unharmed."),
            errhint("Run \"pg_snowflake adopt --abort\", and begin again."));
    if (rows > 0)
        write_bookmark(shadow, fact(*shadow.trigger, Fact::pages));
    const bool is_settled = rows == 0 && settle(shadow);
    close_shadow(shadow);
    return batch_result(fcinfo, rows, is_settled ? 1 : 0);
}

} // namespace snowflake::pg::online

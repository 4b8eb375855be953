// Reads and writes the rows of snowflake_state, below SQL and outside the transaction.
//
// A write's record precedes, in the WAL, that of any row which holds an ID under the new horizon:
// so whichever copy has that row has the horizon too, with no flush of ours.
#include "pg/state/state_rows.hpp"

#include "pg/base/layouts.hpp"

extern "C" {
#include "access/generic_xlog.h"
#include "access/htup_details.h"
#include "access/xact.h"
#include "access/xlog.h"
#include "catalog/pg_am_d.h"
#include "catalog/pg_type_d.h"
#include "storage/bufmgr.h"
#include "storage/predicate.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"
}

namespace snowflake::pg {
namespace {

enum Column : int { worker_id, last_ts, lead_ms, run_id, layout_recorded, layout, column_count };

// The layout's type has no fixed OID, so it is known by its length.
constexpr std::array<Oid, layout> builtin_types{INT4OID, INT8OID, INT4OID, INT8OID, BOOLOID};

XLogRecPtr rows_lsn = InvalidXLogRecPtr;

// A column that was added and dropped again stays in the descriptor for good, so it is no fault.
bool has_our_columns(TupleDesc columns) {
    for (int i = column_count; i < columns->natts; i++)
        if (!TupleDescAttr(columns, i)->attisdropped)
            return false;
    if (columns->natts < column_count)
        return false;
    for (int i = 0; i < column_count; i++) {
        const FormData_pg_attribute *column = TupleDescAttr(columns, i);
        const bool fits = i == layout ? column->attlen == sizeof(core::Layout)
                                      : column->atttypid == builtin_types[i];
        if (!fits || column->attisdropped || !column->attnotnull)
            return false;
    }
    return true;
}

HeapTuple form_tuple(Relation table, const StateRow &row) {
    const std::array<Datum, column_count> ours{
        Int32GetDatum(row.worker_id),      Int64GetDatum(row.last_ms),
        Int32GetDatum(row.lead_ms),        Int64GetDatum(row.run_id),
        BoolGetDatum(row.layout_recorded), PointerGetDatum(&row.layout)};

    TupleDesc columns = RelationGetDescr(table);
    auto *values = static_cast<Datum *>(palloc0(columns->natts * sizeof(Datum)));
    auto *nulls = static_cast<bool *>(palloc0(columns->natts * sizeof(bool)));
    std::copy(ours.begin(), ours.end(), values);
    std::fill(nulls + column_count, nulls + columns->natts, true);
    return heap_form_tuple(columns, values, nulls);
}

// The caller has locked the buffer. A pin is not enough, since we write in place: it could show a
// horizon that is not yet in the WAL.
StoredRow read_tuple(Relation table, HeapTuple tuple) {
    std::array<Datum, column_count> values{};
    for (int i = 0; i < column_count; i++) {
        bool is_null = false;
        values[i] = heap_getattr(tuple, i + 1, RelationGetDescr(table), &is_null);
        if (is_null)
            ereport(ERROR, errcode(ERRCODE_DATA_CORRUPTED),
                    errmsg("table \"%s\" contains a null value", RelationGetRelationName(table)));
    }

    const HeapTupleHeaderData *header = tuple->t_data;
    return {{DatumGetInt32(values[worker_id]), DatumGetInt64(values[last_ts]),
             DatumGetInt32(values[lead_ms]), DatumGetInt64(values[run_id]),
             DatumGetBool(values[layout_recorded]), datum_to_layout(values[layout])},
            tuple->t_self,
            HeapTupleHeaderXminFrozen(header) && (header->t_infomask & HEAP_XMAX_INVALID) != 0};
}

// The tuple at a location, on a locked page or its copy. Its t_data is null if there is none.
HeapTupleData find_tuple(Page page, const ItemPointerData &location) {
    HeapTupleData tuple{};
    tuple.t_self = location;
    const OffsetNumber offset = ItemPointerGetOffsetNumber(&location);
    if (offset <= PageGetMaxOffsetNumber(page) && ItemIdIsNormal(PageGetItemId(page, offset))) {
        ItemId item = PageGetItemId(page, offset);
        tuple.t_data = reinterpret_cast<HeapTupleHeader>(PageGetItem(page, item));
        tuple.t_len = ItemIdGetLength(item);
    }
    return tuple;
}

bool is_unchanged(Relation table, Buffer buffer, const StoredRow &old) {
    HeapTupleData tuple = find_tuple(BufferGetPage(buffer), old.location);
    if (tuple.t_data == nullptr)
        return false;
    const StoredRow found = read_tuple(table, &tuple);
    return found.permanent && found.values == old.values;
}

} // namespace

void check_state_table(Relation table) {
    const FormData_pg_class *entry = table->rd_rel;
    List *indexes = entry->relhasindex ? RelationGetIndexList(table) : NIL;
    if (indexes != NIL || entry->relkind != RELKIND_RELATION || entry->relam != HEAP_TABLE_AM_OID ||
        entry->relpersistence != RELPERSISTENCE_PERMANENT ||
        !has_our_columns(RelationGetDescr(table)))
        ereport(
            ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
            errmsg("table \"%s\" has been altered", RelationGetRelationName(table)),
            errdetail("It must be a logged heap table, with its original columns and no index."),
            errhint("Undo the change."));
}

RowScan::RowScan(Relation table)
    : scan_(table_beginscan_strat(table, SnapshotSelf, 0, nullptr, false, false)) {}

std::optional<StoredRow> RowScan::next() {
    HeapTuple tuple = heap_getnext(scan_, ForwardScanDirection);
    if (tuple == nullptr) {
        table_endscan(scan_);
        return std::nullopt;
    }
    const Buffer buffer = reinterpret_cast<HeapScanDesc>(scan_)->rs_cbuf;
    LockBuffer(buffer, BUFFER_LOCK_SHARE);
    const StoredRow row = read_tuple(scan_->rs_rd, tuple);
    rows_lsn = std::max(rows_lsn, BufferGetLSNAtomic(buffer));
    LockBuffer(buffer, BUFFER_LOCK_UNLOCK);
    return row;
}

void insert_row(Relation table, const StateRow &row) {
    // heap_insert() would raise this error with the page locked, and so stop all who read the table
    // for as long as the client does not read the message.
    CheckForSerializableConflictIn(table, nullptr, InvalidBlockNumber);
    heap_insert(table, form_tuple(table, row), GetCurrentCommandId(true),
                HEAP_INSERT_FROZEN | HEAP_INSERT_NO_LOGICAL, nullptr);
    rows_lsn = std::max(rows_lsn, XactLastRecEnd);
}

bool overwrite_row(Relation table, const StoredRow &old, const StateRow &row) {
    const HeapTupleData *made = form_tuple(table, row);
    const Buffer buffer = ReadBuffer(table, ItemPointerGetBlockNumber(&old.location));
    LockBuffer(buffer, BUFFER_LOCK_EXCLUSIVE);
    const bool unchanged = is_unchanged(table, buffer, old);
    if (unchanged) {
        // A full image, because a standby's page differs from ours in its hint bits. After a delta,
        // wal_consistency_checking would find that, and stop recovery.
        GenericXLogState *record = GenericXLogStart(table);
        Page copy = GenericXLogRegisterBuffer(record, buffer, GENERIC_XLOG_FULL_IMAGE);
        const HeapTupleData target = find_tuple(copy, old.location);
        memcpy(GETSTRUCT(&target), GETSTRUCT(made), made->t_len - made->t_data->t_hoff);
        GenericXLogFinish(record);
    }
    UnlockReleaseBuffer(buffer);
    rows_lsn = std::max(rows_lsn, XactLastRecEnd);
    return unchanged;
}

XLogRecPtr end_of_rows_in_wal() {
    return rows_lsn;
}

} // namespace snowflake::pg

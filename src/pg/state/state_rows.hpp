// Reads and writes the rows of snowflake_state, below SQL and outside the transaction, as a
// sequence does. So a rollback cannot undo a write, the table does not bloat, and logical
// replication does not stream it.
#pragma once

#include "pg/base/postgres.hpp"

#include "core/generator/table_rules.hpp"

extern "C" {
#include "access/heapam.h"
}

namespace snowflake::pg {

using core::StateRow;
// A row is permanent if it is frozen, and no one is deleting or locking it.
using StoredRow = core::StoredRow<ItemPointerData>;

// Raises an error unless the table is as the install script made it.
void check_state_table(Relation table);

// Yields every committed row, and the current transaction's own, whatever its snapshot.
class RowScan {
public:
    explicit RowScan(Relation table);
    // Ends the scan when it has no more. An abort ends it otherwise.
    std::optional<StoredRow> next();

private:
    TableScanDesc scan_;
};

void insert_row(Relation table, const StateRow &row);

// Returns false, having written nothing, if the row has changed since it was read.
bool overwrite_row(Relation table, const StoredRow &old, const StateRow &row);

// Where the WAL ends that holds all the rows which this backend has read or written.
XLogRecPtr end_of_rows_in_wal();

} // namespace snowflake::pg

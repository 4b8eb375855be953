// Decides when the state table's horizon must be flushed to disk.
//
// A client may keep an ID over a crash and store it afterwards, so a horizon that covers the ID
// must be on disk before it leaves. Two cases need no sync of their own. An ID under the previous
// horizon is covered already, which gives the WAL writer half a margin to flush the next one. And
// the rows of an INSERT follow the horizon in the WAL, so no copy has them without it.
#pragma once

#include "pg/base/postgres.hpp"

namespace snowflake::pg {

// From now on, this backend knows when an INSERT is running, also inside a function.
void watch_inserts();

// To be called with each horizon that this backend has just read from the table, or written to it.
void note_table_horizon(int32 worker_id, int64 horizon_ms);

// To be called when the table has changed, since the rows that held the horizons may be gone.
void forget_table_horizons();

// To be called before an ID from the slow path is handed out. Returns the last millisecond in which
// the hot path may go on without another call.
int64 secure_horizon(int32 worker_id, int64 id_ms);

// Whether some call is waiting for the WAL, and the rows that this backend has read need it too.
bool rows_are_being_flushed();

} // namespace snowflake::pg

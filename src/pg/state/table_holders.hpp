// Tells when it is harmless to ask for an exclusive lock on the state table.
//
// If we queued for the lock behind a dump, every call would queue behind us. But on a busy table
// the lock may never be free. So we queue once each of its holders has been seen to let go.
#pragma once

#include "pg/base/postgres.hpp"

namespace snowflake::pg {

// Returns false if someone still holds a lock after about two seconds.
bool holders_let_go(Oid table);

// A standby replays the lock, and then cancels whoever holds the table there. We cannot see its
// locks, but with hot_standby_feedback we see whether it has a snapshot as old as a dump's. A
// standby without it counts as busy, unless `is_urgent`. To be called again soon, in a new
// transaction.
bool standbys_let_go(bool is_urgent);

// Waits for as long as it takes. As in any wait for a lock, lock_timeout and deadlocks end it.
void wait_until_holders_let_go(Oid table);

} // namespace snowflake::pg

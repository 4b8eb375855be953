// Tells when it is harmless to ask for an exclusive lock on the state table.
//
// If we queued for the lock behind a dump, every call would queue behind us. But on a busy table
// the lock may never be free. So we queue once each of its holders has been seen to let go.
#pragma once

#include "pg/base/postgres.hpp"

namespace snowflake::pg {

// Returns false if someone still holds a lock after about two seconds.
bool holders_let_go(Oid table);

// Waits for as long as it takes. As in any wait for a lock, lock_timeout and deadlocks end it.
void wait_until_holders_let_go(Oid table);

} // namespace snowflake::pg

// The locks that order the writers of a worker id's horizons.
//
// They are heavyweight locks, so a wait can be cancelled and shows in pg_locks. The server sends an
// error to the client before it aborts, and a client that does not read can put that off for ever.
// So a backend that holds or awaits one of these lets go as soon as an error is raised.
#pragma once

#include "pg/base/postgres.hpp"

extern "C" {
#include "storage/lock.h"
}

namespace snowflake::pg {

class RenewalLock {
public:
    // For the state file, which all databases share.
    static RenewalLock of_file(int32 worker_id);
    // For this database's rows. A slow sync of the file does not hold them up, nor they the file.
    static RenewalLock of_rows(int32 worker_id);

    // Calls action() under the lock. Returns false if the lock is busy and `wait` is not set.
    template <typename Action>
    bool hold(bool wait, const Action &action) {
        ErrorContextCallback context{error_context_stack, let_go_on_error, this};
        error_context_stack = &context;
        const bool acquired = acquire(wait);
        if (acquired) {
            action();
            release();
        }
        error_context_stack = context.previous;
        return acquired;
    }

private:
    RenewalLock(Oid database, int32 worker_id, uint16 kind);

    static void let_go_on_error(void *lock);
    bool acquire(bool wait);
    void release();

    LOCKTAG tag_{};
};

} // namespace snowflake::pg

// The locks that order the writers of a worker id's horizons.
#include "pg/state/renewal_lock.hpp"

#include "pg/base/compat.hpp"

extern "C" {
#include "storage/proc.h"
}

namespace snowflake::pg {

// SQL's advisory locks name a database and are of kind 1 or 2, so no user can take one of ours.
RenewalLock::RenewalLock(Oid database, int32 worker_id, uint16 kind) {
    constexpr uint32 snow = 0x534e4f57;
    SET_LOCKTAG_ADVISORY(tag_, database, snow, static_cast<uint32>(worker_id), kind);
}

RenewalLock RenewalLock::of_file(int32 worker_id) {
    return {InvalidOid, worker_id, 2};
}

RenewalLock RenewalLock::of_rows(int32 worker_id) {
    return {MyDatabaseId, worker_id, 3};
}

// Unlike PG_CATCH, a context callback also runs before a FATAL error is sent.
void RenewalLock::let_go_on_error(void *lock) {
    const int category = ERRCODE_TO_CATEGORY(geterrcode());
    if (category == ERRCODE_SUCCESSFUL_COMPLETION || category == ERRCODE_WARNING)
        return;
    LockErrorCleanup(); // leaves the queue, or learns that the lock was granted meanwhile
    static_cast<RenewalLock *>(lock)->release();
}

bool RenewalLock::acquire(bool wait) {
    if (LockAcquire(&tag_, ExclusiveLock, false, true) != LOCKACQUIRE_NOT_AVAIL)
        return true;
    if (!wait)
        return false;

    // The lines of log_lock_waits are written from the queue, and a client may ask to get them too.
    const int nest_level = NewGUCNestLevel();
    (void)set_config_option("client_min_messages", "error", PGC_USERSET, PGC_S_SESSION,
                            GUC_ACTION_SAVE, true, 0, false);
    (void)LockAcquire(&tag_, ExclusiveLock, false, false);
    AtEOXact_GUC(true, nest_level);
    return true;
}

void RenewalLock::release() {
    if (compat::holds_lock(tag_, ExclusiveLock))
        LockRelease(&tag_, ExclusiveLock, false);
}

} // namespace snowflake::pg

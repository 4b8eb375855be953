// What all backends of a server share.
#include "pg/state/shared_memory.hpp"

#include "pg/base/compat.hpp"

#include <new>

extern "C" {
#include "storage/lock.h"
}

namespace snowflake::pg {
namespace {

static_assert(sizeof(SharedMemory) <= size_t{48} * 1024,
              "before 17, it must fit in the server's spare 100 kB");

SharedMemory *shared = nullptr;

// Drawn before the memory is made, since an error after that would leave it half filled.
int64 new_run_id = 0;

void initialize(void *memory) {
    auto *made = new (memory) SharedMemory;
    made->run_id = new_run_id;
    LWLockInitialize(&made->lock, LWLockNewTrancheId());
}

void hint_at_preloading(void * /*argument*/) {
    if (geterrcode() == ERRCODE_OUT_OF_MEMORY)
        errhint("Add \"snowflake\" to shared_preload_libraries and restart the server, so that it "
                "reserves its shared memory.");
}

void attach() {
    if (!pg_strong_random(&new_run_id, sizeof new_run_id))
        ereport(ERROR, errcode(ERRCODE_INTERNAL_ERROR),
                errmsg("could not generate a random run id"));
    new_run_id |= 1; // rows that users add have run_id 0

    ErrorContextCallback context{error_context_stack, hint_at_preloading, nullptr};
    error_context_stack = &context;
    shared = static_cast<SharedMemory *>(
        compat::attach_shared_memory("snowflake", sizeof(SharedMemory), initialize));
    error_context_stack = context.previous;

    LWLockRegisterTranche(shared->lock.tranche, "snowflake");
}

// The caller holds the lock.
core::Slot *look_up(SharedMemory &memory, int32 worker_id) {
    for (int i = 0; i < memory.slots_used; i++)
        if (memory.worker_ids[i] == worker_id)
            return &memory.slots[i];
    return nullptr;
}

// A heavyweight lock, because its holder syncs a file: those who wait for it can be cancelled, and
// show in pg_locks. SQL's advisory locks always name a database, so no user can take this one.
LOCKTAG renewal_tag(int32 worker_id) {
    constexpr uint32 snow = 0x534e4f57;
    LOCKTAG tag;
    SET_LOCKTAG_ADVISORY(tag, InvalidOid, snow, static_cast<uint32>(worker_id), 2);
    return tag;
}

} // namespace

void reserve_shared_memory() {
    compat::reserve_shared_memory<sizeof(SharedMemory), attach>();
}

SharedMemory &shared_memory() {
    if (shared == nullptr)
        attach();
    return *shared;
}

core::Slot *find_slot(int32 worker_id) {
    SharedMemory &memory = shared_memory();
    LWLockAcquire(&memory.lock, LW_SHARED);
    core::Slot *slot = look_up(memory, worker_id);
    LWLockRelease(&memory.lock);
    return slot;
}

core::Slot *try_add_slot(int32 worker_id) {
    SharedMemory &memory = shared_memory();
    LWLockAcquire(&memory.lock, LW_EXCLUSIVE);
    core::Slot *slot = look_up(memory, worker_id);
    if (slot == nullptr && memory.slots_used < max_slots) {
        memory.worker_ids[memory.slots_used] = worker_id;
        slot = &memory.slots[memory.slots_used++];
    }
    LWLockRelease(&memory.lock);
    return slot;
}

core::Slot &find_or_add_slot(int32 worker_id) {
    core::Slot *slot = try_add_slot(worker_id);
    if (slot == nullptr)
        raise_refusal(*check_free_slot(worker_id));
    return *slot;
}

const Refusal *check_free_slot(int32 worker_id) {
    if (shared_memory().slots_used < max_slots || find_slot(worker_id) != nullptr)
        return nullptr;
    return make_refusal(
        {ERRCODE_CONFIGURATION_LIMIT_EXCEEDED,
         psprintf("cannot use snowflake worker id %d", worker_id),
         psprintf("This server has used %d worker ids since it started, which is the limit.",
                  max_slots),
         "Use one of those, or restart the server. All databases of a server can share one."});
}

bool lock_renewal(int32 worker_id, bool wait) {
    const LOCKTAG tag = renewal_tag(worker_id);
    return LockAcquire(&tag, ExclusiveLock, false, !wait) != LOCKACQUIRE_NOT_AVAIL;
}

void unlock_renewal(int32 worker_id) {
    const LOCKTAG tag = renewal_tag(worker_id);
    LockRelease(&tag, ExclusiveLock, false);
}

} // namespace snowflake::pg

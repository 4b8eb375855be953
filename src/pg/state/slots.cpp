// Each worker id's slot in shared memory, and the lock under which its horizons are renewed.
#include "pg/state/slots.hpp"

#include "pg/state/shared_memory.hpp"

extern "C" {
#include "storage/lock.h"
}

namespace snowflake::pg {
namespace {

// A slot is never given back, because it is the only record of its worker's last ID.
struct Slots {
    std::array<core::Slot, max_slots> entries;
    std::array<int32, max_slots> worker_ids{};
    std::atomic<int> used = 0;
    core::LeapWatch leaps;
};

static_assert(sizeof(Slots) <= size_t{40} * 1024,
              "before 17, all our parts must fit in the server's spare 100 kB");

SharedPart<Slots> shared("snowflake slots");

core::Slot *look_up(Slots &slots, int32 worker_id) {
    for (int i = 0; i < slots.used; i++)
        if (slots.worker_ids[i] == worker_id)
            return &slots.entries[i];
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

core::Slot *find_slot(int32 worker_id) {
    core::Slot *slot = nullptr;
    shared.with_lock(LW_SHARED, [&](Slots &slots) { slot = look_up(slots, worker_id); });
    return slot;
}

core::Slot *try_add_slot(int32 worker_id) {
    core::Slot *slot = nullptr;
    shared.with_lock(LW_EXCLUSIVE, [&](Slots &slots) {
        slot = look_up(slots, worker_id);
        if (slot == nullptr && slots.used < max_slots) {
            slots.worker_ids[slots.used] = worker_id;
            slot = &slots.entries[slots.used++];
        }
    });
    return slot;
}

int free_slots() {
    return max_slots - shared.unlocked().used;
}

core::LeapWatch &leap_watch() {
    return shared.unlocked().leaps;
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

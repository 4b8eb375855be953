// Each worker id's slot in shared memory.
#include "pg/state/slots.hpp"

#include "pg/state/shared_memory.hpp"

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

int slots_in_use() {
    return shared.unlocked().used;
}

std::pair<int32, core::Slot *> slot_at(int index) {
    return {shared.unlocked().worker_ids[index], &shared.unlocked().entries[index]};
}

} // namespace snowflake::pg

// The files snowflake/<worker id> in the data directory.
#include "pg/state/state_file.hpp"

#include "pg/base/compat.hpp"
#include "pg/base/settings.hpp"
#include "pg/state/renewal_lock.hpp"
#include "pg/state/shared_memory.hpp"
#include "pg/state/slots.hpp"

extern "C" {
#include "common/file_perm.h"
}

namespace snowflake::pg {
namespace {

// How long the last two writes of any state file took. One slow write alone says little.
struct WriteTimes {
    std::atomic<int64> last_ms = 0;
    std::atomic<int64> shorter_ms = 0;
};

SharedPart<WriteTimes> shared("snowflake write times");

void note_write_time(int64 duration_ms) {
    WriteTimes &times = shared.unlocked();
    times.shorter_ms = std::min(times.last_ms.exchange(duration_ms), duration_ms);
}

} // namespace

core::PosixDisk state_folder() {
    return {state_folder_name, static_cast<mode_t>(pg_file_create_mode),
            static_cast<mode_t>(pg_dir_create_mode)};
}

const char *state_file_path(int32 worker_id) {
    return psprintf("%s/%d", state_folder_name, worker_id);
}

int sqlstate_for_errno(int error_number) {
    switch (error_number) {
    case EPERM:
    case EACCES:
    case EROFS:
        return ERRCODE_INSUFFICIENT_PRIVILEGE;
    case ENOENT:
        return ERRCODE_UNDEFINED_FILE;
    case ENOTDIR:
    case EISDIR:
        return ERRCODE_WRONG_OBJECT_TYPE;
    case ENOSPC:
    case EDQUOT:
        return ERRCODE_DISK_FULL;
    case ENFILE:
    case EMFILE:
        return ERRCODE_INSUFFICIENT_RESOURCES;
    default:
        return ERRCODE_IO_ERROR;
    }
}

core::FileContents read_state_file(int32 worker_id) {
    core::PosixDisk disk = state_folder();
    return core::HorizonFile(disk, worker_id).read();
}

int32 suggest_worker_id(int64 highest) {
    const auto ids = static_cast<uint64>(highest) + 1;
    const auto start = static_cast<uint64>(server_run_id()) >> 1;
    int32 worker_id = 0;
    for (uint64 tried = 0; tried < std::min<uint64>(ids, max_slots); tried++) {
        worker_id = static_cast<int32>((start + tried) % ids);
        if (find_slot(worker_id) == nullptr &&
            read_state_file(worker_id).horizon.last_ms == core::no_time)
            break;
    }
    return worker_id;
}

core::FileError open_state_file(const core::Generator &generator) {
    core::PosixDisk disk = state_folder();
    core::HorizonFile file(disk, generator.worker_id());

    core::FileError error;
    RenewalLock::of_file(generator.worker_id()).hold(true, [&] {
        error = file.open(*generator.slot());
    });
    return error;
}

core::FileError raise_state_file(int32 worker_id, core::Slot &slot, const core::Step &step) {
    const uint32 wait_event = compat::wait_event("SnowflakeStateSync");
    core::SystemClock clock;
    core::PosixDisk disk = state_folder();
    core::HorizonFile file(disk, worker_id);

    core::FileError error;
    int64 duration_us = 0;
    RenewalLock::of_file(worker_id).hold(step.urgent, [&] {
        const int64 before_us = slot.counters.persist_us;
        pgstat_report_wait_start(wait_event);
        error = file.raise(slot, step.seen_ms, step.horizon, clock);
        pgstat_report_wait_end();
        duration_us = slot.counters.persist_us - before_us;
    });
    if (duration_us > 0)
        note_write_time(duration_us / 1000);
    return error;
}

// A renewal begins half a margin early, and may need two syncs: the file's and the WAL's.
int64 margin_for_disk() {
    const int64 margin_ms = settings.safety_margin_ms;
    const int64 sync_ms = shared.unlocked().shorter_ms;
    if (sync_ms <= margin_ms / 4)
        return margin_ms;
    const int64 allowance_ms = std::min<int64>(4 * sync_ms, settings.clock_tolerance_ms);
    return std::min<int64>(margin_ms + allowance_ms, core::max_lead_ms);
}

} // namespace snowflake::pg

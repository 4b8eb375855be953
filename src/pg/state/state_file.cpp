// The files snowflake/<worker id> in the data directory.
#include "pg/state/state_file.hpp"

#include "pg/base/compat.hpp"
#include "pg/state/shared_memory.hpp"
#include "pg/state/slots.hpp"

extern "C" {
#include "common/file_perm.h"
}

namespace snowflake::pg {

core::PosixDisk state_folder() {
    return {state_folder_name, static_cast<mode_t>(pg_file_create_mode),
            static_cast<mode_t>(pg_dir_create_mode)};
}

const char *state_file_path(int32 worker_id) {
    return psprintf("%s/%d", state_folder_name, worker_id);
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

    lock_renewal(generator.worker_id(), true);
    const core::FileError error = file.open(*generator.slot());
    unlock_renewal(generator.worker_id());
    return error;
}

core::FileError raise_state_file(const core::Generator &generator, const core::Step &step) {
    const uint32 wait_event = compat::wait_event("SnowflakeStateSync");
    core::SystemClock clock;
    core::PosixDisk disk = state_folder();
    core::HorizonFile file(disk, generator.worker_id());

    if (!lock_renewal(generator.worker_id(), step.urgent))
        return {};
    pgstat_report_wait_start(wait_event);
    const core::FileError error = file.raise(*generator.slot(), step.seen_ms, step.horizon, clock);
    pgstat_report_wait_end();
    unlock_renewal(generator.worker_id());
    return error;
}

} // namespace snowflake::pg

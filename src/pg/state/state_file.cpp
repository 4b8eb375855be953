// The files snowflake/<worker id> in the data directory.
#include "pg/state/state_file.hpp"

#include "pg/base/compat.hpp"
#include "pg/state/shared_memory.hpp"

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

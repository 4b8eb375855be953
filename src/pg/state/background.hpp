// Starts a background worker of this library.
#pragma once

#include "pg/base/postgres.hpp"

extern "C" {
#include "postmaster/bgworker.h"
}

namespace snowflake::pg {

// `function` is its exported entry point, which finds `extra` in MyBgworkerEntry->bgw_extra. It is
// never restarted. Returns false if the server has no room for another.
inline bool start_background_worker(const char *name, const char *function,
                                    std::span<const std::byte> extra = {}) {
    BackgroundWorker worker{};
    worker.bgw_flags = BGWORKER_SHMEM_ACCESS | BGWORKER_BACKEND_DATABASE_CONNECTION;
    worker.bgw_start_time = BgWorkerStart_RecoveryFinished;
    worker.bgw_restart_time = BGW_NEVER_RESTART;
    strlcpy(worker.bgw_name, name, sizeof worker.bgw_name);
    strlcpy(worker.bgw_type, name, sizeof worker.bgw_type);
    strlcpy(worker.bgw_library_name, "snowflake", sizeof worker.bgw_library_name);
    strlcpy(worker.bgw_function_name, function, sizeof worker.bgw_function_name);
    std::copy(extra.begin(), extra.end(), reinterpret_cast<std::byte *>(worker.bgw_extra));
    return RegisterDynamicBackgroundWorker(&worker, nullptr);
}

} // namespace snowflake::pg

// Makes the library's errors.
#pragma once

#include "core/generator/generator.hpp"
#include "core/generator/horizon_file.hpp"
#include "core/layout/layout_error.hpp"
#include "lib/snowflake.hpp"

#include <sys/types.h>

namespace snowflake::lib {

inline std::string to_text(const core::ShortText &text) {
    return std::string{text.view()};
}

Error outside_life(int64_t unix_ms, const core::Layout &layout);
Error refusal(const core::Step &step, int32_t worker_id, const Options &options);
// `holder` is 0 if it is unknown.
Error worker_in_use(int32_t worker_id, const std::string &lock_path, pid_t holder);
Error lock_lost(const std::string &lock_path);
Error forked();
// `failure` completes "could not ...".
Error system_error(const std::string &failure, const std::string &path, int error_number);
Error file_error(const core::FileError &error, const std::string &path);

} // namespace snowflake::lib

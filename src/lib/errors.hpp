// The words for each refusal.
#pragma once

#include "core/generator.hpp"
#include "core/horizon_file.hpp"
#include "core/layout_error.hpp"
#include "lib/snowflake.hpp"

namespace snowflake::lib {

inline std::string to_text(const core::ShortText &text) {
    return std::string{text.view()};
}

Error outside_life(int64_t unix_ms, const core::Layout &layout);
Error refusal(const core::Step &step, int32_t worker_id, const Options &options);
// `failure` completes "could not ...".
Error system_error(const std::string &failure, const std::string &path, int error_number);
Error file_error(const core::FileError &error, const std::string &path);

} // namespace snowflake::lib

// The files that a client reads. None may hang it, as a FIFO would.
#pragma once

#include "core/registry/store_options.hpp"

namespace snowflake::stores {

// The first line of options.password_file. Throws RequestFailed.
std::string read_password(const core::StoreOptions &options);

// For a file that a TLS library will read with no time limit. It reports a missing one itself.
// Throws RequestFailed.
void require_regular_file(const std::string &path);

} // namespace snowflake::stores

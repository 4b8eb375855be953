// The options of snowflake_open(), which come as text so that the ABI never has to change.
#pragma once

#include "core/registry/store_options.hpp"
#include "lib/snowflake.hpp"

namespace snowflake::c {

inline constexpr size_t max_options_bytes = size_t{64} * 1024;

struct OpenOptions {
    Options generator;
    std::optional<core::StoreKind> store; // none if the program chooses the worker id
    Registry registry;
};

// Reads pairs of the form name=value. A value with spaces stands in single or double quotes, within
// which a backslash escapes. No error quotes a value that could hold a password.
OpenOptions parse_options(std::string_view text);

} // namespace snowflake::c

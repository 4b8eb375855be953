// Numbers that someone gave as an epoch, and probably did not mean as Unix milliseconds.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "core/layout/layout_error.hpp"

namespace snowflake::core {

// Refuses a number that is more likely a date or Unix seconds. `text` is how it was written, since
// a leading zero is a clue. A layout prints its epoch as a date, so no stored one is refused.
std::optional<LayoutError> check_epoch_number(int64_t number, std::string_view text);

} // namespace snowflake::core

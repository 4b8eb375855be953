// Which layouts can exist.
#pragma once

#include <cstdint>
#include <optional>

#include "core/layout/layout.hpp"
#include "core/layout/layout_error.hpp"

namespace snowflake::core {

inline constexpr int id_bits = 64;
inline constexpr int max_field_bits = 31; // a worker id and a sequence number are ints
inline constexpr int64_t longest_tick_ms = 86'400'000;

// Gives a layout a tick of this length. Fails if no unit can express it.
std::optional<LayoutError> set_tick(Layout &layout, int64_t tick_us);

// Accepts a layout only if its fields fit their types, and every time from its epoch to the
// microsecond after its last is a timestamptz. Safe to call on any value.
std::optional<LayoutError> check_layout(const Layout &layout);

} // namespace snowflake::core

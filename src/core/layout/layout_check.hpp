// Which layouts can exist.
#pragma once

#include <cstdint>
#include <optional>

#include "core/layout/layout.hpp"
#include "core/layout/layout_error.hpp"

namespace snowflake::core {

inline constexpr int id_bits = 64;
inline constexpr int max_worker_bits = 31; // a worker id is an int

// The first Unix millisecond that PostgreSQL's timestamptz cannot hold: 294277-01-01.
inline constexpr int64_t timestamptz_end_ms = 9224318016000000;

// Accepts a layout only if its fields fit their types, and every time from its epoch to the
// millisecond after its last is a timestamptz. Safe to call on any value.
std::optional<LayoutError> check_layout(const Layout &layout);

} // namespace snowflake::core

// ISO 8601 dates and timestamps, read and written alike in every locale and time zone.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "core/layout/layout_error.hpp"

namespace snowflake::core {

// The years that have four digits: 0001-01-01 to the end of 9999.
inline constexpr int64_t first_iso_ms = -62135596800000;
inline constexpr int64_t last_iso_ms = 253402300799999;

// Reads a calendar date with an optional time and zone, in the extended or the basic format. A
// space may stand for the "T", and slashes for the date's hyphens. Without a zone the time is UTC.
// Nothing is rounded: a fraction of a millisecond is refused.
std::optional<int64_t> parse_iso_time(std::string_view text);

// Writes a time from first_iso_ms to last_iso_ms in UTC, as a bare date if it is midnight.
// `extra_us`, from 0 to 999, is added to it.
ShortText format_iso_time(int64_t unix_ms, int extra_us = 0);

} // namespace snowflake::core

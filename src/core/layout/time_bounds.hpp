// The IDs that belong to a span of time.
#pragma once

#include <algorithm>
#include <cstdint>

#include "core/layout/layout.hpp"

namespace snowflake::core {

// The highest ID whose time is at or before unix_ms, or -1 if there is none. The time may lie
// outside the layout's life.
constexpr int64_t last_id_through(const Layout &layout, int64_t unix_ms) {
    if (unix_ms < layout.epoch_ms)
        return -1;
    return layout.pack({.unix_ms = std::min(unix_ms, layout.last_ms())}) |
           mask(layout.time_shift());
}

// The lowest ID whose time is at or after unix_ms, or the layout's last ID if there is none.
constexpr int64_t min_id(const Layout &layout, int64_t unix_ms) {
    if (unix_ms <= layout.epoch_ms)
        return 0;
    const int64_t below = last_id_through(layout, unix_ms - 1);
    return below == layout.last_id() ? below : below + 1;
}

// The highest ID whose time is at or before unix_ms, or 0 if there is none.
constexpr int64_t max_id(const Layout &layout, int64_t unix_ms) {
    return std::max<int64_t>(last_id_through(layout, unix_ms), 0);
}

// Both ends are included, because the ID after a layout's last may not fit in 64 bits.
struct IdRange {
    int64_t first = 0;
    int64_t last = -1;

    constexpr bool contains(int64_t id) const { return id >= first && id <= last; }
};

// Exactly the IDs with since_ms <= time < until_ms. The range is empty if there are none, whereas
// min_id and max_id always return an ID.
constexpr IdRange id_range(const Layout &layout, int64_t since_ms, int64_t until_ms) {
    const int64_t last_id_ms = layout.unpack(layout.last_id()).unix_ms;
    if (since_ms > last_id_ms || until_ms <= layout.epoch_ms)
        return {};
    return {min_id(layout, since_ms), last_id_through(layout, until_ms - 1)};
}

} // namespace snowflake::core

// The IDs that belong to a span of time, exact to the microsecond.
#pragma once

#include <algorithm>
#include <cstdint>

#include "core/layout/layout.hpp"

namespace snowflake::core {

// The highest ID whose time is at or before `time`, or -1 if there is none. The time may lie
// outside the layout's life.
constexpr int64_t last_id_through(const Layout &layout, Timestamp time) {
    if (time < layout.first_time())
        return -1;
    return layout.make(std::min(time, layout.last_time()), 0, 0) | mask(layout.time_shift());
}

// The lowest ID whose time is at or after `time`, or the layout's last ID if there is none.
constexpr int64_t min_id(const Layout &layout, Timestamp time) {
    if (time <= layout.first_time())
        return 0;
    const int64_t below = last_id_through(layout, time - 1);
    return below == layout.last_id() ? below : below + 1;
}

// The highest ID whose time is at or before `time`, or 0 if there is none.
constexpr int64_t max_id(const Layout &layout, Timestamp time) {
    return std::max<int64_t>(last_id_through(layout, time), 0);
}

// Both ends are included, because the ID after a layout's last may not fit in 64 bits.
struct IdRange {
    int64_t first = 0;
    int64_t last = -1;

    constexpr bool contains(int64_t id) const { return id >= first && id <= last; }
};

// Exactly the IDs with since <= time < until. The range is empty if there are none, whereas
// min_id and max_id always return a number, which may lie in the first hour.
constexpr IdRange id_range(const Layout &layout, Timestamp since, Timestamp until) {
    since = std::max(since, layout.first_id_time());
    if (since > layout.time_of(layout.last_id()) || until <= layout.first_time())
        return {};
    return {min_id(layout, since), last_id_through(layout, until - 1)};
}

} // namespace snowflake::core

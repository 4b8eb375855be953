// The stored last_ts is written ahead: an ID for millisecond t is issued only when every store says
// last_ms >= t. To the run that wrote it, that value is a horizon: IDs stay at or below it. To
// every later run and every copy it is a floor: IDs begin above it.
#pragma once

#include <algorithm>
#include <cstdint>

namespace snowflake::core {

// Before every time at which an ID can be issued.
inline constexpr int64_t no_time = -1;
// The last millisecond in which an ID can be issued, in the year 2248: a slot's word has 43 bits
// for the time, and a horizon needs room above the last ID.
inline constexpr int64_t end_of_time_ms = (int64_t{1} << 43) - (int64_t{1} << 24);
// No horizon is written further ahead than this.
inline constexpr int64_t max_lead_ms = int64_t{60} * 60 * 1000;

struct Horizon {
    int64_t last_ms = no_time;
    // The time of the ID for which last_ms was written. A rollback is judged against this reading,
    // or every ordinary restart would look like one.
    int64_t clock_ms = no_time;

    bool operator==(const Horizon &) const = default;

    // Makes a horizon from numbers that a user may have typed, so that no sum with it can overflow.
    static constexpr Horizon clamped(int64_t last_ms, int64_t lead_ms) {
        last_ms = std::clamp(last_ms, no_time, INT64_MAX / 2000);
        return {last_ms, last_ms - std::clamp<int64_t>(lead_ms, 0, max_lead_ms)};
    }

    constexpr int64_t lead_ms() const { return last_ms - clock_ms; }
    constexpr bool is_valid() const { return lead_ms() >= 0 && lead_ms() <= max_lead_ms; }
};

// The floor that holds when both do.
constexpr Horizon highest(const Horizon &one, const Horizon &other) {
    return {std::max(one.last_ms, other.last_ms), std::max(one.clock_ms, other.clock_ms)};
}

} // namespace snowflake::core

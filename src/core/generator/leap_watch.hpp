// Notices that the wall clock has leapt forward. The boot clock never steps, so a leap shows as a
// change in the offset between the two.
#pragma once

#include "core/support/clock.hpp"

#include <algorithm>
#include <atomic>

namespace snowflake::core {

// The most that max_clock_leap can be set to: 10,000 days.
inline constexpr int64_t longest_leap_limit_ms = int64_t{10'000} * 24 * 3600 * 1000;

// All worker ids of a server or a process share one watch. It can lie in shared memory.
class LeapWatch {
public:
    struct Reading {
        int64_t leap_ms = 0; // since the reading that was last accepted; negative for a step back
        int64_t previous_offset_ms = 0;
        int64_t offset_ms = 0;

        bool is_first() const { return previous_offset_ms == unset; }

        // Each of the two offsets may be out by a millisecond, since the clocks are rounded down.
        bool exceeds(int64_t limit_ms) const { return leap_ms - 2 > limit_ms; }
    };

    // `used_ms` is an earlier reading of the wall clock, on which the caller is about to act.
    //
    // The caller may be descheduled between any two clock reads. So we compare the least that the
    // offset can be now with the most that it can have been, and never report a false leap.
    Reading measure(Clock &clock, int64_t used_ms) const {
        const int64_t previous_ms = offset_ms_.load();
        const int64_t boot_before_ms = clock.boot_us() / 1000;
        const int64_t wall_ms = clock.wall_ms();
        const int64_t least_ms = std::max(used_ms, wall_ms) - clock.boot_us() / 1000;
        return {previous_ms == unset ? 0 : least_ms - previous_ms, previous_ms,
                wall_ms - boot_before_ms};
    }

    // Makes the reading the new baseline. If several callers measured the same leap, only the first
    // gets true, so that it is reported once.
    bool accept(Reading reading) {
        return offset_ms_.compare_exchange_strong(reading.previous_offset_ms, reading.offset_ms);
    }

private:
    static constexpr int64_t unset = INT64_MIN;
    std::atomic<int64_t> offset_ms_ = unset;
};

} // namespace snowflake::core

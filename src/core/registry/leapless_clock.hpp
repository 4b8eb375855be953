// The clock by which a claimant goes. A leap that the generator refuses must not reach the registry
// either, where it would reserve our ids for as long, and make everyone else's look expired.
#pragma once

#include "core/generator/leap_watch.hpp"

namespace snowflake::core {

// While a leap is refused, it reads what the clock would have read without it.
class LeaplessClock final : public Clock {
public:
    LeaplessClock(Clock &clock, const LeapWatch &leaps, int64_t max_leap_ms)
        : clock_(clock), leaps_(leaps), max_leap_ms_(max_leap_ms) {}

    // 0 accepts any leap.
    void set_max_leap_ms(int64_t max_leap_ms) { max_leap_ms_ = max_leap_ms; }

    int64_t wall_ms() override {
        const int64_t now_ms = clock_.wall_ms();
        if (max_leap_ms_ == 0)
            return now_ms;
        const LeapWatch::Reading reading = leaps_.measure(clock_, now_ms);
        if (!reading.exceeds(max_leap_ms_))
            return now_ms;
        return clock_.boot_us() / 1000 + reading.previous_offset_ms;
    }

    int64_t boot_us() override { return clock_.boot_us(); }

private:
    Clock &clock_;
    const LeapWatch &leaps_;
    int64_t max_leap_ms_;
};

} // namespace snowflake::core

// The core reads the time only through this interface, so that tests can give it a faulty clock.
#pragma once

#include "core/support/system.hpp"

#include <algorithm>
#include <cstdint>
#include <ctime>

namespace snowflake::core {

class Clock {
public:
    // Unix time. It may step either way at any moment.
    virtual int64_t wall_ms() = 0;
    // Time since some fixed moment. It never steps, and it counts a suspend.
    virtual int64_t boot_us() = 0;

protected:
    ~Clock() = default; // trivial, so that a longjmp may pass over a clock
};

class SystemClock final : public Clock {
public:
    int64_t wall_ms() override {
        const timespec now = read(CLOCK_REALTIME);
        return int64_t{now.tv_sec} * 1000 + static_cast<uint32_t>(now.tv_nsec) / 1000000;
    }

    int64_t boot_us() override { return to_us(read(boot_clock)); }

    static int64_t wall_us() { return to_us(read(CLOCK_REALTIME)); }

    // Whether cycles() can stand in for the clock over short spans: see CachedClock.
    static bool has_counter();

#ifdef __x86_64__
    static constexpr bool can_read_counter = true;
    static uint64_t cycles() {
        return __builtin_ia32_rdtsc();
    }
#else
    static constexpr bool can_read_counter = false;
    static uint64_t cycles() {
        return 0;
    }
#endif

    // How long to sleep for the next millisecond, `unix_ms`, to begin. The answer is at most 1 ms,
    // even if the clock has just stepped back.
    static int64_t us_until(int64_t unix_ms) {
        return std::clamp<int64_t>(unix_ms * 1000 - wall_us(), 0, 1000);
    }

private:
    static timespec read(clockid_t clock) {
        timespec now; // NOLINT(cppcoreguidelines-pro-type-member-init): hot, and filled below
        clock_gettime(clock, &now);
        return now;
    }

    static int64_t to_us(const timespec &time) {
        return int64_t{time.tv_sec} * 1000000 + time.tv_nsec / 1000;
    }
};

} // namespace snowflake::core

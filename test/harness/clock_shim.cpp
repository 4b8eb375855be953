// A preloaded library that shifts or stops the wall clock of one program, and no other clock. The
// file SNOWFLAKE_TEST_CLOCK says how, and may change while the program runs.
#include "shim.hpp"

#include <atomic>
#include <cerrno>
#include <cstdarg>
#include <cstdint>
#include <ctime>
#include <string_view>

#include <sys/time.h>

namespace {

constexpr int64_t ns_per_second = 1'000'000'000;

// As in clock.py.
struct Controls {
    std::atomic<int64_t> offset_ns;
    std::atomic<int64_t> frozen_ns; // the reading, unless it is 0
    std::atomic<int64_t> hides_counter;
};

const Controls &controls() {
    static auto *const mapped = map_controls<const Controls>("SNOWFLAKE_TEST_CLOCK");
    return *mapped;
}

timespec shifted(timespec time, int64_t by_ns) {
    const int64_t ns = time.tv_nsec + by_ns % ns_per_second + ns_per_second;
    return {time.tv_sec + by_ns / ns_per_second + ns / ns_per_second - 1, ns % ns_per_second};
}

bool is_wall_clock(clockid_t clock) {
    return clock == CLOCK_REALTIME || clock == CLOCK_REALTIME_COARSE;
}

} // namespace

extern "C" int clock_gettime(clockid_t clock, timespec *now) noexcept {
    static auto *const read_clock = original<int(clockid_t, timespec *)>("clock_gettime");
    const int result = read_clock(clock, now);
    if (result == 0 && is_wall_clock(clock)) {
        const int64_t frozen_ns = controls().frozen_ns;
        *now = frozen_ns != 0 ? shifted({}, frozen_ns) : shifted(*now, controls().offset_ns);
    }
    return result;
}

extern "C" int gettimeofday(timeval *now, void * /*zone*/) noexcept {
    timespec precise{};
    const int result = clock_gettime(CLOCK_REALTIME, &precise);
    *now = {precise.tv_sec, precise.tv_nsec / 1000};
    return result;
}

extern "C" time_t time(time_t *now) noexcept {
    timespec precise{};
    clock_gettime(CLOCK_REALTIME, &precise);
    if (now != nullptr)
        *now = precise.tv_sec;
    return precise.tv_sec;
}

// The kernel knows nothing of the offset, so a deadline is shifted back.
extern "C" int clock_nanosleep(clockid_t clock, int flags, const timespec *until, timespec *left) {
    static auto *const sleep_until =
        original<int(clockid_t, int, const timespec *, timespec *)>("clock_nanosleep");
    const bool is_deadline = is_wall_clock(clock) && (flags & TIMER_ABSTIME) != 0;
    const timespec real = is_deadline ? shifted(*until, -controls().offset_ns) : *until;
    return sleep_until(clock, flags, &real, left);
}

extern "C" int open(const char *path, int flags, ...) {
    static auto *const open_file = original<int(const char *, int, ...)>("open");
    if (std::string_view(path).ends_with("/current_clocksource") && controls().hides_counter != 0) {
        (void)std::fputs("The test hid the clock source.\n", stderr);
        errno = ENOENT;
        return -1;
    }
    va_list arguments;
    va_start(arguments, flags);
    const bool has_mode = (flags & O_CREAT) != 0 || (flags & O_TMPFILE) == O_TMPFILE;
    const mode_t mode = has_mode ? va_arg(arguments, mode_t) : 0;
    va_end(arguments);
    return open_file(path, flags, mode);
}

// A preloaded library that makes every sync slow, the WAL's too. The file SNOWFLAKE_TEST_SLOW_DISK
// says how slow, and may change while the program runs.
#include "shim.hpp"

#include <atomic>
#include <cerrno>
#include <cstdint>
#include <ctime>

namespace {

// Like a real disk, it takes no notice of signals.
void delay() {
    static auto *const delay_us =
        map_controls<const std::atomic<int64_t>>("SNOWFLAKE_TEST_SLOW_DISK");
    const int64_t total_us = *delay_us;
    timespec left{total_us / 1'000'000, total_us % 1'000'000 * 1000};
    while (total_us > 0 && nanosleep(&left, &left) != 0 && errno == EINTR) {
    }
}

} // namespace

extern "C" int fdatasync(int descriptor) {
    static auto *const sync = original<int(int)>("fdatasync");
    delay();
    return sync(descriptor);
}

extern "C" int fsync(int descriptor) {
    static auto *const sync = original<int(int)>("fsync");
    delay();
    return sync(descriptor);
}

// Asks the kernel whether the processor's cycle counter can be trusted.
#include "core/support/clock.hpp"

#include "core/support/disk.hpp"

#include <array>
#include <atomic>
#include <string_view>

namespace snowflake::core {
namespace {

// Linux keeps time by the counter only if that runs at a constant speed, and in step on all cores.
bool kernel_uses_counter() {
    PosixDisk settings("/sys/devices/system/clocksource/clocksource0", 0, 0);
    std::array<uint8_t, 16> name{};
    size_t size = 0;
    return !settings.read("current_clocksource", name, size) &&
           std::ranges::equal(std::span(name).first(size), std::string_view{"tsc\n"});
}

} // namespace

// A static variable with an initializer would take a lock, which a fork could leave held for ever.
bool SystemClock::has_counter() {
    constinit static std::atomic<int> answer = -1;
    if (answer < 0)
        answer = can_read_counter && kernel_uses_counter() ? 1 : 0;
    return answer == 1;
}

} // namespace snowflake::core

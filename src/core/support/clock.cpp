// Asks the kernel whether the processor's cycle counter can be trusted.
#include "core/support/clock.hpp"

#include <atomic>

namespace snowflake::core {

// A static variable with an initializer would take a lock, which a fork could leave held for ever.
bool SystemClock::has_counter() {
    constinit static std::atomic<int> answer = -1;
    if (answer < 0)
        answer = can_read_counter && kernel_keeps_time_by_counter() ? 1 : 0;
    return answer == 1;
}

} // namespace snowflake::core

// The loop that drives the generator.
#include "core/generator/host.hpp"

#include <utility>

namespace snowflake::core {
namespace {

// A long wait is cut into slices, since the clock may be corrected or a floor removed meanwhile.
constexpr int64_t longest_sleep_ms = 50;

// Some clocks tick only every few milliseconds, so no shorter standstill counts as a fault.
constexpr int64_t least_stall_ms = 100;

// Notices that a call is waiting for a wall clock that stands still. Like a step back, a standstill
// is waited out for as long as the tolerance.
class StallWatch {
public:
    bool has_stalled(const Step &wait, const Policy &policy, Clock &clock) {
        if (std::exchange(reading_ms_, wait.now_ms) != wait.now_ms) {
            since_us_ = clock.boot_us();
            waits_ = 0;
            return false;
        }
        // The wall clock is read last, so that being descheduled cannot look like a standstill.
        const int64_t limit_ms = std::max(policy.tolerance_ms, least_stall_ms);
        if (clock.boot_us() - since_us_ > limit_ms * 1000)
            return clock.wall_ms() == reading_ms_;
        // A tool such as libfaketime stops the boot clock too. No real millisecond has so many
        // waits.
        return ++waits_ > least_stall_ms && clock.boot_us() == since_us_;
    }

private:
    int64_t reading_ms_ = no_time;
    int64_t since_us_ = 0;
    int64_t waits_ = 0;
};

// Returns false if the call has failed.
bool carry_out(Host &host, Generator &generator, const Step &step) {
    switch (step.action) {
    case Action::wait:
        if (step.reason == Reason::sequence_spent)
            host.wait_for_sequence(step.until_ms);
        else
            host.wait_for_clock(std::min(step.until_ms - step.now_ms, longest_sleep_ms));
        return true;
    case Action::await_grant:
        return host.wait_for_grant();
    case Action::read_file:
    case Action::write_file:
        return host.use_file(generator, step);
    case Action::read_table:
    case Action::write_table:
        return host.use_table(generator, step);
    case Action::refuse:
        host.refuse(generator, step);
        return false;
    case Action::issue:
        break;
    }
    return true;
}

} // namespace

Decision issue(Host &host, Attempt attempt, const Policy &policy, Clock &clock, LeapWatch &leaps) {
    for (StallWatch stalls;;) {
        GeneratorSet *set = host.generators();
        if (set == nullptr) {
            if (!host.wait_for_grant())
                return {};
            continue;
        }
        auto [generator, step] = set->decide(attempt, policy, clock, leaps);
        if (step.action == Action::wait && stalls.has_stalled(step, policy, clock)) {
            step = step.turned_into(Action::refuse, Reason::clock_stalled);
            generator->slot()->counters.clock_refusals++;
        }
        if (step.action == Action::issue || !carry_out(host, *generator, step))
            return {generator, step};
    }
}

} // namespace snowflake::core

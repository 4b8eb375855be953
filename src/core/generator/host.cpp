// The loop that drives the generator.
#include "core/generator/host.hpp"

namespace snowflake::core {
namespace {

// A long wait is cut into slices, since the clock may be corrected or a floor removed meanwhile.
constexpr int64_t longest_sleep_ms = 50;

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

Step issue(Host &host, Attempt attempt, const Policy &policy, Clock &clock, LeapWatch &leaps) {
    for (;;) {
        Generator *generator = host.generator();
        if (generator == nullptr) {
            if (!host.wait_for_grant())
                return {.action = Action::await_grant};
            continue;
        }
        const Step step = generator->decide(attempt, policy, clock, leaps);
        if (step.action == Action::issue || !carry_out(host, *generator, step))
            return step;
    }
}

} // namespace snowflake::core

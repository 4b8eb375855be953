// Plans the renewals of one slot's state file for a process that issues nothing itself.
//
// A renewal pays off only if another ID comes before it expires. So renewals go on after the last
// ID for a few times the longest recent pause: briefly after a steady load, and through the gaps of
// a sparse one. They are never needed for safety, since the generator checks every horizon.
#pragma once

#include "core/generator/generator.hpp"

#include <optional>

namespace snowflake::core {

class Pace {
public:
    struct Plan {
        bool in_use = false;           // the slot has issued within the longest pause
        std::optional<Step> renewal{}; // an Action::write_file to carry out now
        int64_t sleep_ms = 0;          // otherwise, when to ask again
    };

    // To be called at least as often as it asks. Longer pauses than the given one are not bridged.
    Plan plan(const Slot &slot, const Policy &policy, int64_t longest_pause_ms, Clock &clock,
              LeapWatch &leaps) {
        const Position word = slot.position();
        const int64_t now_ms = clock.wall_ms();
        const int64_t steady_ms = policy.margin_ms * 3 / 4; // a gap that is no pause yet
        if (!word.is_sealed() && word.used() > 0)
            note_id(word.unix_ms(), steady_ms, longest_pause_ms);

        const int64_t idle_ms = now_ms - last_id_ms_;
        if (word.is_sealed() || last_id_ms_ == no_time || idle_ms < 0 ||
            idle_ms >= longest_pause_ms)
            return {};

        const int64_t file_ms = slot.file_horizon().last_ms;
        const int64_t due_in_ms = file_ms - policy.margin_ms / 2 + 1 - now_ms;
        if (due_in_ms > 0)
            return {true, {}, std::min(due_in_ms, longest_pause_ms - idle_ms)};

        if (idle_ms > std::max(steady_ms, pauses_to_bridge * pause_ms_) ||
            (policy.needs_grant && !slot.granted().contains(now_ms)) ||
            !accept_clock(leaps, leaps.measure(clock, now_ms), policy))
            return {true, {}, std::min(policy.margin_ms, longest_pause_ms - idle_ms)};

        return {true, Step{.action = Action::write_file,
                           .horizon = {now_ms + policy.margin_ms, now_ms},
                           .seen_ms = file_ms,
                           .urgent = false}};
    }

private:
    static constexpr int64_t pauses_to_bridge = 3;

    // A leap is for a call to accept or refuse. If we stored its time, then correcting the clock
    // would look like a rollback, though no ID was issued.
    static bool accept_clock(LeapWatch &leaps, const LeapWatch::Reading &reading,
                             const Policy &policy) {
        const int64_t limit_ms =
            policy.max_leap_ms > 0 ? std::min<int64_t>(policy.max_leap_ms, 1000) : 1000;
        if (reading.exceeds(limit_ms))
            return false;
        // No call may come to renew, so small steps would add up to a leap. What a long step back
        // means for the baseline is left to the calls.
        if (reading.leap_ms >= -limit_ms)
            leaps.accept(reading);
        return true;
    }

    void note_id(int64_t id_ms, int64_t steady_ms, int64_t longest_pause_ms) {
        if (id_ms - pause_ended_ms_ > longest_pause_ms)
            pause_ms_ = 0;
        const int64_t gap_ms = last_id_ms_ == no_time ? 0 : id_ms - last_id_ms_;
        if (gap_ms > steady_ms && gap_ms <= longest_pause_ms) {
            // One long pause fades, as shorter ones follow it.
            pause_ms_ = std::max(gap_ms, pause_ms_ * 7 / 8);
            pause_ended_ms_ = id_ms;
        }
        last_id_ms_ = id_ms;
    }

    int64_t last_id_ms_ = no_time;
    int64_t pause_ms_ = 0;
    int64_t pause_ended_ms_ = no_time;
};

} // namespace snowflake::core

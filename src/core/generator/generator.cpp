// The generator's slow path: the clock's rules, and the order in which horizons are renewed.
#include "core/generator/generator.hpp"

namespace snowflake::core {
namespace {

constexpr int64_t reported_leap_ms = 1000;
constexpr Grant unlimited_grant{no_time, INT64_MAX};

// A horizon is renewed half a margin early, so that one caller writes while the others carry on.
int64_t renewal_time(int64_t horizon_ms, const Policy &policy) {
    return horizon_ms - policy.margin_ms / 2;
}

// On a disk whose sync takes longer than the margin, each horizon would expire before it could be
// used. So after two have, the lead doubles with each try.
int64_t lead_ms(const Attempt::Renewal &renewal, const Policy &policy) {
    const int doublings = std::clamp(renewal.file_writes - 1, 0, 22);
    return std::min(policy.margin_ms << doublings, max_lead_ms);
}

Reason objection(const Layout &layout, int64_t id_ms) {
    if (id_ms < 0 || id_ms > end_of_time_ms)
        return Reason::outside_life;
    if (!layout.issuable())
        return Reason::not_issuable;
    return layout.covers(id_ms) ? Reason::none : Reason::outside_life;
}

bool is_refused(const LeapWatch::Reading &reading, const Policy &policy) {
    return policy.max_leap_ms > 0 && reading.exceeds(policy.max_leap_ms);
}

Step unless_leap_is_refused(Step step, const LeapWatch::Reading &reading, const Policy &policy) {
    if (!is_refused(reading, policy))
        return step;
    step.leap_ms = reading.leap_ms;
    return step.turned_into(Action::refuse, Reason::clock_leapt);
}

} // namespace

std::optional<Step> Generator::proceed(Position from, Step step, Attempt &attempt,
                                       const Policy &policy, Clock &clock, LeapWatch &leaps) {
    if (step.action == Action::issue)
        step = plan_renewal(step, attempt, policy);

    if (step.action == Action::await_grant) {
        // The claimant does not follow a leap that is refused, so the grant would never come.
        step = unless_leap_is_refused(step, leaps.measure(clock, step.now_ms), policy);
    } else if (step.action == Action::write_file) {
        step = check_leap(step, policy, clock, leaps);
    } else if (step.action == Action::write_table) {
        pass_table_floor();
    } else if (step.action == Action::issue) {
        // A slot that was sealed unused opens at the same word, which the swap cannot notice. From
        // here on it would open above the file's horizon, and so above our ID.
        if (policy.needs_grant && !slot_->granted().contains(step.id_ms))
            return std::nullopt;
        SNOWFLAKE_ASSERT(step.id_ms > table_->floor.last_ms && step.id_ms <= table_->horizon_ms);
        step.block = take(from, step.id_ms, attempt.layout, attempt.count, policy);
        if (!step.block)
            return std::nullopt;
        open_hot_path(step, policy);
    }
    record(step, attempt);
    return step;
}

Step Generator::forecast(Step step, const Attempt &attempt, const Policy &policy, Clock &clock,
                         const LeapWatch &leaps) const {
    if (step.action == Action::issue)
        step.action = plan_renewal(step, attempt, policy).action;
    else if (step.action != Action::await_grant)
        return step;
    return unless_leap_is_refused(step, leaps.measure(clock, step.now_ms), policy);
}

// `from` was loaded before the clock is read here. In the other order, a caller that was
// descheduled between the two would see a rollback that never happened. Slot::seal() says why it
// precedes the grant.
Step Generator::choose_time(Position from, const Attempt &attempt, const Policy &policy,
                            Clock &clock) const {
    const auto check = [&](const Step &step) {
        const Reason reason = objection(attempt.layout, step.id_ms);
        return reason == Reason::none ? step : step.turned_into(Action::refuse, reason);
    };

    const Grant grant = policy.needs_grant ? slot_->granted() : unlimited_grant;
    const int64_t now_ms = clock.wall_ms();
    Step step = check({.now_ms = now_ms, .id_ms = now_ms});
    if (step.action != Action::issue)
        return step;
    if (from.is_sealed())
        return step.turned_into(Action::read_file);
    if (!table_)
        return step.turned_into(Action::read_table);

    step = check_floors(from, grant, now_ms, attempt, policy);
    if (step.action != Action::issue)
        return step;

    if (is_spent(from, step.id_ms, attempt.layout)) {
        // When we count on, one wait for each spent millisecond keeps IDs from outrunning time.
        step.until_ms = now_ms + 1;
        if (step.id_ms == now_ms || step.id_ms != attempt.spent_ms)
            return step.turned_into(Action::wait, Reason::sequence_spent);
        step.id_ms++;
    }
    step.until_ms = grant.until_ms;
    return check(step.id_ms > grant.until_ms ? step.turned_into(Action::await_grant) : step);
}

// Compares the clock with the highest of the floors: the word's, the grant's and the table's.
Step Generator::check_floors(Position from, const Grant &grant, int64_t now_ms,
                             const Attempt &attempt, const Policy &policy) const {
    const Horizon file = slot_->file_horizon();
    const int64_t reading_ms = from.used() > 0 ? from.unix_ms() : from.last_ms() - file.lead_ms();
    Horizon floor{from.unix_ms() - 1, reading_ms};
    // A grant records no clock reading, so its start stands in for one. But where it begins at our
    // own horizon we keep the file's reading, or a restart would look like a rollback.
    if (grant.after_ms > floor.last_ms)
        floor = {grant.after_ms, grant.after_ms};

    const int64_t next_ms = floor.last_ms + 1;
    const bool table_counts = table_->floor.last_ms >= next_ms;
    if (table_counts)
        floor = highest(floor, table_->floor);

    Step step{.now_ms = now_ms, .id_ms = now_ms, .until_ms = floor.last_ms + 1, .horizon = floor};
    if (now_ms > floor.last_ms)
        return step;
    if (table_counts && !attempt.renewals[place_].table_read)
        return step.turned_into(Action::read_table); // the floor may have been removed

    // To count on from a table's floor would let one database push all the others ahead. So we pass
    // it only if it lies in the word's own millisecond. Later worker ids never count on.
    const bool counts_on = policy.on_rollback == OnRollback::count_on && place_ == 0;
    const bool table_alone =
        table_counts && (now_ms > next_ms || floor.last_ms > (counts_on ? next_ms : file.last_ms));
    const Reason reason = table_alone ? Reason::behind_floor : Reason::behind_last_id;
    if (floor.clock_ms - now_ms <= policy.tolerance_ms)
        return step.turned_into(Action::wait, reason);

    if (!counts_on || table_alone) {
        step.until_ms = floor.clock_ms - policy.tolerance_ms;
        return step.turned_into(Action::refuse, reason);
    }
    if (table_counts && attempt.spent_ms != next_ms) {
        // Such a floor ends that millisecond as if its sequence were spent, and costs the same
        // wait.
        step.id_ms = next_ms;
        step.until_ms = now_ms + 1;
        return step.turned_into(Action::wait, Reason::sequence_spent);
    }
    step.id_ms = floor.last_ms + 1;
    return step;
}

// Lets the ID through only if every store covers its millisecond. The file goes first, and the
// table follows it: so after a restart no table's floor is above the file's, unless it came from
// elsewhere. A renewal that is not urgent is tried once a call, so a slow disk cannot hold us here.
Step Generator::plan_renewal(Step step, const Attempt &attempt, const Policy &policy) const {
    const Attempt::Renewal &done = attempt.renewals[place_];
    const int64_t id_ms = step.id_ms;
    const int64_t file_ms = slot_->file_horizon().last_ms;
    const int64_t table_ms = table_->horizon_ms;
    const bool table_due = id_ms > renewal_time(table_ms, policy);

    if (table_due && !done.table_read) {
        step.urgent = id_ms > table_ms;
        return step.turned_into(Action::read_table); // another backend may have raised it
    }
    if (id_ms > file_ms || (id_ms > renewal_time(file_ms, policy) && done.file_writes == 0)) {
        step.urgent = id_ms > file_ms;
        step.seen_ms = file_ms;
        step.horizon = {id_ms + lead_ms(done, policy), id_ms};
        return step.turned_into(Action::write_file);
    }
    if (id_ms > table_ms || (table_due && table_ms < file_ms && !done.table_written)) {
        step.urgent = id_ms > table_ms;
        step.horizon = {file_ms, id_ms};
        return step.turned_into(Action::write_table);
    }
    step.horizon = {std::min(file_ms, table_ms), id_ms};
    return step;
}

// A leap that passes the horizon forces a write of the file, so it is seen here before it is
// stored.
Step Generator::check_leap(Step step, const Policy &policy, Clock &clock, LeapWatch &leaps) {
    const LeapWatch::Reading reading = leaps.measure(clock, step.now_ms);
    if (is_refused(reading, policy))
        return unless_leap_is_refused(step, reading, policy);

    // While we count on past a rollback, the old baseline stays. Otherwise setting the clock right
    // would look like a leap.
    if (step.id_ms != step.now_ms && reading.leap_ms <= 0)
        return step;
    // After a switch we cannot tell which time is right. We keep the old baseline only where
    // setting the clock back to it would otherwise be refused.
    if (step.set_aside && policy.max_leap_ms > 0 && reading.leap_ms < 0)
        return step;
    if (leaps.accept(reading) && reading.exceeds(reported_leap_ms)) {
        step.leap_ms = reading.leap_ms;
        slot_->counters.clock_leaps++;
    }
    return step;
}

// Moves the shared word above the table's floor. This is done only when our next ID lies above that
// floor anyway. Any sooner, one bad restore in a scratch database would stop the whole server.
void Generator::pass_table_floor() {
    const int64_t floor_ms = table_->floor.last_ms;
    for (;;) {
        const Position from = slot_->position();
        if (from.unix_ms() > floor_ms || slot_->advance(from, Position::above(floor_ms)))
            return;
    }
}

void Generator::open_hot_path(const Step &issued, const Policy &policy) {
    // If a renewal is overdue because its lock was busy, look again in the next millisecond.
    const int64_t due_ms = std::max(issued.id_ms, renewal_time(issued.horizon.last_ms, policy));
    limit_ms_ = std::min({due_ms, issued.until_ms, end_of_time_ms});
}

// Notes a step in the attempt, so that it is not repeated, and in the slot's counters.
void Generator::record(const Step &step, Attempt &attempt) {
    Attempt::Renewal &done = attempt.renewals[place_];
    done.table_read |= step.action == Action::read_table;
    done.table_written |= step.action == Action::write_table;
    if (step.action == Action::write_file && done.file_writes < INT16_MAX)
        done.file_writes++;

    Counters &counters = slot_->counters;
    if (step.reason == Reason::sequence_spent) {
        counters.sequence_waits += attempt.spent_ms == no_time ? 1 : 0;
        attempt.spent_ms = step.id_ms;
    } else if (step.action == Action::wait) {
        counters.clock_waits += attempt.waited_for_clock ? 0 : 1;
        attempt.waited_for_clock = true;
    } else if (step.is_behind() || step.reason == Reason::clock_leapt) {
        counters.clock_refusals++;
    }
}

} // namespace snowflake::core

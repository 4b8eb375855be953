// The slow path's choice among several worker ids.
#include "core/generator/generator_set.hpp"

namespace snowflake::core {
namespace {

struct Candidate {
    Generator *generator = nullptr;
    Position from = Position::sealed();
    Step step;
};

// An id that comes before the chosen one.
struct Passed {
    int64_t until_ms = no_time; // its last unusable millisecond, if it is ahead of the clock
    int64_t word_ms = no_time;
    bool for_table_floor = false;
};

// Once an id has been set aside it stays so until the clock has passed it. Otherwise all calls
// would wait out the last stretch, in which it is ahead by no more than the tolerance.
bool was_set_aside(const Slot &slot, const Passed &passed) {
    return passed.for_table_floor ? passed.until_ms == slot.set_aside_floor_ms
                                  : passed.word_ms == slot.set_aside_at_ms;
}

// Returns true for the first caller. Each database may have a floor of its own, so that mark only
// rises, or two databases would take turns at being the first.
bool mark_as_set_aside(Slot &slot, const Passed &passed) {
    if (!passed.for_table_floor)
        return slot.set_aside_at_ms.exchange(passed.word_ms) != passed.word_ms;
    for (int64_t marked_ms = slot.set_aside_floor_ms; marked_ms < passed.until_ms;)
        if (slot.set_aside_floor_ms.compare_exchange_strong(marked_ms, passed.until_ms))
            return true;
    return false;
}

// Each id in use costs a sync every half margin. On a slow disk, one more is worth beginning only
// while they all take less than half of the time, since the next millisecond is never far off.
bool is_too_slow_to_begin(const Candidate &later, const Candidate &spent, const Attempt &attempt,
                          const Policy &policy) {
    constexpr int64_t quick_sync_ms = 50;
    const int64_t sync_ms = spent.generator->slot()->last_persist_us / 1000;
    return sync_ms > quick_sync_ms &&
           sync_ms * (later.generator->place() + 1) > policy.margin_ms / 4 &&
           later.step.action == Action::issue &&
           later.step.id_ms > later.generator->slot()->file_horizon().last_ms &&
           attempt.spent_ms !=
               later.step.id_ms; // unless we have waited, and the clock is no further
}

} // namespace

struct GeneratorSet::Choice {
    Candidate chosen;
    std::array<Passed, max_worker_count> passed{};
    // The ids before this place have been set aside, so that the next stands in for them.
    int set_aside = 0;
};

Decision GeneratorSet::decide(Attempt &attempt, const Policy &policy, Clock &clock,
                              LeapWatch &leaps) {
    for (;;) {
        const Choice choice = choose(attempt, policy, clock);
        const auto &[generator, from, planned] = choice.chosen;
        std::optional<Step> step = generator->proceed(from, planned, attempt, policy, clock, leaps);
        if (!step)
            continue;
        if (step->action == Action::issue && !note_ids_ahead(choice))
            step->set_aside.reset();
        return {generator, *step};
    }
}

Decision GeneratorSet::forecast(const Layout &layout, const Policy &policy, Clock &clock,
                                const LeapWatch &leaps) {
    Attempt attempt{layout};
    attempt.renewals.fill({.table_read = true, .table_written = true, .file_writes = 1});
    const Candidate chosen = choose(attempt, policy, clock).chosen;
    return {chosen.generator,
            chosen.generator->forecast(chosen.step, attempt, policy, clock, leaps)};
}

GeneratorSet::Choice GeneratorSet::choose(const Attempt &attempt, const Policy &policy,
                                          Clock &clock) {
    SNOWFLAKE_ASSERT(!ids_.empty());
    Choice choice;
    if (attempt.layout.issuable() && !fits(attempt.layout)) {
        choice.chosen.generator = &generators().back();
        choice.chosen.step = {.action = Action::refuse, .reason = Reason::worker_too_large};
        return choice;
    }
    while (!try_to_choose(choice, attempt, policy, clock))
        choice = {};
    return choice;
}

// Each generator reads the clock for itself, after it has loaded its word. If the clock has moved
// so that a lower id may be usable again, we return false, and the choice begins anew.
bool GeneratorSet::try_to_choose(Choice &choice, const Attempt &attempt, const Policy &policy,
                                 Clock &clock) {
    std::optional<Candidate> spent;    // the first id that is in step with the clock, but spent
    std::optional<Candidate> nearest;  // of the ids set aside, the one that is least ahead
    std::optional<SetAside> set_aside; // and the first of them
    int64_t latest_ms = INT64_MAX;     // after this, one of the ids so far may be usable

    for (Generator &generator : generators()) {
        const Position from = generator.slot_->position();
        const Candidate next{&generator, from, generator.choose_time(from, attempt, policy, clock)};
        const Step &step = next.step;
        if (step.now_ms > latest_ms || (spent && step.now_ms != spent->step.now_ms))
            return false;

        Passed &passed = choice.passed[generator.place_];
        if (step.is_behind())
            passed = {step.horizon.last_ms, from.unix_ms(), step.reason == Reason::behind_floor};

        if (step.reason == Reason::sequence_spent && step.id_ms == step.now_ms) {
            spent = spent.value_or(next);
        } else if (spent && step.is_behind()) {
            continue; // the next millisecond will come sooner than this id
        } else if (spent && (step.action == Action::await_grant ||
                             is_too_slow_to_begin(next, *spent, attempt, policy))) {
            break; // this id could still issue within the millisecond, so no later one may
        } else if (step.is_behind() && policy.on_rollback == OnRollback::switch_worker &&
                   (step.action == Action::refuse || was_set_aside(*generator.slot_, passed))) {
            if (!nearest || step.horizon.clock_ms < nearest->step.horizon.clock_ms)
                nearest = next;
            set_aside = set_aside.value_or(SetAside{generator.worker_id_, step.horizon});
            latest_ms = std::min(latest_ms, step.horizon.last_ms);
            choice.set_aside++;
        } else {
            choice.chosen = next;
            choice.chosen.step.set_aside = set_aside;
            return true;
        }
    }

    choice.chosen = spent ? *spent : nearest.value_or(Candidate{});
    if (spent)
        choice.chosen.step.set_aside = set_aside;
    return true;
}

// Called when the chosen id has issued. From now on the hot path passes over the ids that are
// ahead. Returns true if this is the first ID since one of them was set aside, in any backend.
bool GeneratorSet::note_ids_ahead(const Choice &choice) {
    bool is_news = false;
    for (Generator &earlier : generators().first(choice.chosen.generator->place_)) {
        const Passed &passed = choice.passed[earlier.place_];
        earlier.ahead_until_ms_ = passed.until_ms;
        if (earlier.place_ < choice.set_aside)
            is_news |= mark_as_set_aside(*earlier.slot_, passed);
    }
    if (is_news)
        choice.chosen.generator->slot_->counters.clock_switches++;
    return is_news;
}

} // namespace snowflake::core

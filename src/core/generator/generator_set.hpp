// The generators of all the worker ids that a caller may use, and the choice among them.
//
// IDs sort by time and then by worker id. So they keep rising if a worker id issues in a
// millisecond only when each lower one can never again issue in it: because its sequence is spent,
// or because it is ahead of the clock. That is checked afresh in every call, beginning with the
// lowest id.
#pragma once

#include "core/generator/generator.hpp"

#include <span>

namespace snowflake::core {

// A step, and the generator that it concerns.
struct Decision {
    Generator *generator = nullptr;
    Step step;
};

// Each backend has its own set. Threads may share one without a lock, as long as none of them
// changes its slots or its tables.
class GeneratorSet {
public:
    struct Taken {
        Block block{};
        Generator *generator = nullptr;
        int64_t id_ms = no_time;
    };

    constexpr GeneratorSet() = default;

    // `slot_at(place)` gives the slot of ids[place]. If it throws or longjmps, the set is left
    // empty.
    template <typename SlotFinder>
    void attach(const WorkerIds &ids, const SlotFinder &slot_at) {
        ids_ = {};
        for (int place = 0; place < ids.size(); place++)
            generators_[place].attach(slot_at(place), ids[place], place);
        ids_ = ids;
    }

    const WorkerIds &worker_ids() const { return ids_; }
    std::span<Generator> generators() { return std::span(generators_).first(ids_.size()); }

    void forget_tables() {
        for (Generator &generator : generators())
            generator.forget_table();
    }

    // The hot path. An empty block means that the caller must take the slow path, core::issue().
    // The clock may give a reading that is a little stale, since no rollback is judged here.
    template <typename ClockType>
    [[gnu::always_inline]] Taken try_take(const Layout &layout, int64_t count, const Policy &policy,
                                          ClockType &clock) {
        if (ids_.empty()) [[unlikely]]
            return {};
        for (;;) {
            Generator *generator = generators_.data();
            const int64_t now_ms = clock.wall_ms();
            const Layout shape = layout; // a copy, which the compiler may keep over the swap
            if (!shape.issuable() || !fits(shape) || !shape.covers(now_ms)) [[unlikely]]
                return {};

            Position from = generator->slot_->position();
            while (Generator::is_spent(from, now_ms, shape) ||
                   (generator->is_still_ahead(from, now_ms) &&
                    (policy.on_rollback == OnRollback::switch_worker || generator->place_ > 0)))
                [[unlikely]] {
                    if (++generator == generators_.data() + ids_.size())
                        return {};
                    from = generator->slot_->position();
                }
            if (!generator->is_open(now_ms) || now_ms < from.unix_ms()) [[unlikely]]
                return {};
            if (const Block block = generator->take(from, now_ms, shape, count, policy)) [[likely]]
                return {block, generator, now_ms};
        }
    }

    // The next step of the slow path.
    Decision decide(Attempt &attempt, const Policy &policy, Clock &clock, LeapWatch &leaps);

    // What a call would meet, with nothing changed or taken. All slots must be open and all tables
    // known. A write is reported only if the call could not do without it.
    Decision forecast(const Layout &layout, const Policy &policy, Clock &clock,
                      const LeapWatch &leaps);

private:
    struct Choice;

    bool fits(const Layout &layout) const { return ids_.back() <= layout.max_worker_id(); }

    Choice choose(const Attempt &attempt, const Policy &policy, Clock &clock);
    bool try_to_choose(Choice &choice, const Attempt &attempt, const Policy &policy, Clock &clock);
    bool note_ids_ahead(const Choice &choice);

    WorkerIds ids_;
    std::array<Generator, max_worker_count> generators_;
};

} // namespace snowflake::core

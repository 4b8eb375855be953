// Decides whether one worker id may issue an ID, and takes it. The generator never blocks and
// touches no store. It tells its caller what to do next, and is then asked again.
//
// Callers reach it through a GeneratorSet, which picks among a server's worker ids. All that keeps
// IDs unique is here, and holds for each id whatever the set picks.
#pragma once

#include "core/generator/leap_watch.hpp"
#include "core/generator/slot.hpp"
#include "core/generator/step.hpp"
#include "core/support/clock.hpp"

namespace snowflake::core {

class Generator {
public:
    constexpr Generator() = default;

    // Starts afresh on a slot. No other thread may be using the generator.
    void attach(Slot &slot, int32_t worker_id, int place = 0) {
        forget_table();
        slot_ = &slot;
        worker_id_ = worker_id;
        place_ = place;
    }

    Slot *slot() const { return slot_; }
    int32_t worker_id() const { return worker_id_; }
    int place() const { return place_; }

    // Both close the hot path, which knows nothing of floors, until the slow path has issued an ID.
    void learn_table(const TableView &table) {
        forget_table();
        table_ = table;
    }

    void forget_table() {
        limit_ms_ = no_time;
        ahead_until_ms_ = no_time;
        table_.reset();
    }

    // Sends calls after this millisecond to the slow path. No other thread may be using the
    // generator.
    void end_hot_path_at(int64_t last_ms) { limit_ms_ = std::min(limit_ms_.load(), last_ms); }

    // Raising a row turns it from a floor into this run's horizon, after which only the word keeps
    // IDs above that floor. So the word must have left the floor's millisecond behind.
    bool may_raise(const TableView &table, const Horizon &horizon) const {
        const Position word = slot_->position();
        return table.horizon_ms < horizon.last_ms && !word.is_sealed() &&
               table.floor.last_ms < word.unix_ms();
    }

private:
    friend class GeneratorSet;
    friend class Shortcut;

    static constexpr bool is_spent(Position from, int64_t id_ms, const Layout &layout) {
        return from.unix_ms() == id_ms && from.used() > layout.max_sequence();
    }

    // Whether the floor that the slow path found is still ahead of the clock. The last millisecond
    // is left to the slow path, so that a slightly stale reading cannot put IDs out of order.
    bool is_still_ahead(Position from, int64_t now_ms) const {
        const int64_t until_ms = ahead_until_ms_.load();
        return now_ms < until_ms && from.last_ms() <= until_ms + 1 && !from.is_sealed();
    }

    bool is_open(int64_t now_ms) const { return now_ms <= limit_ms_.load(); }

    // Returns an empty block if another caller has moved the word since `from`.
    [[gnu::always_inline]] Block take(Position from, int64_t id_ms, const Layout &layout,
                                      int64_t count, const Policy &policy) {
        int64_t first = from.used();
        int64_t skipped = 0;
        if (from.unix_ms() != id_ms) [[unlikely]] {
            // Only the low bits are carried, so that at most a sixteenth of the sequence is lost.
            // After a spent millisecond they are zero, and nothing is lost.
            skipped = policy.carry_sequence ? first & (layout.max_sequence() >> 4) : 0;
            first = skipped;
        }
        SNOWFLAKE_ASSERT(count > 0 && first <= layout.max_sequence());
        count = count == 1 ? 1 : std::min(count, layout.max_sequence() + 1 - first);
        if (!slot_->advance(from, {id_ms, first + count}, skipped))
            return {};
        return {layout.pack({id_ms, worker_id_, static_cast<int32_t>(first)}), count};
    }

    // The slow path has two halves. The first finds the next ID's millisecond or what stands in its
    // way, and changes nothing. The second acts on that step, and returns nothing if it lost a
    // race.
    Step choose_time(Position from, const Attempt &attempt, const Policy &policy,
                     Clock &clock) const;
    std::optional<Step> proceed(Position from, Step step, Attempt &attempt, const Policy &policy,
                                Clock &clock, LeapWatch &leaps);
    // What proceed() would answer, with nothing changed or taken.
    Step forecast(Step step, const Attempt &attempt, const Policy &policy, Clock &clock,
                  const LeapWatch &leaps) const;

    Step check_floors(Position from, const Grant &grant, int64_t now_ms, const Attempt &attempt,
                      const Policy &policy) const;
    Step plan_renewal(Step step, const Attempt &attempt, const Policy &policy) const;
    Step check_leap(Step step, const Policy &policy, Clock &clock, LeapWatch &leaps);
    void pass_table_floor();
    void open_hot_path(const Step &issued, const Policy &policy);
    void record(const Step &step, Attempt &attempt);

    // Up to this millisecond every store covers us, and no renewal is due. It is set only when the
    // slow path has issued an ID, which put the word above every floor that we know.
    std::atomic<int64_t> limit_ms_ = no_time;
    // A later worker id has issued in our stead, because we can use no millisecond up to this one.
    std::atomic<int64_t> ahead_until_ms_ = no_time;
    Slot *slot_ = nullptr;
    int32_t worker_id_ = 0;
    int place_ = 0;
    std::optional<TableView> table_;
};

} // namespace snowflake::core

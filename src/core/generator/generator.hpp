// Decides whether an ID may be issued, and takes it. The generator never blocks and touches no
// store. It tells its caller what to do next, and is then asked again: see host.hpp for that loop.
#pragma once

#include "core/generator/horizon.hpp"
#include "core/generator/leap_watch.hpp"
#include "core/generator/slot.hpp"
#include "core/layout/layout.hpp"
#include "core/support/clock.hpp"

#include <optional>

namespace snowflake::core {

struct Policy {
    int64_t tolerance_ms = 1000; // the longest rollback that is waited out
    int64_t margin_ms = 1000;    // how far ahead horizons are written: 1 to max_lead_ms
    int64_t max_leap_ms = 0;     // 0 accepts any leap
    bool continue_on_rollback = false;
    bool needs_grant = false; // the worker id comes from the registry
};

// The most IDs that a user may ask for in one call.
inline constexpr int64_t max_batch = 1'000'000'000;

// Consecutive IDs.
struct Block {
    int64_t first_id = 0;
    int64_t count = 0;

    explicit operator bool() const { return count > 0; }
};

// What one database's state table says of a worker id.
struct TableView {
    Horizon floor{};              // the highest that other runs and users have left
    int64_t horizon_ms = no_time; // what this run has written

    // For a user of the generator who has no table.
    static constexpr TableView none() { return {{}, INT64_MAX}; }
};

enum class Action : uint8_t {
    issue,       // hand out `block`
    wait,        // sleep until the clock reads `until_ms`, or less
    refuse,      // give up, for `reason`
    await_grant, // the registry has not granted this millisecond
    read_file,   // HorizonFile::open()
    write_file,  // HorizonFile::raise(), from `seen_ms` to `horizon`
    read_table,  // pass the table to learn_table()
    write_table, // read the table; if may_raise(), raise a row to `horizon`; then learn_table()
};

enum class Reason : uint8_t {
    none,
    sequence_spent,
    behind_last_id, // the clock is behind the word, the file or the grant
    behind_floor,   // the clock is behind a table's floor, which is above all of those
    clock_leapt,
    outside_life,
    worker_too_large,
    not_issuable,
};

struct Step {
    Action action = Action::issue;
    Reason reason = Reason::none;
    Block block{};
    int64_t now_ms = no_time;   // the clock's reading
    int64_t id_ms = no_time;    // the ID's time: now_ms, unless we count on past a rollback
    int64_t until_ms = no_time; // the end of a wait, of a rollback's refusal, or of an ID's grant
    Horizon horizon{};          // what to write, or what the clock is behind
    int64_t seen_ms = no_time;
    int64_t leap_ms = 0; // with write_file, a leap to report; with refuse, the one refused
    // False for a renewal ahead of need. Then the caller skips the step if it would have to wait
    // for a lock, since whoever holds that lock is probably doing the same work.
    bool urgent = true;
};

// One call's request, and what has been done for it so far.
struct Attempt {
    Layout layout;
    int64_t count = 1; // at least 1; the block may be smaller

    bool table_read = false;
    bool table_written = false;
    int file_writes = 0;
    int64_t spent_ms = no_time;
    bool waited_for_clock = false;
};

// Each backend has its own generator. Threads may share one without a lock, as long as none of them
// changes its slot or its table.
class Generator {
public:
    constexpr Generator() = default;

    // Starts afresh on a slot. No other thread may be using the generator.
    void attach(Slot &slot, int32_t worker_id) {
        forget_table();
        slot_ = &slot;
        worker_id_ = worker_id;
    }

    Slot *slot() const { return slot_; }
    int32_t worker_id() const { return worker_id_; }

    // The hot path. An empty block means: ask decide().
    template <typename ClockType>
    [[gnu::always_inline]] Block try_take(const Layout &layout, int64_t count, ClockType &clock) {
        const int64_t limit_ms = limit_ms_.load();
        if (limit_ms == no_time) [[unlikely]]
            return {};
        for (;;) {
            // The word is loaded before the clock is read. In the other order, a caller that was
            // descheduled between the two would see a rollback that never happened.
            const Position from = slot_->position();
            const int64_t now_ms = clock.wall_ms();
            const Layout shape = layout; // a copy, which the compiler may keep over the swap
            if (now_ms > limit_ms || now_ms < from.unix_ms() || is_spent(from, now_ms, shape) ||
                objection(shape, now_ms) != Reason::none) [[unlikely]]
                return {};
            if (const Block block = take(from, now_ms, shape, count)) [[likely]]
                return block;
        }
    }

    Step decide(Attempt &attempt, const Policy &policy, Clock &clock, LeapWatch &leaps);

    // What decide() would come to if every write succeeded, with nothing changed or taken.
    Step forecast(const Layout &layout, const Policy &policy, Clock &clock,
                  const LeapWatch &leaps) const;

    // Both close the hot path, which knows nothing of floors, until decide() has issued an ID.
    void learn_table(const TableView &table) {
        limit_ms_ = no_time;
        table_ = table;
    }

    void forget_table() {
        limit_ms_ = no_time;
        table_.reset();
    }

    // Raising a row turns it from a floor into this run's horizon, after which only the word keeps
    // IDs above that floor. So the word must have left the floor's millisecond behind.
    bool may_raise(const TableView &table, const Horizon &horizon) const {
        const Position word = slot_->position();
        return table.horizon_ms < horizon.last_ms && !word.is_sealed() &&
               table.floor.last_ms < word.unix_ms();
    }

private:
    static constexpr bool is_spent(Position from, int64_t id_ms, const Layout &layout) {
        return from.unix_ms() == id_ms && from.used() > layout.max_sequence();
    }

    Reason objection(const Layout &layout, int64_t id_ms) const {
        if (!layout.issuable())
            return Reason::not_issuable;
        if (worker_id_ > layout.max_worker_id())
            return Reason::worker_too_large;
        return layout.covers(id_ms) ? Reason::none : Reason::outside_life;
    }

    // Returns an empty block if another caller has moved the word since `from`.
    [[gnu::always_inline]] Block take(Position from, int64_t id_ms, const Layout &layout,
                                      int64_t count) {
        const int64_t first = from.unix_ms() == id_ms ? from.used() : 0;
        count = std::min(count, layout.max_sequence() + 1 - first);
        if (!slot_->advance(from, {id_ms, first + count}))
            return {};
        return {layout.pack({id_ms, worker_id_, static_cast<int32_t>(first)}), count};
    }

    Step choose_time(Position from, const Attempt &attempt, const Policy &policy,
                     Clock &clock) const;
    Step check_floors(Position from, const Grant &grant, int64_t now_ms, const Attempt &attempt,
                      const Policy &policy) const;
    Step plan_renewal(Step step, const Attempt &attempt, const Policy &policy) const;
    Step check_leap(Step step, const Policy &policy, Clock &clock, LeapWatch &leaps);
    void pass_table_floor();
    void open_hot_path(const Step &issued, const Policy &policy);
    Step record(const Step &step, Attempt &attempt);

    // Up to this millisecond every store covers us, and no renewal is due. It is set only when
    // decide() has issued an ID, which put the word above every floor that we know.
    std::atomic<int64_t> limit_ms_ = no_time;
    Slot *slot_ = nullptr;
    int32_t worker_id_ = 0;
    std::optional<TableView> table_;
};

} // namespace snowflake::core

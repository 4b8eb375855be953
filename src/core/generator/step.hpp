// What a caller asks of the generator, and what it is told to do in return.
#pragma once

#include "core/generator/horizon.hpp"
#include "core/generator/worker_ids.hpp"
#include "core/layout/layout.hpp"

#include <optional>

namespace snowflake::core {

// The response to a clock that is further behind than the tolerance.
enum class OnRollback : int { refuse, count_on, switch_worker };

struct Policy {
    int64_t tolerance_ms = 1000; // the longest rollback that is waited out
    int64_t margin_ms = 1000;    // how far ahead horizons are written: 1 to max_lead_ms
    int64_t max_leap_ms = ms_per_hour * 24 * 30; // 0 accepts any leap
    OnRollback on_rollback = OnRollback::refuse;
    bool carry_sequence = false;
    bool needs_grant = false; // the worker ids come from the registry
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
    clock_stalled,
    outside_life,
    worker_too_large,
    not_issuable,
};

// A worker id that is ahead of the clock, and that a later one stands in for.
struct SetAside {
    int32_t worker_id = 0;
    Horizon floor{};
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
    // Of the steps that issue, only the first after a switch has this, so that it is reported once.
    std::optional<SetAside> set_aside{};

    Step turned_into(Action new_action, Reason new_reason = Reason::none) const {
        Step step = *this;
        step.action = new_action;
        step.reason = new_reason;
        return step;
    }

    bool is_behind() const {
        return reason == Reason::behind_last_id || reason == Reason::behind_floor;
    }
};

// One call's request, and what has been done for it so far.
struct Attempt {
    struct Renewal {
        bool table_read = false;
        bool table_written = false;
        int16_t file_writes = 0;
    };

    Layout layout;
    int64_t count = 1; // at least 1; the block may be smaller

    int64_t spent_ms = no_time;
    bool waited_for_clock = false;
    std::array<Renewal, max_worker_count> renewals{}; // by each generator's place in its set
};

} // namespace snowflake::core

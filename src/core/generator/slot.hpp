// A slot is the state that all users of one worker id share. It holds no pointer, so it can lie in
// shared memory. Its heart is one atomic word, which says where the next ID may begin.
//
// Every access is sequentially consistent. The hot path is one load and one compare-and-swap, which
// a weaker memory order would make harder to reason about and hardly any faster.
#pragma once

#include "core/generator/horizon.hpp"
#include "core/layout/layout.hpp"
#include "core/support/assert.hpp"

#include <atomic>
#include <cstdint>

namespace snowflake::core {

// Where the next ID may begin: a millisecond, and how many of its sequence numbers are used. It
// does not depend on the layout. With none used it is a floor: all earlier milliseconds are closed.
class Position {
public:
    constexpr Position(int64_t unix_ms, int64_t used)
        : word_(static_cast<uint64_t>(unix_ms) << used_bits | static_cast<uint64_t>(used)) {
        SNOWFLAKE_ASSERT(this->unix_ms() == unix_ms && this->used() == used);
    }

    constexpr bool operator<(const Position &other) const { return word_ < other.word_; }

    // A sealed slot issues nothing until it is opened from its state file. The position is later
    // than any time that we accept, so the hot path needs no separate test for it.
    static constexpr Position sealed() { return {mask(64 - used_bits), mask(used_bits)}; }
    static constexpr Position above(int64_t floor_ms) { return {floor_ms + 1, 0}; }

    constexpr int64_t unix_ms() const { return static_cast<int64_t>(word_ >> used_bits); }
    constexpr int64_t used() const { return static_cast<int64_t>(word_) & mask(used_bits); }
    constexpr bool is_sealed() const { return word_ == sealed().word_; }

    constexpr Position next() const {
        Position after = *this;
        after.word_++;
        return after;
    }

    // The last millisecond in which an ID may have been issued.
    constexpr int64_t last_ms() const {
        if (is_sealed())
            return no_time;
        return used() > 0 ? unix_ms() : unix_ms() - 1;
    }

private:
    static constexpr int used_bits = max_sequence_bits + 1;
    uint64_t word_;
};

// The milliseconds (after_ms, until_ms] that the registry has given to this server.
struct Grant {
    int64_t after_ms = no_time;
    int64_t until_ms = no_time;

    constexpr bool contains(int64_t unix_ms) const {
        return unix_ms > after_ms && unix_ms <= until_ms;
    }
};

struct Counters {
    std::atomic<int64_t> sequence_waits = 0;
    std::atomic<int64_t> clock_waits = 0;
    std::atomic<int64_t> clock_refusals = 0;
    std::atomic<int64_t> clock_leaps = 0;
    std::atomic<int64_t> clock_switches = 0;
    std::atomic<int64_t> persists = 0;
    std::atomic<int64_t> persist_us = 0;
};

class alignas(64) Slot {
public:
    Position position() const { return word_.load(); }
    int64_t last_ms() const { return position().last_ms(); }

    // Takes IDs. It fails if anyone has moved the word since `from`.
    // `skipped` sequence numbers at the start of a new millisecond are not counted as IDs.
    bool advance(Position from, Position to, int64_t skipped = 0) {
        SNOWFLAKE_ASSERT(from < to && !to.is_sealed());
        SNOWFLAKE_ASSERT(to.used() == 0 || to.unix_ms() <= file_last_ms_.load());
        if (!word_.compare_exchange_strong(from, to))
            return false;
        if (to.unix_ms() != from.unix_ms()) [[unlikely]]
            earlier_ids_ += from.used() - skipped;
        return true;
    }

    // Takes one more ID of a millisecond that has begun, unless the word has reached `spent`.
    // `from` is a guess at the word, and becomes what was swapped out.
    bool advance_by_one(Position &from, Position spent) {
        while (from < spent)
            if (word_.compare_exchange_strong(from, from.next())) [[likely]]
                return true;
        return false;
    }

    // A millisecond's IDs are added to the total just after the word has left it, so a reader may
    // briefly miss them.
    int64_t ids_issued() const {
        const int64_t earlier = earlier_ids_.load();
        const Position now = position();
        return earlier + (now.is_sealed() ? 0 : now.used());
    }

    // What the state file is known to hold.
    Horizon file_horizon() const {
        const int64_t last_ms = file_last_ms_.load();
        return {last_ms, last_ms - file_lead_ms_.load()};
    }

    // The caller holds the renewal lock, and has synced the file.
    void publish_file_horizon(const Horizon &horizon) {
        SNOWFLAKE_ASSERT(horizon.is_valid() && horizon.last_ms >= file_last_ms_.load());
        file_lead_ms_ = static_cast<int32_t>(horizon.lead_ms());
        file_last_ms_ = horizon.last_ms;
    }

    // Opens a sealed slot above the state file's floor. The caller holds the renewal lock.
    //
    // No generator has cached a limit above the file's horizon. So one that slept through a seal
    // finds the word past its limit, and must look at the grant again before it issues.
    void open(const Horizon &file_floor) {
        if (!position().is_sealed())
            return;
        if (file_floor.last_ms > file_last_ms_.load())
            publish_file_horizon(file_floor);
        word_ = Position::above(file_last_ms_.load());
    }

    // after_ms is written first and read last. Because it never falls, a reader that races with a
    // new grant sees part of one grant, and never the gap between two.
    void grant(int64_t after_ms, int64_t until_ms) {
        SNOWFLAKE_ASSERT(after_ms >= granted_after_ms_.load());
        granted_after_ms_ = after_ms;
        granted_until_ms_ = until_ms;
    }

    Grant granted() const {
        const int64_t until_ms = granted_until_ms_.load();
        return {granted_after_ms_.load(), until_ms};
    }

    // Ends all issuing under the grant, and returns the last millisecond that may have been used,
    // in this run or an earlier one. If the slot was not open, that is unknown: it returns no_time.
    //
    // A generator loads the word, then the grant. If it saw the grant, it loaded the word before
    // the exchange below: either its ID is in what we swap out, or its compare-and-swap fails.
    int64_t seal() {
        granted_until_ms_ = no_time;
        const Position last = word_.exchange(Position::sealed());
        if (!last.is_sealed())
            earlier_ids_ += last.used();
        return last.last_ms();
    }

private:
    std::atomic<Position> word_ = Position::sealed();
    std::atomic<int64_t> earlier_ids_ = 0;
    std::atomic<int64_t> file_last_ms_ = no_time;
    std::atomic<int64_t> granted_after_ms_ = no_time;
    std::atomic<int64_t> granted_until_ms_ = no_time;
    std::atomic<int32_t> file_lead_ms_ = 0;

public:
    // Which of the file's records was synced last, if that is known. The renewal lock protects it.
    static constexpr int8_t unknown_record = -1;
    int8_t synced_record = unknown_record;

    // Why callers use a later worker id instead: the word's millisecond when that was found to be
    // ahead of the clock, and the highest of the tables' floors that were.
    std::atomic<int64_t> set_aside_at_ms = no_time;
    std::atomic<int64_t> set_aside_floor_ms = no_time;

    std::atomic<int64_t> last_persist_us = 0; // how long the last write of the file took

    Counters counters;
};

static_assert(std::atomic<Position>::is_always_lock_free, "processes share the word");
static_assert(sizeof(Slot) == 128);

} // namespace snowflake::core

// Takes further IDs in the millisecond of the last one, without repeating the checks that it
// passed.
//
// None of those can fail later in the same millisecond. The stores still cover it, and a lower
// worker id that was spent or ahead of the clock stays so. If the slot is sealed, its word never
// comes back.
#pragma once

#include "core/generator/generator_set.hpp"

#include <cstring>
#include <type_traits>

namespace snowflake::core {

// For one thread, which must close it before each use of the slow path.
class Shortcut {
public:
    void close() { unix_ms_ = INT64_MIN; }

    // `taken` has just come from the set's hot path.
    void open(GeneratorSet &set, const GeneratorSet::Taken &taken, const Layout &layout) {
        const int64_t first_sequence = taken.block.first_id & layout.max_sequence();
        unix_ms_ = taken.id_ms;
        layout_ = layout;
        generator_ = taken.generator;
        slot_ = taken.generator->slot();
        expected_ = {unix_ms_, first_sequence + taken.block.count};
        spent_ = {unix_ms_, layout.max_sequence() + 1};
        id_of_sequence_0_ = taken.block.first_id - first_sequence;

        const Generator &first = set.generators().front();
        first_slot_ = taken.generator == &first ? nullptr : first.slot();
        first_moved_on_ = Position::above(std::max(unix_ms_, first.ahead_until_ms_ + 1));
    }

    // Returns one ID, or nothing if the caller must ask the set.
    [[gnu::always_inline]] Block try_take(const Layout &layout, int64_t now_ms) {
        if (now_ms != unix_ms_ || !is_same(layout, layout_) || !generator_->is_open(now_ms))
            [[unlikely]]
            return {};
        // If the first worker id has gone on to a later millisecond, our reading is stale.
        if (first_slot_ != nullptr && !(first_slot_->position() < first_moved_on_))
            return {};

        // We guess the word rather than load it. Where another backend has moved it, the swap that
        // fails fetches its cache line for writing, which a load would have fetched only to read.
        if (!slot_->advance_by_one(expected_, spent_)) [[unlikely]]
            return {};
        SNOWFLAKE_ASSERT(expected_.unix_ms() == unix_ms_);
        const int64_t sequence = expected_.used();
        expected_ = expected_.next();
        return {id_of_sequence_0_ + sequence, 1};
    }

private:
    // Two words are compared faster than eight members.
    static bool is_same(const Layout &one, const Layout &other) {
        static_assert(std::has_unique_object_representations_v<Layout>);
        return std::memcmp(&one, &other, sizeof(Layout)) == 0;
    }

    int64_t unix_ms_ = INT64_MIN;
    Layout layout_{};
    const Generator *generator_ = nullptr;
    Slot *slot_ = nullptr;
    Position expected_ = Position::sealed();
    Position spent_ = Position::sealed();
    int64_t id_of_sequence_0_ = 0;
    const Slot *first_slot_ = nullptr; // null if it is slot_
    Position first_moved_on_ = Position::sealed();
};

} // namespace snowflake::core

// Folds the state table's rows into few, with no floor lost.
#pragma once

#include "core/generator/table_rules.hpp"

#include <array>
#include <bit>
#include <span>
#include <tuple>

namespace snowflake::core {

// Moves the rows that remain to the front, and returns their number. For each worker id and
// recorded layout, they are the highest of this run, and the highest of all others that the clock
// has passed.
//
// A floor in the future may be a mistake that its owner will delete. So it takes in only rows that
// lie about as far ahead, within a factor of two, and the lower ones outlive it.
inline size_t fold_rows(std::span<StateRow> rows, int64_t run_id, int64_t now_ms) {
    const auto kind = [&](const StateRow &row) {
        const int64_t ahead_ms = std::max<int64_t>(row.horizon().last_ms - now_ms, 0);
        const Layout layout = row.layout_recorded ? row.layout : Layout{};
        return std::tuple(row.worker_id, row.run_id == run_id,
                          std::bit_width(static_cast<uint64_t>(ahead_ms)), row.layout_recorded,
                          std::bit_cast<std::array<uint64_t, 2>>(layout));
    };
    std::sort(rows.begin(), rows.end(), [&](const StateRow &one, const StateRow &other) {
        return std::pair(kind(one), other.last_ms) < std::pair(kind(other), one.last_ms);
    });

    size_t kept = 0;
    for (const StateRow &row : rows) {
        if (kept == 0 || kind(rows[kept - 1]) != kind(row)) {
            rows[kept++] = row;
            continue;
        }
        // The lower row may still have the later reading of the clock.
        StateRow &higher = rows[kept - 1];
        higher.lead_ms = static_cast<int32_t>(highest(higher.horizon(), row.horizon()).lead_ms());
    }
    return kept;
}

} // namespace snowflake::core

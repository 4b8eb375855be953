// What the rows of a database's state table mean to one worker id, and how a renewal raises one.
// These rules carry G2: a copy of the database reads each row as a floor.
#pragma once

#include "core/generator/generator.hpp"

#include <optional>

namespace snowflake::core {

// The worker id of a floor that holds for all.
inline constexpr int32_t every_worker = -1;

// A user may have typed any of these values.
struct StateRow {
    int32_t worker_id = 0;
    int64_t last_ms = 0;
    int32_t lead_ms = 0;
    int64_t run_id = 0; // of the run that wrote the row, or 0
    bool layout_recorded = false;
    Layout layout{};

    bool operator==(const StateRow &) const = default;

    constexpr Horizon horizon() const { return Horizon::clamped(last_ms, lead_ms); }
};

template <typename Location>
struct StoredRow {
    StateRow values;
    Location location{};
    // The row stays whatever commits or aborts. Only such a row can be a horizon, or be raised.
    bool permanent = false;
};

// Who reads or raises the table.
struct TableUser {
    int32_t worker_id = 0;
    int64_t run_id = 0;
    // The database's layout, which the table must record. Empty for a call that names its own.
    std::optional<Layout> layout{};
};

// What a renewal writes over `old`, or as a new row. A row's time never falls.
constexpr StateRow raised_row(const StateRow *old, const TableUser &user, const Horizon &horizon) {
    StateRow row = old != nullptr ? *old : StateRow{.worker_id = user.worker_id};
    row.run_id = user.run_id;
    if (horizon.last_ms > row.last_ms) {
        row.last_ms = horizon.last_ms;
        row.lead_ms = static_cast<int32_t>(std::min(horizon.lead_ms(), max_lead_ms));
    }
    if (user.layout) {
        row.layout_recorded = true;
        row.layout = *user.layout;
    }
    return row;
}

// The sum of one pass over the table's rows, in any order.
template <typename Location>
struct TableSurvey {
    TableView view;
    std::optional<StoredRow<Location>> row_to_raise; // the worker's highest permanent row
    std::optional<Layout> other_layout;              // recorded, and not the user's

    // `slot` is that of the user's worker id. Its file's horizon is loaded after the row was read,
    // because a renewal raises the file first and the row second.
    void add(const StoredRow<Location> &row, const TableUser &user, const Slot &slot) {
        const StateRow &values = row.values;
        if (user.layout && values.layout_recorded && values.layout != *user.layout)
            other_layout = values.layout;

        const bool own_worker = values.worker_id == user.worker_id;
        if (!own_worker && values.worker_id != every_worker)
            return;

        // This run never writes a row above its file. Such a row was edited, and is a floor.
        const bool own_run = own_worker && values.run_id == user.run_id &&
                             values.last_ms <= slot.file_horizon().last_ms;
        if (!own_run)
            view.floor = highest(view.floor, values.horizon());
        else if (row.permanent && (values.layout_recorded || !user.layout))
            view.horizon_ms = std::max(view.horizon_ms, values.last_ms);

        if (own_worker && row.permanent &&
            (!row_to_raise || values.last_ms > row_to_raise->values.last_ms))
            row_to_raise = row;
    }

    // The row to write at row_to_raise's location, or to add if there is none.
    StateRow raised(const TableUser &user, const Horizon &horizon) const {
        return raised_row(row_to_raise ? &row_to_raise->values : nullptr, user, horizon);
    }
};

} // namespace snowflake::core

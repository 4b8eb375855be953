// A database: its state table and the IDs in its other tables, both made by replaying one WAL. A
// crash, a standby, a backup and a dump each see some prefix of that WAL.
//
// The rules for the state table's rows are those of src/pg/state/state_table.cpp.
#pragma once

#include "core/generator/generator.hpp"

#include <optional>
#include <vector>

namespace snowflake::sim {

class Database {
public:
    static constexpr int32_t every_worker = -1;

    struct Row {
        int32_t worker_id = 0;
        core::Horizon horizon{};
        int64_t run_id = 0;
        bool frozen = false;
    };

    struct Survey {
        core::TableView view;
        std::optional<size_t> row_to_raise;
    };

    // Counts the changes made through SQL, each of which sends an invalidation.
    int64_t version = 0;
    // A floor has come from elsewhere, so the state file may be below it.
    bool has_foreign_floor = false;

    Survey survey(const core::Generator &generator, int64_t run_id) const {
        Survey survey;
        for (size_t i = 0; i < rows_.size(); i++) {
            const Row &row = rows_[i];
            const bool own_worker = row.worker_id == generator.worker_id();
            if (!own_worker && row.worker_id != every_worker)
                continue;
            if (!own_worker || row.run_id != run_id ||
                row.horizon.last_ms > generator.slot()->file_horizon().last_ms)
                survey.view.floor = core::highest(survey.view.floor, row.horizon);
            else if (row.frozen)
                survey.view.horizon_ms = std::max(survey.view.horizon_ms, row.horizon.last_ms);

            if (own_worker && row.frozen &&
                (!survey.row_to_raise ||
                 row.horizon.last_ms > rows_[*survey.row_to_raise].horizon.last_ms))
                survey.row_to_raise = i;
        }
        return survey;
    }

    void raise(std::optional<size_t> old, Row row) {
        if (old && rows_[*old].horizon.last_ms >= row.horizon.last_ms)
            row.horizon = rows_[*old].horizon;
        log({.change = Change::put_row, .place = old.value_or(rows_.size()), .row = row});
    }

    void store(const core::Fields &id) { log({.change = Change::store_id, .id = id}); }

    // G2, and more: an ID lies above all of its worker's that are stored here.
    bool is_above_stored(const core::Fields &id) const {
        return std::ranges::none_of(highest_ids_, [&](const core::Fields &stored) {
            return (stored.worker_id == id.worker_id || stored.worker_id == every_worker) &&
                   !is_later(id, stored);
        });
    }

    size_t wal_size() const { return wal_.size(); }

    Database as_of(size_t wal_size) const {
        Database copy;
        copy.has_foreign_floor = has_foreign_floor;
        for (size_t i = 0; i < wal_size; i++)
            copy.log(wal_[i]);
        return copy;
    }

    // Restored rows append, and are frozen only if a vacuum comes by.
    void restore(const Database &dump, bool vacuumed) {
        for (Row row : dump.rows_) {
            row.frozen = vacuumed;
            raise(std::nullopt, row);
        }
        for (const core::Fields &id : dump.highest_ids_)
            store(id);
        has_foreign_floor |= dump.has_foreign_floor;
        version++;
    }

    // DROP EXTENSION with all that depends on it, and CREATE EXTENSION.
    void start_over() {
        log({.change = Change::start_over});
        version++;
    }

private:
    enum class Change { put_row, store_id, start_over };

    struct Record {
        Change change;
        size_t place = 0;
        Row row{};
        core::Fields id{};
    };

    static bool is_later(const core::Fields &one, const core::Fields &other) {
        return std::pair{one.unix_ms, one.sequence} > std::pair{other.unix_ms, other.sequence};
    }

    void log(const Record &record) {
        wal_.push_back(record);
        if (record.change == Change::put_row) {
            rows_.resize(std::max(rows_.size(), record.place + 1));
            rows_[record.place] = record.row;
        } else if (record.change == Change::start_over) {
            rows_.clear();
            highest_ids_.clear();
        } else {
            keep_if_highest(record.id);
        }
    }

    void keep_if_highest(const core::Fields &id) {
        const auto found = std::ranges::find(highest_ids_, id.worker_id, &core::Fields::worker_id);
        if (found == highest_ids_.end())
            highest_ids_.push_back(id);
        else if (is_later(id, *found))
            *found = id;
    }

    std::vector<Record> wal_;
    std::vector<Row> rows_;
    std::vector<core::Fields> highest_ids_; // one for each worker id
};

} // namespace snowflake::sim

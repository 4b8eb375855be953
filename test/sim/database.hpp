// A database: its state table and the IDs in its other tables, both made by replaying one WAL. A
// crash, a standby, a backup and a dump each see some prefix of that WAL.
#pragma once

#include "core/generator/table_rules.hpp"

#include <optional>
#include <vector>

namespace snowflake::sim {

class Database {
public:
    static constexpr int32_t every_worker = core::every_worker;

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
        const core::TableUser user{generator.worker_id(), run_id};
        core::TableSurvey<size_t> found;
        for (const StoredRow &row : rows_)
            found.add(row, user, *generator.slot());
        if (!found.row_to_raise)
            return {found.view, std::nullopt};
        return {found.view, found.row_to_raise->location};
    }

    void raise(std::optional<size_t> old, const Row &row) {
        const core::StateRow values = core::raised_row(old ? &rows_[*old].values : nullptr,
                                                       {row.worker_id, row.run_id}, row.horizon);
        put({values, old.value_or(rows_.size()), row.frozen});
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
        for (const StoredRow &row : dump.rows_)
            put({row.values, rows_.size(), vacuumed});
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
    using StoredRow = core::StoredRow<size_t>;

    enum class Change { put_row, store_id, start_over };

    struct Record {
        Change change;
        StoredRow row{};
        core::Fields id{};
    };

    static bool is_later(const core::Fields &one, const core::Fields &other) {
        return std::pair{one.unix_ms, one.sequence} > std::pair{other.unix_ms, other.sequence};
    }

    void put(const StoredRow &row) { log({.change = Change::put_row, .row = row}); }

    void log(const Record &record) {
        wal_.push_back(record);
        if (record.change == Change::put_row) {
            rows_.resize(std::max(rows_.size(), record.row.location + 1));
            rows_[record.row.location] = record.row;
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
    std::vector<StoredRow> rows_;
    std::vector<core::Fields> highest_ids_; // one for each worker id
};

} // namespace snowflake::sim

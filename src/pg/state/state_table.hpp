// What the table snowflake_state means to the generator. It protects every copy of the database.
#pragma once

#include "pg/base/postgres.hpp"

#include "core/generator/table_rules.hpp"
#include "pg/base/caller.hpp"

namespace snowflake::pg {

using core::every_worker;

struct TableReading {
    bool locked = false; // we would have had to wait, so nothing else is known
    core::TableView view{};
    std::optional<core::Layout> other_layout{}; // set if the database has issued IDs with another
};

// From now on, this backend calls announce_change() whenever the table has changed.
void watch_state_table();

// To be called in each statement before its first ID, so that it hears of all earlier changes.
void catch_up_with_state_table();

// Counts the statements in which this backend has changed the table.
uint64 own_changes_to_state_table();

// Qualified, quoted and palloc'd. The table is in the schema of the extension's `function`.
const char *state_table_name(Oid function);
Oid state_table_id(Oid function);

// Whether a floor for every worker lies above this time. False if we would have to wait to know.
bool has_common_floor_above(Oid function, int64 unix_ms);

// Whether some row records this layout, and none another.
bool records_only_layout(Oid function, const core::Layout &layout);

// These carry out Action::read_table and Action::write_table.
TableReading read_state_table(const core::Generator &generator, const Caller &caller, bool wait);
TableReading raise_state_table(const core::Generator &generator, const Caller &caller,
                               const core::Step &step);

} // namespace snowflake::pg

// The layout for a call that names none. It is snowflake.layout where that is set. Otherwise it is
// the one that the database has recorded, which a dump keeps though it loses the setting.
#pragma once

#include "pg/base/postgres.hpp"

#include "pg/base/layouts.hpp"
#include "pg/base/placeholders.hpp"
#include "pg/base/settings.hpp"

namespace snowflake::pg {

// What this backend last read in snowflake_state, until the table changes. Null if it must look.
extern const core::Layout *cached_recorded_layout;

// The preset "default" if the database has recorded none. Raises SF004 if it has recorded several.
// If the table is locked and we may not wait, it counts as empty.
const core::Layout &read_recorded_layout(bool wait);

inline const core::Layout &database_layout(bool wait = true) {
    if (unlikely(some_value_was_lost))
        raise_if_lost("snowflake.layout");
    if (layout_is_set())
        return settings.layout;
    return cached_recorded_layout != nullptr ? *cached_recorded_layout : read_recorded_layout(wait);
}

// Spares a connection's first ID the search for the extension. `function` is a documented one.
void note_state_table_beside(Oid function);

// A strict function's optional last argument.
inline const core::Layout &layout_argument(FunctionCallInfo fcinfo, int position) {
    return PG_NARGS() > position ? datum_to_layout(PG_GETARG_DATUM(position)) : database_layout();
}

// Whether the database has recorded any layout but this one.
bool records_other_layout(const core::Layout &layout);

// Whether a call that names this layout issues in the database's own, and so should record it.
inline bool is_database_layout(const core::Layout &layout) {
    return layout_is_set() && layout == settings.layout && !records_other_layout(layout);
}

} // namespace snowflake::pg

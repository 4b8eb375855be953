// Brings a state table that restores or snowflake_advance() have filled back to a few rows.
#pragma once

#include "pg/base/postgres.hpp"

extern "C" {
#include "utils/relcache.h"
}

namespace snowflake::pg {

// Starts a background worker on the table if that would make it much smaller. It never waits, and
// costs next to nothing for a table of the usual size.
void fold_if_bloated(Relation table);

} // namespace snowflake::pg

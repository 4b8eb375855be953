// Who is asking for an ID.
#pragma once

#include "pg/base/postgres.hpp"

#include "core/layout/layout.hpp"

namespace snowflake::pg {

struct Caller {
    const core::Layout &layout;
    bool names_layout; // false if the layout is the database's
    Oid function;      // one of the extension's functions, which tells us its schema
};

} // namespace snowflake::pg

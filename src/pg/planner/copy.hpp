// Lets another part of the library see the IDs that a default issues outside any query, as in COPY.
#pragma once

#include "pg/base/postgres.hpp"

namespace snowflake::pg {

struct DefaultWatcher {
    // Is given the call before its first ID. Returns null if it does not care for that one's IDs.
    const void *(*begin)(const Node *call);
    void (*note)(const void *begun, int64 id);
};

// Set once, as the library loads.
inline DefaultWatcher default_watcher{};

} // namespace snowflake::pg

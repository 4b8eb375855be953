// Guards against settings that were lost as the library loaded.
//
// Until then, each snowflake.* setting is a placeholder that anyone may set to anything. A value
// that the real setting rejects is dropped with a warning, and may take the configured value with
// it. That must not switch off a guard or change the layout, so such a connection issues nothing.
#pragma once

#include "pg/base/postgres.hpp"

#include "pg/base/refusal.hpp"

extern "C" {
#include "utils/guc.h"
}

namespace snowflake::pg {

// Where a placeholder's value came from.
struct Origin {
    GucSource source = PGC_S_DEFAULT;
    GucContext context = PGC_INTERNAL;

    bool is_unprivileged() const { return context == PGC_USERSET || context == PGC_BACKEND; }
};

struct Placeholder {
    const char *name;
    Origin reset{};   // what the connection began with
    Origin current{}; // the same, unless SET has changed it
};

// Call the first just before a setting is defined, and the second just after.
Placeholder find_placeholder(const char *name);
void note_if_lost(const Placeholder &before);

// Null unless a value was lost, and has not been replaced since.
const Refusal *check_placeholders();

// The same for one setting. It need not be called while some_value_was_lost is false.
void raise_if_lost(std::string_view name);
extern bool some_value_was_lost;

} // namespace snowflake::pg

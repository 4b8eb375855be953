// Guards against settings that were lost as the library loaded.
//
// Until then, each snowflake.* setting is a placeholder that anyone may set to anything. A value
// that the real setting rejects is dropped with a warning, and may take the configured value with
// it. That must not switch off a guard or change the layout, so such a connection issues nothing.
#pragma once

#include "pg/base/postgres.hpp"

#include "pg/base/refusal.hpp"

namespace snowflake::pg {

// Calls `define`, which defines all our settings, and notes each value that did not survive.
void define_over_placeholders(void (*define)());

// Null unless a value was lost, and has not been replaced since.
const Refusal *check_placeholders();

// The same for one setting. It need not be called while some_value_was_lost is false.
void raise_if_lost(std::string_view name);
extern bool some_value_was_lost;

} // namespace snowflake::pg

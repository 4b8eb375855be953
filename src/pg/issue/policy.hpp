// The settings that govern issuing, in the generator's terms.
#pragma once

#include "pg/base/postgres.hpp"

#include "core/generator/generator.hpp"
#include "pg/base/settings.hpp"
#include "pg/state/state_file.hpp"

namespace snowflake::pg {

inline core::Policy current_policy() {
    return {.tolerance_ms = settings.clock_tolerance_ms,
            .margin_ms = margin_for_disk(),
            .max_leap_ms = max_clock_leap_ms(),
            .on_rollback = settings.on_clock_rollback,
            .carry_sequence = settings.carry_sequence,
            .needs_grant = uses_registry()};
}

} // namespace snowflake::pg

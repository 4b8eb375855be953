// The settings that govern issuing.
#pragma once

#include "pg/base/postgres.hpp"

#include "core/generator/generator.hpp"

namespace snowflake::pg {

inline constexpr int unset_worker_id = -1;

// The current value of snowflake.worker_id.
extern int worker_id_setting;

void define_settings();

core::Policy current_policy();

} // namespace snowflake::pg

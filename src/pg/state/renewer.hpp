// Keeps the state file's syncs out of the callers' way.
//
// While IDs keep coming, a background worker renews the files before any call needs that. Nothing
// depends on it: a call that finds its horizon expired writes the file itself.
#pragma once

#include "pg/base/postgres.hpp"

#include "core/generator/generator.hpp"
#include "core/generator/horizon_file.hpp"

namespace snowflake::pg {

// Carries out Action::write_file, or leaves it to the background worker if it is not urgent.
core::FileError renew_state_file(const core::Generator &generator, const core::Step &step);

} // namespace snowflake::pg

// Where this data directory is, and what PostgreSQL's own files say of where it came from.
#pragma once

#include "pg/base/postgres.hpp"

#include "core/generator/ownership.hpp"

namespace snowflake::pg {

std::array<char, 256> host_name();

core::Lineage read_lineage();

} // namespace snowflake::pg

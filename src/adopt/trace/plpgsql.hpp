// Finds the declarations, statements and expressions in a body in PL/pgSQL.
#pragma once

#include "adopt/trace/statements.hpp"

namespace snowflake::pg::trace {

void read_plpgsql(Body &body, Tokens source);

} // namespace snowflake::pg::trace

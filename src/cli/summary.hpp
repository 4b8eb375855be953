// What a user must decide and know before an adoption, in a few lines.
#pragma once

#include <iosfwd>

#include "cli/commands.hpp"
#include "cli/plan.hpp"

namespace snowflake::cli {

// The plan's totals, its blockers by what lifts them, and the command to run.
void print_decisions(std::ostream &out, const Plan &plan, const AdoptOptions &options);

// What lies outside the database, where no plan can look.
void print_unseen(std::ostream &out);

} // namespace snowflake::cli

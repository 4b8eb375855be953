// Finds the IDs in JSON: a list of them, or one member of its objects.
#pragma once

#include <cstdio>

#include "cli/decode/output.hpp"

namespace snowflake::cli {

// Reads one document, and any that follow it, as in JSON Lines. `column` is empty, or a path such
// as data.id. In a list of lists, it is a number from 1.
void decode_json(FILE *input, const Reader &reader, Output &output, const std::string &column);

} // namespace snowflake::cli

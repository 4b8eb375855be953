// Splitting a row into its fields, with libcsv.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace snowflake::cli {

enum class Quotes { closed, open, misplaced };

// How the quotes of a row stand, by the rules of RFC 4180.
Quotes check_quotes(std::string_view row, char separator);

// Quotes that break those rules are taken for text, as psql and COPY write it. The separator ' '
// stands for any run of spaces.
std::vector<std::string> split(std::string_view row, char separator);

} // namespace snowflake::cli

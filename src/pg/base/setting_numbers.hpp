// Refuses numbers in settings that PostgreSQL would silently misread: it takes "010" for octal 8,
// and rounds "42.5".
#pragma once

#include "pg/base/postgres.hpp"

extern "C" {
#include "utils/guc.h"
}

namespace snowflake::pg {

// For the check hook of a setting that holds a whole number as text.
bool check_integer_text(const char *name, const char *text, int least, int most);

// For the check hook of an integer setting in milliseconds. Such a hook gets only the number, so
// this looks for the text that the number came from.
bool check_milliseconds(const char *name, double value, GucSource source);

// Call this with a setting's name just before defining it, and with null just after, so that
// check_milliseconds can find the text of its placeholder.
void note_placeholder_text(const char *name);

} // namespace snowflake::pg

// Refuses numbers in settings that PostgreSQL would silently misread.
#include "pg/base/setting_numbers.hpp"

#include "core/support/ascii.hpp"
#include "pg/base/compat.hpp"

#include <cmath>

extern "C" {
#include "access/parallel.h"
#include "tcop/pquery.h"
}

namespace snowflake::pg {
namespace {

const char *placeholder_text = nullptr;

// Whether a leading zero makes the server read another number than the decimal one.
bool is_octal(const char *text) {
    char *end = nullptr;
    const long decimal = strtol(text, &end, 10);
    // The server reads a number with a fraction or an exponent as decimal, and 0x as hexadecimal.
    const bool whole = *end != '.' && *end != 'e' && *end != 'E' && *end != 'x' && *end != 'X';
    return whole && decimal != strtol(text, nullptr, 0);
}

// `flags` gives the setting's unit. Text that is no number at all passes.
bool check_spelling(const char *text, int flags) {
    if (is_octal(text)) {
        GUC_check_errdetail("A leading zero makes a number octal, so that 010 would mean 8.");
        GUC_check_errhint("Write the number that is meant, without leading zeros.");
        return false;
    }
    double number = 0;
    if (parse_real(text, &number, flags, nullptr) && number != rint(number)) {
        GUC_check_errdetail(flags == 0 ? "It is not a whole number."
                                       : "It is not a whole number of milliseconds.");
        return false;
    }
    if (number != 0 && core::trim(text, core::ascii_spaces).ends_with(".000")) {
        GUC_check_errdetail("The point could be a decimal point, or a separator of thousands.");
        return false;
    }
    return true;
}

// The value in an ALTER SYSTEM statement, if one is running. It cannot run within a function.
const char *text_in_alter_system() {
    const PlannedStmt *plan =
        ActivePortal != nullptr ? PortalGetPrimaryStmt(ActivePortal) : nullptr;
    if (plan == nullptr || plan->utilityStmt == nullptr || !IsA(plan->utilityStmt, AlterSystemStmt))
        return nullptr;
    return ExtractSetVariableArgs(castNode(AlterSystemStmt, plan->utilityStmt)->setstmt);
}

// The last value in the configuration files. The reload that is under way reports their faults.
const char *text_in_files(const char *name) {
    ConfigVariable *first = nullptr;
    ConfigVariable *last = nullptr;
    for (const char *file : {static_cast<const char *>(ConfigFileName), PG_AUTOCONF_FILENAME})
        ParseConfigFile(file, true, nullptr, 0, 0, DEBUG5, &first, &last);

    const char *text = nullptr;
    for (const ConfigVariable *line = first; line != nullptr; line = line->next)
        if (line->name != nullptr && pg_strcasecmp(line->name, name) == 0)
            text = line->value;
    return text;
}

// Our durations cannot be SET, so once the library is loaded only these two ways lead to them.
const char *find_text(const char *name, GucSource source) {
    if (placeholder_text != nullptr || source != PGC_S_FILE)
        return placeholder_text;
    const char *altered = text_in_alter_system();
    return altered != nullptr ? altered : text_in_files(name);
}

bool spells(const char *text, double milliseconds) {
    int whole = 0;
    double real = 0;
    return (parse_int(text, &whole, GUC_UNIT_MS, nullptr) && whole == milliseconds) ||
           (parse_real(text, &real, GUC_UNIT_MS, nullptr) && real == milliseconds);
}

} // namespace

bool check_integer_text(const char *name, const char *text, int least, int most) {
    if (!check_spelling(text, 0))
        return false;
    int number = 0;
    if (!parse_int(text, &number, 0, nullptr)) {
        GUC_check_errdetail("It must be a whole number from %d to %d.", least, most);
        return false;
    }
    if (number < least || number > most) {
        GUC_check_errmsg("%d is outside the valid range for parameter \"%s\" (%d .. %d)", number,
                         name, least, most);
        return false;
    }
    return true;
}

bool check_milliseconds(const char *name, double value, GucSource source) {
    // A parallel worker takes over values that its leader has checked.
    if (source == PGC_S_DEFAULT || InitializingParallelWorker)
        return true;
    const char *text = find_text(name, source);
    if (text == nullptr || !spells(text, value) || check_spelling(text, GUC_UNIT_MS))
        return true;
    GUC_check_errmsg("invalid value for parameter \"%s\": \"%s\"", name, text);
    return false;
}

void note_placeholder_text(const char *name) {
    const config_generic *found = name != nullptr ? compat::find_setting(name) : nullptr;
    const bool is_placeholder = found != nullptr && (found->flags & GUC_CUSTOM_PLACEHOLDER) != 0;
    placeholder_text = is_placeholder ? compat::reset_text(*found) : nullptr;
}

} // namespace snowflake::pg

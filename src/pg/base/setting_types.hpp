// Defines a setting of each type. Every setting so defined is guarded against a lost value (see
// placeholders.hpp), and announces its changes.
#pragma once

#include "pg/base/postgres.hpp"

#include "pg/base/changes.hpp"
#include "pg/base/placeholders.hpp"

#include <climits>

extern "C" {
#include "utils/guc.h"
}

namespace snowflake::pg {

struct Setting {
    const char *name;
    const char *summary;
    const char *explanation = nullptr;
    GucContext context = PGC_SIGHUP;
    int flags = 0;
};

template <typename Value>
void announce_assignment(Value /*value*/, void * /*extra*/) {
    announce_change();
}

inline void define_integer(const Setting &setting, int &variable, int initial, int least,
                           int most = INT_MAX) {
    const Placeholder before = find_placeholder(setting.name);
    DefineCustomIntVariable(setting.name, setting.summary, setting.explanation, &variable, initial,
                            least, most, setting.context, setting.flags, nullptr,
                            announce_assignment<int>, nullptr);
    note_if_lost(before);
}

inline void define_milliseconds(Setting setting, int &variable, int64 initial, int least,
                                int most = INT_MAX) {
    setting.flags |= GUC_UNIT_MS;
    define_integer(setting, variable, static_cast<int>(initial), least, most);
}

template <typename Enum>
constexpr config_enum_entry choice(const char *name, Enum value) {
    return {name, static_cast<int>(value), false};
}

// The first choice is the default, and an empty entry ends the list.
template <typename Enum>
void define_choice(const Setting &setting, Enum &variable, const config_enum_entry *choices) {
    static_assert(std::is_same_v<std::underlying_type_t<Enum>, int>);
    const Placeholder before = find_placeholder(setting.name);
    DefineCustomEnumVariable(setting.name, setting.summary, setting.explanation,
                             reinterpret_cast<int *>(&variable), choices->val, choices,
                             setting.context, setting.flags, nullptr, announce_assignment<int>,
                             nullptr);
    note_if_lost(before);
}

inline void define_text(const Setting &setting, char *&variable, const char *initial = "",
                        GucStringCheckHook check = nullptr,
                        GucStringAssignHook assign = announce_assignment<const char *>) {
    const Placeholder before = find_placeholder(setting.name);
    DefineCustomStringVariable(setting.name, setting.summary, setting.explanation, &variable,
                               initial, setting.context, setting.flags, check, assign, nullptr);
    note_if_lost(before);
}

} // namespace snowflake::pg

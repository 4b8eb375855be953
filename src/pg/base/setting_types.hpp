// Defines a setting of each type. Every setting so defined is guarded against a lost value (see
// placeholders.hpp), and announces its changes.
#pragma once

#include "pg/base/postgres.hpp"

#include "core/layout/layout_error.hpp"
#include "pg/base/changes.hpp"
#include "pg/base/compat.hpp"
#include "pg/base/placeholders.hpp"
#include "pg/base/setting_numbers.hpp"
#include "pg/base/settings.hpp"

#include <climits>
#include <utility>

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

template <typename Define>
void define_guarded(const Setting &setting, const Define &define) {
    const Placeholder before = find_placeholder(setting.name);
    compat::add_setting(setting.name, define);
    note_if_lost(before);
}

inline void define_boolean(const Setting &setting, bool &variable, bool initial) {
    define_guarded(setting, [&] {
        DefineCustomBoolVariable(setting.name, setting.summary, setting.explanation, &variable,
                                 initial, setting.context, setting.flags, nullptr,
                                 announce_assignment<bool>, nullptr);
    });
}

template <typename Enum>
constexpr config_enum_entry choice(const char *name, Enum value) {
    return {name, static_cast<int>(value), false};
}

// The first choice is the default, and an empty entry ends the list.
template <typename Enum>
void define_choice(const Setting &setting, Enum &variable, const config_enum_entry *choices) {
    static_assert(std::is_same_v<std::underlying_type_t<Enum>, int>);
    define_guarded(setting, [&] {
        DefineCustomEnumVariable(setting.name, setting.summary, setting.explanation,
                                 reinterpret_cast<int *>(&variable), choices->val, choices,
                                 setting.context, setting.flags, nullptr, announce_assignment<int>,
                                 nullptr);
    });
}

inline void define_text(const Setting &setting, char *&variable, const char *initial = "",
                        GucStringCheckHook check = nullptr,
                        GucStringAssignHook assign = announce_assignment<const char *>,
                        GucShowHook show = nullptr) {
    define_guarded(setting, [&] {
        DefineCustomStringVariable(setting.name, setting.summary, setting.explanation, &variable,
                                   initial, setting.context, setting.flags, check, assign, show);
    });
}

// The server does not tell a hook which setting it is for, so the next two take theirs as a
// template argument, which gives each setting hooks of its own.

// To the server this is a text setting, because only then do we see how the number was written.
template <int Settings::*Member>
void define_integer(const Setting &setting, int initial, int least, int most = INT_MAX) {
    static const char *const name = setting.name;
    static const int lowest = least;
    static const int highest = most;
    static const core::ShortText initial_text = core::ShortText::of(initial);
    static char *text = nullptr;
    define_text(
        setting, text, initial_text.c_str(),
        [](char **typed, void ** /*extra*/, GucSource /*source*/) {
            return check_integer_text(name, *typed, lowest, highest);
        },
        [](const char *typed, void * /*extra*/) {
            parse_int(typed, &(settings.*Member), 0, nullptr);
            announce_change();
        },
        []() -> const char * { return psprintf("%d", settings.*Member); });
}

// The member is an int, or a double for a duration that can be longer than an int's 24 days.
template <auto Member>
void define_milliseconds(const Setting &setting, int64 initial, int least, int64 most = INT_MAX) {
    using Number = std::remove_reference_t<decltype(settings.*Member)>;
    const auto define = std::get<std::is_same_v<Number, double>>(
        std::pair{&DefineCustomIntVariable, &DefineCustomRealVariable});
    static const char *const name = setting.name;
    note_placeholder_text(name);
    define_guarded(setting, [&] {
        define(
            name, setting.summary, setting.explanation, &(settings.*Member),
            static_cast<Number>(initial), least, static_cast<Number>(most), setting.context,
            setting.flags | GUC_UNIT_MS,
            [](Number *value, void ** /*extra*/, GucSource source) {
                return check_milliseconds(name, *value, source);
            },
            announce_assignment<Number>, nullptr);
    });
    note_placeholder_text(nullptr);
}

} // namespace snowflake::pg

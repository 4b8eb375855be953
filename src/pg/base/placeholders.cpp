// Guards against settings that were lost as the library loaded.
#include "pg/base/placeholders.hpp"

#include "pg/base/compat.hpp"

extern "C" {
#include "utils/memutils.h"
}

namespace snowflake::pg {

bool some_value_was_lost = false;

namespace {

struct LostValue {
    const config_generic *setting;
    Origin origin;
    const LostValue *next;

    bool is_replaced() const { return setting->source >= origin.source; }
};

const LostValue *lost_values = nullptr;

// A preloaded library loses values in the postmaster, and every connection inherits that.
bool preloaded = false;

Origin find_lost_value(const Placeholder &before, const config_generic &after) {
    // A superuser's SET of a setting that only a reload can change leaves the configured value.
    const bool matters = before.current.is_unprivileged() || after.context != PGC_SIGHUP;
    if (after.source < before.current.source && matters)
        return before.current;
    return after.reset_source < before.reset.source ? before.reset : Origin{};
}

const Refusal *explain(const LostValue &lost) {
    const char *name = lost.setting->name;
    if (lost.origin.is_unprivileged())
        return make_refusal(
            {ERRCODE_INSUFFICIENT_PRIVILEGE,
             psprintf("cannot use snowflake in a connection that tried to set \"%s\"", name),
             "The value was overruled, and may have hidden the configured one.",
             "Connect again, and leave the setting alone."});
    return make_refusal(
        {ERRCODE_INVALID_PARAMETER_VALUE,
         psprintf("cannot use snowflake because the value of \"%s\" was rejected", name),
         psprintf("Its source was \"%s\". The value is invalid, or cannot be set there.",
                  GucSource_Names[lost.origin.source]),
         preloaded ? "Replace the value with a valid one, and reload. A warning in the log of the "
                     "server's start says what is wrong."
                   : "Correct or remove the value, then connect again. The warning that came when "
                     "the library was loaded says what is wrong."});
}

} // namespace

Placeholder find_placeholder(const char *name) {
    const config_generic *found = compat::find_setting(name);
    if (found == nullptr)
        return {name};
    return {name, {found->reset_source, found->reset_scontext}, {found->source, found->scontext}};
}

void note_if_lost(const Placeholder &before) {
    if (before.current.source == PGC_S_DEFAULT && before.reset.source == PGC_S_DEFAULT)
        return;
    const config_generic *setting = compat::find_setting(before.name);
    const Origin origin = find_lost_value(before, *setting);
    if (origin.source == PGC_S_DEFAULT)
        return;
    lost_values = new (MemoryContextAlloc(TopMemoryContext, sizeof(LostValue)))
        LostValue{setting, origin, lost_values};
    some_value_was_lost = true;
    preloaded = process_shared_preload_libraries_in_progress;
}

const Refusal *check_placeholders() {
    for (const LostValue *lost = lost_values; lost != nullptr; lost = lost->next)
        if (!lost->is_replaced())
            return explain(*lost);
    return nullptr;
}

void raise_if_lost(std::string_view name) {
    for (const LostValue *lost = lost_values; lost != nullptr; lost = lost->next)
        if (lost->setting->name == name && !lost->is_replaced())
            raise_refusal(*explain(*lost));
}

} // namespace snowflake::pg

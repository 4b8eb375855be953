// Guards against settings that were lost as the library loaded.
#include "pg/base/placeholders.hpp"

#include "pg/base/compat.hpp"

namespace snowflake::pg {

bool some_value_was_lost = false;

namespace {

// Where a placeholder's value came from.
struct Origin {
    GucSource source = PGC_S_DEFAULT;
    GucContext context = PGC_INTERNAL;

    bool is_unprivileged() const { return context == PGC_USERSET || context == PGC_BACKEND; }
};

struct Placeholder {
    const char *name;
    Origin reset{};   // what the connection began with
    Origin current{}; // the same, unless SET has changed it
    const config_generic *setting = nullptr;
    Origin lost{};

    bool is_lost() const { return setting->source < lost.source; }
};

// Each of our settings must be listed here.
std::array placeholders{
    Placeholder{"snowflake.worker_id"},          Placeholder{"snowflake.layout"},
    Placeholder{"snowflake.clock_tolerance"},    Placeholder{"snowflake.safety_margin"},
    Placeholder{"snowflake.on_clock_rollback"},  Placeholder{"snowflake.max_clock_leap"},
    Placeholder{"snowflake.worker_source"},      Placeholder{"snowflake.worker_range"},
    Placeholder{"snowflake.etcd_endpoints"},     Placeholder{"snowflake.etcd_prefix"},
    Placeholder{"snowflake.etcd_ca_file"},       Placeholder{"snowflake.etcd_cert_file"},
    Placeholder{"snowflake.etcd_key_file"},      Placeholder{"snowflake.etcd_user"},
    Placeholder{"snowflake.etcd_password_file"}, Placeholder{"snowflake.lease_ttl"},
    Placeholder{"snowflake.cool_down"},          Placeholder{"snowflake.registry_grace"},
};

// If so, every connection inherits what the postmaster lost.
bool preloaded = false;

Origin find_lost_value(const Placeholder &before, const config_generic &after) {
    // A superuser's SET of a setting that only a reload can change leaves the configured value.
    const bool matters = before.current.is_unprivileged() || after.context != PGC_SIGHUP;
    if (after.source < before.current.source && matters)
        return before.current;
    return after.reset_source < before.reset.source ? before.reset : Origin{};
}

const Refusal *explain(const Placeholder &placeholder) {
    const char *name = placeholder.name;
    if (placeholder.lost.is_unprivileged())
        return make_refusal(
            {ERRCODE_INSUFFICIENT_PRIVILEGE,
             psprintf("cannot use snowflake in a connection that tried to set \"%s\"", name),
             "The value was overruled, and may have hidden the configured one.",
             "Connect again, and leave the setting alone."});
    return make_refusal(
        {ERRCODE_INVALID_PARAMETER_VALUE,
         psprintf("cannot use snowflake because the value of \"%s\" was rejected", name),
         psprintf("Its source was \"%s\". The value is invalid, or cannot be set there.",
                  GucSource_Names[placeholder.lost.source]),
         preloaded ? "Replace the value with a valid one, and reload. A warning in the log of the "
                     "server's start says what is wrong."
                   : "Correct or remove the value, then connect again. The warning that came when "
                     "the library was loaded says what is wrong."});
}

} // namespace

void define_over_placeholders(void (*define)()) {
    preloaded = process_shared_preload_libraries_in_progress;
    for (Placeholder &placeholder : placeholders) {
        if (const config_generic *found = compat::find_setting(placeholder.name)) {
            placeholder.reset = {found->reset_source, found->reset_scontext};
            placeholder.current = {found->source, found->scontext};
        }
    }
    define();
    for (Placeholder &placeholder : placeholders) {
        placeholder.setting = compat::find_setting(placeholder.name);
        placeholder.lost = find_lost_value(placeholder, *placeholder.setting);
        some_value_was_lost |= placeholder.lost.source != PGC_S_DEFAULT;
    }
    compat::reserve_setting_prefix("snowflake");
}

const Refusal *check_placeholders() {
    for (const Placeholder &placeholder : placeholders)
        if (placeholder.is_lost())
            return explain(placeholder);
    return nullptr;
}

void raise_if_lost(std::string_view name) {
    for (const Placeholder &placeholder : placeholders)
        if (placeholder.name == name && placeholder.is_lost())
            raise_refusal(*explain(placeholder));
}

} // namespace snowflake::pg

// The settings that say where a worker id comes from.
#include "pg/base/registry_settings.hpp"

#include "pg/issue/issue.hpp"

#include <climits>

extern "C" {
#include "utils/guc.h"
}

namespace snowflake::pg {
namespace {

constexpr core::RegistryTiming defaults;

constexpr std::array<config_enum_entry, 4> sources{{
    {"setting", static_cast<int>(WorkerSource::setting), false},
    {"hostname", static_cast<int>(WorkerSource::hostname), false},
    {"etcd", static_cast<int>(WorkerSource::etcd), false},
    {nullptr, 0, false},
}};

int source = static_cast<int>(WorkerSource::setting);
char *range_text = nullptr;
char *endpoints = nullptr;
char *prefix = nullptr;
char *ca_file = nullptr;
char *cert_file = nullptr;
char *key_file = nullptr;
char *user = nullptr;
char *password_file = nullptr;
int lease_ttl_ms = defaults.lease_ttl_ms;
int cool_down_ms = defaults.cool_down_ms;
int grace_ms = defaults.grace_ms;

bool check_range(char **value, void ** /*extra*/, GucSource /*source*/) {
    if (core::parse_worker_range(*value))
        return true;
    GUC_check_errdetail("A range is \"all\", one worker id, or the first and the last, as in "
                        "\"32-63\".");
    return false;
}

const char *fault_in_endpoints(const char *text) noexcept {
    try {
        return core::parse_etcd_endpoints(text).error;
    } catch (const std::bad_alloc &) {
        return "There was no memory to check the value.";
    }
}

bool check_endpoints(char **value, void ** /*extra*/, GucSource /*source*/) {
    const char *fault = fault_in_endpoints(*value);
    if (fault == nullptr)
        return true;
    // The usual message would quote the value, and with it any password.
    GUC_check_errmsg("invalid value for parameter \"snowflake.etcd_endpoints\"");
    GUC_check_errdetail("%s", fault);
    GUC_check_errhint("Give URLs such as https://etcd1:2379, with commas between. To log in, set "
                      "snowflake.etcd_user and snowflake.etcd_password_file.");
    return false;
}

void define_etcd_text(const char *name, const char *description, char **variable,
                      const char *initial = "", GucStringCheckHook check = nullptr) {
    DefineCustomStringVariable(name, description, nullptr, variable, initial, PGC_SIGHUP,
                               GUC_SUPERUSER_ONLY, check, nullptr, nullptr);
}

void define_duration(const char *name, const char *description, int *variable, int least_ms) {
    DefineCustomIntVariable(name, description, nullptr, variable, *variable, least_ms, INT_MAX,
                            PGC_SIGHUP, GUC_UNIT_MS, nullptr, nullptr, nullptr);
}

} // namespace

void define_registry_settings() {
    DefineCustomEnumVariable(
        "snowflake.worker_source", "Sets where the worker id comes from.",
        "\"setting\" is snowflake.worker_id, \"hostname\" a hash of the host's name, and \"etcd\" "
        "a registry that keeps servers from sharing an id.",
        &source, source, sources.data(), PGC_SIGHUP, 0, nullptr,
        [](int /*value*/, void * /*extra*/) { close_hot_path(); }, nullptr);
    DefineCustomStringVariable(
        "snowflake.worker_range", "Sets the worker ids from which the hash or the registry picks.",
        nullptr, &range_text, "all", PGC_SIGHUP, 0, check_range,
        [](const char * /*value*/, void * /*extra*/) { close_hot_path(); }, nullptr);

    define_etcd_text("snowflake.etcd_endpoints", "Sets the URLs of etcd, with commas between.",
                     &endpoints, "", check_endpoints);
    define_etcd_text("snowflake.etcd_prefix", "Sets the prefix of the registry's keys in etcd.",
                     &prefix, core::default_registry_prefix);
    define_etcd_text("snowflake.etcd_ca_file",
                     "Sets the file of the authorities that may vouch for etcd.", &ca_file);
    define_etcd_text("snowflake.etcd_cert_file",
                     "Sets the file of the certificate that is shown to etcd.", &cert_file);
    define_etcd_text("snowflake.etcd_key_file", "Sets the file of that certificate's private key.",
                     &key_file);
    define_etcd_text("snowflake.etcd_user", "Sets the user that logs in to etcd.", &user);
    define_etcd_text("snowflake.etcd_password_file",
                     "Sets the file whose first line is the etcd user's password.", &password_file);

    define_duration("snowflake.lease_ttl", "Sets how long a silent server counts as alive.",
                    &lease_ttl_ms, core::least_timing_ms);
    define_duration("snowflake.cool_down",
                    "Sets how long a worker id rests before another server takes it.",
                    &cool_down_ms, 0);
    define_duration("snowflake.registry_grace",
                    "Sets how far ahead the registry grants, and so how long IDs flow without it.",
                    &grace_ms, core::least_timing_ms);
}

WorkerSource worker_source() {
    return static_cast<WorkerSource>(source);
}

const char *worker_source_name() {
    return sources[source].name;
}

core::WorkerRange worker_range() {
    return core::parse_worker_range(range_text).value_or(core::WorkerRange{});
}

const char *etcd_prefix() {
    return prefix;
}

bool has_etcd_endpoints() {
    return *endpoints != '\0';
}

core::RegistryTiming registry_timing() {
    return {.lease_ttl_ms = lease_ttl_ms, .cool_down_ms = cool_down_ms, .grace_ms = grace_ms};
}

core::EtcdOptions etcd_options() {
    return {endpoints, ca_file, cert_file, key_file, user, password_file};
}

} // namespace snowflake::pg

// Every snowflake.* setting: its name, its default, and the check of its value.
#include "pg/base/settings.hpp"

#include "core/generator/generator.hpp"
#include "core/registry/claimant.hpp"
#include "core/registry/store_options.hpp"
#include "pg/base/compat.hpp"
#include "pg/base/layouts.hpp"
#include "pg/base/setting_types.hpp"

extern "C" {
#include "utils/plancache.h"
}

namespace snowflake::pg {

Settings settings;
const GucSource *layout_source = nullptr;

namespace {

constexpr std::array worker_sources{
    choice("setting", WorkerSource::setting),   choice("hostname", WorkerSource::hostname),
    choice("etcd", WorkerSource::etcd),         choice("zookeeper", WorkerSource::zookeeper),
    choice("postgres", WorkerSource::postgres), config_enum_entry{}};

constexpr std::array rollback_responses{
    choice("refuse", core::OnRollback::refuse), choice("continue", core::OnRollback::count_on),
    choice("switch", core::OnRollback::switch_worker), config_enum_entry{}};

constexpr std::array copy_responses{choice("auto", CopyResponse::automatic),
                                    choice("warn", CopyResponse::warn),
                                    choice("refuse", CopyResponse::refuse), config_enum_entry{}};

char *layout_text = nullptr;

bool check_layout_text(char **text, void ** /*extra*/, GucSource /*source*/) {
    const core::ParsedLayout parsed = parse_layout_text(*text);
    const auto *error = std::get_if<core::LayoutError>(&parsed);
    if (error == nullptr)
        return true;
    GUC_check_errdetail("%s", error->detail.c_str());
    if (!error->hint.empty())
        GUC_check_errhint("%s", error->hint.c_str());
    return false;
}

// Parsing again is cheap and cannot fail, and spares us the version-dependent allocation of
// `extra`.
void assign_layout(const char *text, void * /*extra*/) {
    const core::ParsedLayout parsed = parse_layout_text(text);
    if (const auto *layout = std::get_if<core::Layout>(&parsed))
        settings.layout = *layout;
    announce_change();
    ResetPlanCache(); // plans have compared the setting with their columns' layouts
}

bool check_range(char **value, void ** /*extra*/, GucSource /*source*/) {
    if (core::parse_worker_range(*value))
        return true;
    GUC_check_errdetail("A range is \"all\", one worker id, or the first and the last, as in "
                        "\"32-63\".");
    return false;
}

// The usual message would quote the value, and with it any password.
bool refuse_address(const char *name, const char *fault, const char *hint) {
    GUC_check_errmsg("invalid value for parameter \"%s\"", name);
    GUC_check_errdetail("%s", fault);
    GUC_check_errhint("%s", hint);
    return false;
}

template <auto parse>
const char *fault_in_address(const char *text) noexcept {
    try {
        return parse(text).error;
    } catch (const std::bad_alloc &) {
        return "There was no memory to check the value.";
    }
}

bool check_endpoints(char **value, void ** /*extra*/, GucSource /*source*/) {
    const char *fault = fault_in_address<core::parse_etcd_endpoints>(*value);
    return fault == nullptr ||
           refuse_address(
               "snowflake.etcd_endpoints", fault,
               "Give URLs such as https://etcd1:2379, with commas between. To log in, set "
               "snowflake.etcd_user and snowflake.etcd_password_file.");
}

bool check_hosts(char **value, void ** /*extra*/, GucSource /*source*/) {
    const char *fault = fault_in_address<core::parse_zookeeper_hosts>(*value);
    return fault == nullptr ||
           refuse_address("snowflake.zookeeper_hosts", fault,
                          "Give hosts such as zk1:2181, with commas between. To log in, set "
                          "snowflake.zookeeper_user and snowflake.zookeeper_password_file.");
}

bool check_conninfo(char **value, void ** /*extra*/, GucSource /*source*/) {
    return !core::may_hold_password(*value) ||
           refuse_address("snowflake.postgres_conninfo",
                          "The connection string must not hold a password.",
                          "Put the password in a file, and name that with passfile.");
}

void define_id_settings() {
    define_text({"snowflake.layout", "Sets the layout for functions that are called without one.",
                 "A preset's name, key=value pairs, or a name followed by pairs.", PGC_SUSET},
                layout_text, "default", check_layout_text, assign_layout);
    layout_source = &compat::find_setting("snowflake.layout")->source;
    // Whether the id fits depends on each call's layout, so that is checked in the call.
    define_integer<&Settings::worker_id>(
        {"snowflake.worker_id", "Sets the number that tells this server's IDs from all others.",
         "No two servers may share one. -1 means that none has been chosen.", PGC_SUSET},
        unset_worker_id, unset_worker_id);
    define_integer<&Settings::worker_count>(
        {"snowflake.worker_count", "Sets how many worker ids this server owns.",
         "They are snowflake.worker_id and those after it, or as many from the registry.",
         PGC_SUSET},
        1, 1, core::max_worker_count);
    define_boolean({"snowflake.carry_sequence",
                    "Starts each millisecond's sequence where the last one stopped.",
                    "This spreads the IDs of a quiet server evenly over id % n.", PGC_SUSET},
                   settings.carry_sequence, false);
    define_choice({"snowflake.worker_source", "Sets where the worker id comes from.",
                   "\"setting\" is snowflake.worker_id, and \"hostname\" a hash of the host's "
                   "name. The others "
                   "name the store of a registry that keeps servers from sharing an id."},
                  settings.worker_source, worker_sources.data());
    define_text({"snowflake.worker_range",
                 "Sets the worker ids from which the hash or the registry picks."},
                settings.worker_range, "all", check_range);
    define_choice(
        {"snowflake.on_copy",
         "Sets what a copied data directory does with a worker id that its original used.",
         "\"auto\" refuses in a clone, and goes on after a failover or a move. "
         "snowflake_accept_copy() makes the ids its own."},
        settings.on_copy, copy_responses.data());
}

void define_clock_settings() {
    constexpr core::Policy defaults;
    define_milliseconds<&Settings::clock_tolerance_ms>(
        {"snowflake.clock_tolerance",
         "Sets the longest step back of the clock that is waited out."},
        defaults.tolerance_ms, 0);
    define_milliseconds<&Settings::safety_margin_ms>(
        {"snowflake.safety_margin", "Sets how far ahead of the clock last_ts is written.",
         "The first ID after a restart waits at most this long, plus the clock tolerance."},
        defaults.margin_ms, 1, core::max_lead_ms);
    define_milliseconds<&Settings::background_renewal_ms>(
        {"snowflake.background_renewal",
         "Sets the longest pause between IDs through which a background worker renews last_ts.",
         "0 leaves every renewal to the calls."},
        30'000, 0, core::max_lead_ms);
    define_choice(
        {"snowflake.on_clock_rollback",
         "Sets the response to a clock that is further behind than the tolerance.",
         "With \"continue\", IDs count on from the last one, and their times lie ahead "
         "of the clock. With \"switch\", they come from another of the server's worker ids."},
        settings.on_clock_rollback, rollback_responses.data());
    define_milliseconds<&Settings::max_clock_leap_ms>(
        {"snowflake.max_clock_leap", "Sets the longest leap forward of the clock that is accepted.",
         "0 accepts any leap."},
        defaults.max_leap_ms, 0, core::longest_leap_limit_ms);
}

// Only a superuser or a member of pg_read_all_settings may read how a registry is reached.
Setting hidden(const char *name, const char *summary) {
    return {.name = name, .summary = summary, .flags = GUC_SUPERUSER_ONLY};
}

void define_registry_settings() {
    constexpr core::RegistryTiming defaults;
    define_milliseconds<&Settings::lease_ttl_ms>(
        {"snowflake.lease_ttl", "Sets how long a silent server counts as alive."},
        defaults.lease_ttl_ms, core::least_timing_ms);
    define_milliseconds<&Settings::cool_down_ms>(
        {"snowflake.cool_down", "Sets how long a worker id rests before another server takes it."},
        defaults.cool_down_ms, 0);
    define_milliseconds<&Settings::registry_grace_ms>(
        {"snowflake.registry_grace",
         "Sets how far ahead the registry grants, and so how long IDs flow without it."},
        defaults.grace_ms, core::least_timing_ms);

    define_text(hidden("snowflake.etcd_endpoints", "Sets the URLs of etcd, with commas between."),
                settings.etcd_endpoints, "", check_endpoints);
    define_text(hidden("snowflake.etcd_prefix", "Sets the prefix of the registry's keys in etcd."),
                settings.etcd_prefix, core::default_registry_prefix);
    define_text(hidden("snowflake.etcd_ca_file",
                       "Sets the file of the authorities that may vouch for etcd."),
                settings.etcd_ca_file);
    define_text(hidden("snowflake.etcd_cert_file",
                       "Sets the file of the certificate that is shown to etcd."),
                settings.etcd_cert_file);
    define_text(
        hidden("snowflake.etcd_key_file", "Sets the file of that certificate's private key."),
        settings.etcd_key_file);
    define_text(hidden("snowflake.etcd_user", "Sets the user that logs in to etcd."),
                settings.etcd_user);
    define_text(hidden("snowflake.etcd_password_file",
                       "Sets the file whose first line is the etcd user's password."),
                settings.etcd_password_file);

    define_text(hidden("snowflake.zookeeper_hosts", "Sets ZooKeeper's hosts, with commas between."),
                settings.zookeeper_hosts, "", check_hosts);
    define_text(
        hidden("snowflake.zookeeper_prefix", "Sets the path of the registry's nodes in ZooKeeper."),
        settings.zookeeper_prefix, core::default_registry_prefix);
    define_text(
        hidden("snowflake.zookeeper_user", "Sets the user for ZooKeeper's digest authentication."),
        settings.zookeeper_user);
    define_text(hidden("snowflake.zookeeper_password_file",
                       "Sets the file whose first line is the ZooKeeper user's password."),
                settings.zookeeper_password_file);

    define_text(hidden("snowflake.postgres_conninfo",
                       "Sets the connection string of the registry's database."),
                settings.postgres_conninfo, "", check_conninfo);
    define_text(
        hidden("snowflake.postgres_prefix", "Sets the prefix of the keys in the registry's table."),
        settings.postgres_prefix, core::default_registry_prefix);
}

// It has no bearing on issuing, so it needs neither the guard nor the announcement of the others.
void define_planner_setting() {
    constexpr const char *name = "snowflake.rewrite_time_queries";
    compat::add_setting(name, [] {
        DefineCustomBoolVariable(name,
                                 "Lets the planner answer queries about an ID's time from the ID.",
                                 nullptr, &settings.rewrite_time_queries, true, PGC_USERSET,
                                 GUC_EXPLAIN, nullptr, nullptr, nullptr);
    });
}

} // namespace

void define_settings() {
    define_id_settings();
    define_clock_settings();
    define_planner_setting();
    define_registry_settings();
    compat::reserve_setting_prefix("snowflake");
}

const char *worker_source_name() {
    return worker_sources[static_cast<int>(settings.worker_source)].name;
}

} // namespace snowflake::pg

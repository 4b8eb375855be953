// The current values of the snowflake.* settings. settings.cpp declares each of them, once.
#pragma once

#include "pg/base/postgres.hpp"

#include "core/generator/step.hpp"

extern "C" {
#include "utils/guc.h"
}

namespace snowflake::pg {

inline constexpr int unset_worker_id = -1;

// The registry's stores come last, in the order of core::StoreKind.
enum class WorkerSource : int { setting, hostname, etcd, zookeeper, postgres };
enum class CopyResponse : int { automatic, warn, refuse };

struct Settings {
    core::Layout layout;
    bool carry_sequence;
    bool rewrite_time_queries;

    int worker_id;
    int worker_count;
    WorkerSource worker_source;
    char *worker_range;
    CopyResponse on_copy;

    int clock_tolerance_ms;
    int safety_margin_ms;
    int background_renewal_ms;
    double max_clock_leap_ms; // an int ends at 24 days
    core::OnRollback on_clock_rollback;

    int lease_ttl_ms;
    int cool_down_ms;
    int registry_grace_ms;

    char *etcd_endpoints;
    char *etcd_prefix;
    char *etcd_ca_file;
    char *etcd_cert_file;
    char *etcd_key_file;
    char *etcd_user;
    char *etcd_password_file;

    char *zookeeper_hosts;
    char *zookeeper_prefix;
    char *zookeeper_user;
    char *zookeeper_password_file;

    char *postgres_conninfo;
    char *postgres_prefix;
};

extern Settings settings;

// Where the value of snowflake.layout came from.
extern const GucSource *layout_source;

inline bool layout_is_set() {
    return *layout_source != PGC_S_DEFAULT;
}

void define_settings();

const char *worker_source_name();

inline int64 max_clock_leap_ms() {
    return static_cast<int64>(settings.max_clock_leap_ms);
}

inline bool uses_registry() {
    return settings.worker_source >= WorkerSource::etcd;
}

} // namespace snowflake::pg

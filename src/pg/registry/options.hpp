// The settings that say where a worker id comes from, in the core's terms.
#pragma once

#include "pg/base/postgres.hpp"

#include "core/registry/claimant.hpp"
#include "core/registry/store_options.hpp"
#include "pg/base/settings.hpp"

namespace snowflake::pg {

inline core::WorkerRange worker_range() {
    return core::parse_worker_range(settings.worker_range).value_or(core::WorkerRange{});
}

inline core::RegistryTiming registry_timing() {
    return {.lease_ttl_ms = settings.lease_ttl_ms,
            .cool_down_ms = settings.cool_down_ms,
            .grace_ms = settings.registry_grace_ms};
}

struct StoreSettings {
    const char *address;
    const char *prefix;
};

inline StoreSettings settings_of(core::StoreKind kind) {
    if (kind == core::StoreKind::zookeeper)
        return {settings.zookeeper_hosts, settings.zookeeper_prefix};
    if (kind == core::StoreKind::postgres)
        return {settings.postgres_conninfo, settings.postgres_prefix};
    return {settings.etcd_endpoints, settings.etcd_prefix};
}

// The one that snowflake.worker_source names. A server that only watches a registry names none, and
// then it is the first that has an address.
inline core::StoreKind store_kind() {
    if (uses_registry())
        return static_cast<core::StoreKind>(static_cast<int>(settings.worker_source) -
                                            static_cast<int>(WorkerSource::etcd));
    for (const auto kind : {core::StoreKind::etcd, core::StoreKind::zookeeper})
        if (*settings_of(kind).address != '\0')
            return kind;
    return core::StoreKind::postgres;
}

// A palloc'd sentence.
inline const char *hint_at_store() {
    const core::StoreNames &names = core::names_of(store_kind());
    return psprintf("Check %s, and the snowflake.%s_* settings.", names.title, names.name);
}

// What this process's settings ask of the registry. Nothing if too few of the ids fit the layout.
inline std::optional<core::IdRequest> request_for(const core::Layout &layout,
                                                  core::WorkerRange pool = worker_range()) {
    const auto fixed =
        settings.worker_id != unset_worker_id ? std::optional{settings.worker_id} : std::nullopt;
    return core::IdRequest::fitting(fixed, pool, settings.worker_count, layout.max_worker_id());
}

} // namespace snowflake::pg

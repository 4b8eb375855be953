// The settings that say where a worker id comes from.
#pragma once

#include "pg/base/postgres.hpp"

#include "core/registry/claimant.hpp"
#include "core/registry/etcd_options.hpp"

namespace snowflake::pg {

enum class WorkerSource : int { setting, hostname, etcd };

void define_registry_settings();

WorkerSource worker_source();
const char *worker_source_name();
core::WorkerRange worker_range();
const char *etcd_prefix();
bool has_etcd_endpoints();
core::RegistryTiming registry_timing();

// The result has a destructor, and making it can throw.
core::EtcdOptions etcd_options();

} // namespace snowflake::pg

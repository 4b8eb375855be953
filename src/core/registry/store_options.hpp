// The kinds of store, and how to reach one. This lives in the core so that settings can be checked
// without loading a store's client.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace snowflake::core {

enum class StoreKind : uint8_t { etcd, zookeeper, postgres };

struct StoreNames {
    const char *name;    // in the names of settings and libraries
    const char *title;   // in sentences
    const char *address; // what the setting for StoreOptions::endpoints ends in
    const char *client;  // what it takes to build the store's library
};

inline constexpr std::array<StoreNames, 3> store_names{{
    {"etcd", "etcd", "endpoints", "libcurl, OpenSSL and nlohmann/json"},
    {"zookeeper", "ZooKeeper", "hosts", "ZooKeeper's C client"},
    {"postgres", "PostgreSQL", "conninfo", "libpq"},
}};

constexpr const StoreNames &names_of(StoreKind kind) {
    return store_names[static_cast<size_t>(kind)];
}

// An empty text means "not set". Loadable libraries share this layout: see store_library.hpp.
struct StoreOptions {
    std::string endpoints{}; // etcd's URLs, ZooKeeper's hosts, or a libpq connection string
    std::string ca_file{};   // these three are for etcd
    std::string cert_file{};
    std::string key_file{};
    std::string user{}; // these two are for etcd and ZooKeeper
    std::string password_file{};

    int64_t timeout_ms = 3000;     // for one call, over all the endpoints that it tries
    bool (*cancelled)() = nullptr; // polled during a call, which fails once this answers true

    bool operator==(const StoreOptions &) const = default;
};

// Each error below is a sentence that quotes nothing, since the text may hold a password.

struct EtcdEndpoints {
    std::vector<std::string> urls; // with no slash at the end
    const char *error = nullptr;
};

EtcdEndpoints parse_etcd_endpoints(std::string_view text);

struct HostAndPort {
    std::string name; // an IPv6 address has no brackets
    uint16_t port = 2181;

    bool operator==(const HostAndPort &) const = default;
};

struct ZooKeeperHosts {
    std::vector<HostAndPort> hosts;
    const char *error = nullptr;
};

ZooKeeperHosts parse_zookeeper_hosts(std::string_view text);

// Whether a libpq connection string, in either form, may hold a secret. In doubt it says yes.
bool may_hold_password(std::string_view conninfo);

} // namespace snowflake::core

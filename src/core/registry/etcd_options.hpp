// How to reach etcd. This lives in the core so that settings can be checked without libcurl.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace snowflake::core {

// An empty text means "not set".
struct EtcdOptions {
    std::string endpoints{}; // URLs with commas between
    std::string ca_file{};
    std::string cert_file{};
    std::string key_file{};
    std::string user{};
    std::string password_file{};

    int64_t timeout_ms = 3000;     // for one call, over all the endpoints that it tries
    bool (*cancelled)() = nullptr; // polled during a call, which fails once this answers true

    bool operator==(const EtcdOptions &) const = default;
};

struct EtcdEndpoints {
    std::vector<std::string> urls; // with no slash at the end
    const char *error = nullptr;   // a sentence that quotes nothing: the text may hold a password
};

EtcdEndpoints parse_etcd_endpoints(std::string_view text);

} // namespace snowflake::core

// Calls to etcd's v3 JSON gateway, with failover between endpoints and logging in.
#pragma once

#include "stores/etcd/http.hpp"

#include <nlohmann/json.hpp>

#include <chrono>

namespace snowflake::etcd {

// The gRPC status codes that we tell apart.
enum class GrpcCode {
    ok = 0,
    unknown = 2,
    invalid_argument = 3,
    not_found = 5,
    permission_denied = 7,
    failed_precondition = 9,
    unauthenticated = 16,
};

struct GatewayReply {
    GrpcCode code = GrpcCode::ok;
    nlohmann::json body{}; // an object with etcd's "header", if the code is ok
    std::string error{};   // otherwise: printable, and free of secrets
};

class Gateway {
public:
    explicit Gateway(const core::EtcdOptions &options);

    // `method` is a path under /v3/, such as "kv/range".
    GatewayReply call(std::string_view method, const nlohmann::json &request);

private:
    using Deadline = std::chrono::steady_clock::time_point;

    GatewayReply call_member(std::string_view method, const nlohmann::json &request,
                             Deadline deadline);
    GatewayReply log_in(Deadline deadline);
    GatewayReply post(std::string_view method, const nlohmann::json &request, Deadline deadline);
    std::string without_token(std::string text) const;

    core::EtcdOptions options_;
    core::EtcdEndpoints endpoints_;
    size_t current_ = 0; // we stay with an endpoint until it fails
    Http http_;
    std::string token_;
    bool logged_in_ = false;
};

} // namespace snowflake::etcd

// Calls to etcd's v3 JSON gateway, with failover between endpoints and logging in.
#pragma once

#include "stores/etcd/http.hpp"
#include "stores/etcd/reply.hpp"

namespace snowflake::etcd {

class Gateway {
public:
    explicit Gateway(const core::StoreOptions &options);

    // `method` is a path under /v3/, such as "kv/range".
    GatewayReply call(std::string_view method, const nlohmann::json &request);

private:
    GatewayReply call_member(std::string_view method, const nlohmann::json &request,
                             const stores::Deadline &deadline);
    GatewayReply log_in(const stores::Deadline &deadline);
    GatewayReply post(std::string_view method, const nlohmann::json &request,
                      const stores::Deadline &deadline);
    std::string without_token(std::string text) const;

    core::StoreOptions options_;
    core::EtcdEndpoints endpoints_;
    size_t current_ = 0; // we stay with an endpoint until it fails
    Http http_;
    std::string token_;
    bool logged_in_ = false;
};

} // namespace snowflake::etcd

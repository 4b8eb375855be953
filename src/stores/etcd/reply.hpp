// Reads what the gateway has answered, which may be anything at all.
#pragma once

#include "core/registry/store.hpp"

#include <nlohmann/json.hpp>

namespace snowflake::etcd {

// The gRPC status codes that we tell apart.
enum class GrpcCode {
    ok = 0,
    unknown = 2,
    invalid_argument = 3,
    not_found = 5,
    permission_denied = 7,
    unauthenticated = 16,
};

// Never copy the body, or a part of it: that recurses, and a reply may be nested to any depth.
struct GatewayReply {
    GrpcCode code = GrpcCode::ok;
    nlohmann::json body{}; // an object with etcd's "header", if the code is ok
    std::string error{};   // otherwise: printable, and free of secrets
};

inline GatewayReply failure(std::string error, GrpcCode code = GrpcCode::unknown) {
    return {.code = code, .error = std::move(error)};
}

// Tells etcd's answers from its errors, and both from what etcd would never say.
GatewayReply interpret(long http_status, const std::string &raw, bool is_login);

// The gateway carries keys and values in base64.
std::string to_base64(std::string_view bytes);

// The keys and values in the answer to a read. Throws if it has the wrong shape.
std::vector<core::StoreEntry> entries_in(const nlohmann::json &range);

} // namespace snowflake::etcd

// The registry's four requests, in the gateway's JSON. It writes 64-bit numbers as strings, and
// leaves out every field that is zero, false or empty.
#include "stores/etcd/client.hpp"

#include "stores/etcd/gateway.hpp"

#include <stdexcept>

namespace snowflake::etcd {
namespace {

using core::StoreEntry;
using core::StoreReply;
using core::StoreStatus;
using nlohmann::json;

int64_t number_in(const json &object, const char *field) {
    return std::stoll(object.value(field, "0"));
}

json comparison(const core::StoreSwap &swap) {
    const std::string key = to_base64(swap.key);
    if (swap.expected)
        return {{"key", key}, {"target", "VALUE"}, {"value", to_base64(*swap.expected)}};
    return {{"key", key}, {"target", "CREATE"}, {"create_revision", "0"}};
}

json transaction(const core::StoreSwap &swap) {
    json write_record;
    write_record["request_put"] = {{"key", to_base64(swap.key)}, {"value", to_base64(swap.value)}};

    json write_alive;
    if (swap.lease)
        write_alive["request_put"] = {{"key", to_base64(swap.alive_key)},
                                      {"lease", std::to_string(*swap.lease)}};
    else
        write_alive["request_delete_range"]["key"] = to_base64(swap.alive_key);

    json read_record;
    read_record["request_range"]["key"] = to_base64(swap.key);

    return {{"compare", json::array({comparison(swap)})},
            {"success", json::array({write_record, write_alive})},
            {"failure", json::array({read_record})}};
}

class EtcdStore final : public core::RegistryStore {
public:
    explicit EtcdStore(const core::StoreOptions &options) : gateway_(options) {}

    StoreReply<std::vector<StoreEntry>> read(const std::string &from,
                                             const std::string &until) override {
        return ask<std::vector<StoreEntry>>(
            "kv/range", {{"key", to_base64(from)}, {"range_end", to_base64(until)}}, entries_in);
    }

    StoreReply<std::optional<std::string>>
    compare_and_swap(const core::StoreSwap &request) override {
        const auto stored = [&](const json &body) -> std::optional<std::string> {
            if (body.value("succeeded", false))
                return request.value;
            const auto found = entries_in(body.at("responses").at(0).at("response_range"));
            return found.empty() ? std::nullopt : std::optional{found.front().value};
        };
        return ask<std::optional<std::string>>("kv/txn", transaction(request), stored);
    }

    StoreReply<int64_t> grant_lease(int64_t ttl_s) override {
        return ask<int64_t>("lease/grant", {{"TTL", std::to_string(ttl_s)}}, [](const json &body) {
            return std::stoll(body.at("ID").get<std::string>());
        });
    }

    StoreReply<int64_t> keep_alive(int64_t lease) override {
        auto reply = ask<int64_t>("lease/keepalive", {{"ID", std::to_string(lease)}},
                                  [](const json &body) { return number_in(body, "TTL"); });
        if (reply.status == StoreStatus::ok && reply.value <= 0)
            reply.status = StoreStatus::no_such_lease;
        return reply;
    }

private:
    // `decode` may throw on a reply of the wrong shape.
    template <typename Value, typename Decoder>
    StoreReply<Value> ask(const char *method, const json &request, const Decoder &decode) {
        const GatewayReply reply = gateway_.call(method, request);
        if (reply.code == GrpcCode::not_found && reply.error.ends_with("lease not found"))
            return {.status = StoreStatus::no_such_lease, .error = reply.error};
        if (reply.code != GrpcCode::ok)
            return {.status = StoreStatus::failed, .error = reply.error};
        try {
            return {.value = decode(reply.body)};
        } catch (const std::exception &) {
            return {.status = StoreStatus::failed,
                    .error = std::string{"could not understand etcd's reply to "} + method};
        }
    }

    Gateway gateway_;
};

} // namespace

std::unique_ptr<core::RegistryStore> open_store(const core::StoreOptions &options) {
    return std::make_unique<EtcdStore>(options);
}

} // namespace snowflake::etcd

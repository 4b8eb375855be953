// The gateway's JSON, with limits on what a reply may cost and reveal.
#include "stores/etcd/reply.hpp"

#include <algorithm>
#include <openssl/evp.h>
#include <stdexcept>

namespace snowflake::etcd {
namespace {

using core::StoreEntry;
using nlohmann::json;

// A parsed value is many times the size of its text. Each follows a bracket or a comma.
bool has_too_many_values(std::string_view text) {
    const auto begins_value = [](char letter) {
        return letter == '[' || letter == '{' || letter == ',';
    };
    return std::ranges::count_if(text, begins_value) > 1'000'000;
}

// Calls that gRPC streams, such as a keep-alive, wrap their answer in "result" or "error".
void unwrap(json &body) {
    for (const char *wrapper : {"result", "error"}) {
        if (body.contains(wrapper) && body[wrapper].is_object()) {
            json inner = std::move(body[wrapper]);
            body = std::move(inner);
        }
    }
}

// A proxy's error may quote the login request, and so the password, in any encoding. Masking is no
// cure: a gap in a well-known message would give the password away. So of the replies to a login,
// only etcd's own fixed messages are passed on.
bool is_fixed_message(std::string_view text) {
    return text.starts_with("etcdserver: ") || text.starts_with("CommonName of client ");
}

std::string bytes_in(const json &object, const char *field) {
    const std::string text = object.value(field, "");
    std::string bytes(text.size(), '\0');
    const int size = EVP_DecodeBlock(reinterpret_cast<unsigned char *>(bytes.data()),
                                     reinterpret_cast<const unsigned char *>(text.data()),
                                     static_cast<int>(text.size()));
    // OpenSSL counts the padding as bytes.
    const auto padding = std::ranges::count(text, '=');
    if (size < padding)
        throw std::invalid_argument("not base64");
    return bytes.erase(static_cast<size_t>(size - padding));
}

} // namespace

GatewayReply interpret(long http_status, const std::string &raw, bool is_login) {
    json body;
    if (!has_too_many_values(raw))
        body = json::parse(raw, nullptr, /*allow_exceptions=*/false);
    unwrap(body);
    // The gateway leaves out empty fields, so without this test "{}" would pass for an answer.
    if (http_status == 200 && body.contains("header"))
        return {.body = std::move(body)};

    const char *code_field = body.contains("grpc_code") ? "grpc_code" : "code";
    const bool is_grpc = body.contains("message") && body["message"].is_string() &&
                         body[code_field].is_number_integer() && body[code_field].get<int>() != 0;
    const auto code =
        is_grpc ? static_cast<GrpcCode>(body[code_field].get<int>()) : GrpcCode::unknown;
    const std::string text =
        is_grpc ? body["message"].get<std::string>() : raw.substr(0, raw.find_first_of("\r\n"));

    const std::string status = "with HTTP status " + std::to_string(http_status);
    if (is_login && !is_fixed_message(text))
        return failure("unexpected reply to logging in, " + status, code);
    return failure(is_grpc || is_login ? text : "unexpected reply " + status + ": " + text, code);
}

std::string to_base64(std::string_view bytes) {
    std::string text((bytes.size() + 2) / 3 * 4, '\0');
    EVP_EncodeBlock(reinterpret_cast<unsigned char *>(text.data()),
                    reinterpret_cast<const unsigned char *>(bytes.data()),
                    static_cast<int>(bytes.size()));
    return text;
}

std::vector<StoreEntry> entries_in(const json &range) {
    std::vector<StoreEntry> entries;
    if (range.get_ref<const json::object_t &>().contains("kvs"))
        for (const json &entry : range["kvs"])
            entries.push_back({bytes_in(entry, "key"), bytes_in(entry, "value")});
    return entries;
}

} // namespace snowflake::etcd

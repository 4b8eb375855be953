// The gateway's JSON, with limits on what a reply may cost and reveal.
#include "stores/etcd/reply.hpp"

#include "stores/etcd/base64.hpp"

namespace snowflake::etcd {
namespace {

using core::StoreEntry;
using nlohmann::json;

// Limits a reply's depth and its number of values, because copying a JSON value recurses, and a
// parsed one is many times the size of its text. The parser's own callback could check this, but it
// makes parsing a list take quadratic time.
bool is_safe_to_parse(std::string_view text) {
    constexpr int max_depth = 16;
    constexpr int max_values = 1'000'000;
    int depth = 0;
    int values = 0;
    bool in_string = false;
    for (size_t at = 0; at < text.size() && depth <= max_depth; at++) {
        const char letter = text[at];
        if (letter == '"') {
            in_string = !in_string;
        } else if (in_string) {
            at += letter == '\\' ? 1 : 0;
        } else {
            const bool opens = letter == '[' || letter == '{';
            values += opens || letter == ',' ? 1 : 0;
            depth += opens ? 1 : 0;
            depth -= letter == ']' || letter == '}' ? 1 : 0;
        }
    }
    return depth <= max_depth && values <= max_values;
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
    return from_base64(object.value(field, "")).value();
}

} // namespace

GatewayReply interpret(long http_status, const std::string &raw, bool is_login) {
    json body;
    if (is_safe_to_parse(raw))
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
    return failure(is_grpc ? text : "unexpected reply " + status + ": " + text, code);
}

std::vector<StoreEntry> entries_in(const json &range) {
    std::vector<StoreEntry> entries;
    for (const json &entry : range.value("kvs", json::array()))
        entries.push_back({bytes_in(entry, "key"), bytes_in(entry, "value")});
    return entries;
}

} // namespace snowflake::etcd

// Choosing an endpoint, keeping a token, and telling etcd's answers from its errors.
#include "stores/etcd/gateway.hpp"

#include "core/registry/record.hpp"

#include <array>
#include <cerrno>
#include <fcntl.h>
#include <system_error>
#include <unistd.h>

namespace snowflake::etcd {
namespace {

using nlohmann::json;
using std::chrono::milliseconds;
using std::chrono::steady_clock;

constexpr size_t max_error_length = 200;
constexpr std::string_view login_method = "auth/authenticate";

GatewayReply failure(std::string error, GrpcCode code = GrpcCode::unknown) {
    return {.code = code, .error = std::move(error)};
}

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

GatewayReply interpret(const HttpReply &reply, bool is_login) {
    if (!reply.error.empty())
        return failure(reply.error);

    json body;
    if (is_safe_to_parse(reply.body))
        body = json::parse(reply.body, nullptr, /*allow_exceptions=*/false);
    unwrap(body);
    // The gateway leaves out empty fields, so without this test "{}" would pass for an answer.
    if (reply.status == 200 && body.contains("header"))
        return {.body = std::move(body)};

    const char *code_field = body.contains("grpc_code") ? "grpc_code" : "code";
    const bool is_grpc = body.contains("message") && body["message"].is_string() &&
                         body[code_field].is_number_integer() && body[code_field].get<int>() != 0;
    const auto code =
        is_grpc ? static_cast<GrpcCode>(body[code_field].get<int>()) : GrpcCode::unknown;
    const std::string text = is_grpc ? body["message"].get<std::string>()
                                     : reply.body.substr(0, reply.body.find_first_of("\r\n"));

    const std::string status = "with HTTP status " + std::to_string(reply.status);
    if (is_login && !is_fixed_message(text))
        return failure("unexpected reply to logging in, " + status, code);
    return failure(is_grpc ? text : "unexpected reply " + status + ": " + text, code);
}

// Any member would say the same, so there is no point in asking another.
bool is_final(GrpcCode code) {
    return code == GrpcCode::ok || code == GrpcCode::invalid_argument ||
           code == GrpcCode::not_found || code == GrpcCode::permission_denied;
}

// Besides an expired token, etcd reports two cases as invalid arguments: a token older than a
// change of users or roles, and no token now that authentication has been switched on.
bool wants_new_token(const GatewayReply &reply) {
    return reply.code == GrpcCode::unauthenticated || reply.code == GrpcCode::invalid_argument;
}

// The first line of the file. O_NONBLOCK, so that a FIFO cannot hang us.
std::error_code read_password(const std::string &path, std::string &password) {
    const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0)
        return {errno, std::generic_category()};
    std::array<char, 1024> buffer{};
    const ssize_t size = read(file, buffer.data(), buffer.size());
    const std::error_code error{size < 0 ? errno : 0, std::generic_category()};
    close(file);

    const std::string_view text{buffer.data(), error ? 0 : static_cast<size_t>(size)};
    password = text.substr(0, text.find_first_of("\r\n"));
    return error;
}

} // namespace

Gateway::Gateway(const core::EtcdOptions &options)
    : options_(options), endpoints_(core::parse_etcd_endpoints(options.endpoints)), http_(options) {
}

GatewayReply Gateway::call(std::string_view method, const json &request) {
    const size_t count = endpoints_.urls.size();
    if (count == 0)
        return failure(endpoints_.error != nullptr ? endpoints_.error : "no etcd endpoint is set");

    // A member that hangs must leave time for another.
    const milliseconds timeout{options_.timeout_ms};
    const milliseconds share = count == 1 ? timeout : timeout / 2;
    const Deadline deadline = steady_clock::now() + timeout;

    std::string errors;
    for (size_t tried = 0; tried < count && steady_clock::now() < deadline; tried++) {
        GatewayReply reply =
            call_member(method, request, std::min(deadline, steady_clock::now() + share));
        if (reply.code != GrpcCode::ok)
            reply.error = endpoints_.urls[current_] + ": " +
                          core::printable(without_token(reply.error), max_error_length);
        if (is_final(reply.code))
            return reply;
        errors += (errors.empty() ? "" : "; ") + reply.error;
        current_ = (current_ + 1) % count;
    }
    return failure(errors);
}

GatewayReply Gateway::call_member(std::string_view method, const json &request, Deadline deadline) {
    if (options_.user.empty())
        return post(method, request, deadline);

    if (logged_in_) {
        GatewayReply reply = post(method, request, deadline);
        if (!wants_new_token(reply))
            return reply;
    }
    const GatewayReply login = log_in(deadline);
    return logged_in_ ? post(method, request, deadline) : login;
}

// The file is read each time, so that a new password needs no reload.
GatewayReply Gateway::log_in(Deadline deadline) {
    logged_in_ = false;
    token_.clear();
    if (options_.password_file.empty())
        return failure("an etcd user is set, but no password file", GrpcCode::invalid_argument);
    std::string password;
    if (const std::error_code error = read_password(options_.password_file, password))
        return failure("could not read password file \"" + options_.password_file +
                           "\": " + error.message(),
                       GrpcCode::invalid_argument);

    GatewayReply reply =
        post(login_method, {{"name", options_.user}, {"password", password}}, deadline);
    if (reply.code == GrpcCode::ok) {
        const json &token = reply.body["token"];
        // It goes into a header, where a line break would start another.
        if (!token.is_string() || core::printable(token.get<std::string>(), std::string::npos) !=
                                      token.get<std::string>())
            return failure("the reply to logging in holds no token");
        token_ = token;
    }
    // A failed precondition means that authentication is off. Going on without a token lets a
    // fleet be given its password before etcd demands one.
    logged_in_ = reply.code == GrpcCode::ok || reply.code == GrpcCode::failed_precondition;
    return reply;
}

GatewayReply Gateway::post(std::string_view method, const json &request, Deadline deadline) {
    const auto left = std::chrono::ceil<milliseconds>(deadline - steady_clock::now());
    HttpRequest http_request{
        .url = endpoints_.urls[current_] + "/v3/" + std::string{method},
        // The second makes a member with no leader say so at once, rather than time out.
        .headers = {"Content-Type: application/json", "Grpc-Metadata-hasleader: true"},
        // A JSON exception would quote a byte of a password that is not UTF-8.
        .body = request.dump(-1, ' ', false, json::error_handler_t::replace),
        .timeout_ms = std::max<int64_t>(left.count(), 1), // to libcurl, 0 is no limit
    };
    if (!token_.empty())
        http_request.headers.push_back("Authorization: " + token_);
    return interpret(http_.post(http_request), method == login_method);
}

// Whatever answers at the endpoint may quote our headers in its error.
std::string Gateway::without_token(std::string text) const {
    constexpr std::string_view mask = "***";
    size_t at = token_.empty() ? std::string::npos : text.find(token_);
    for (; at < max_error_length; at = text.find(token_, at + mask.size()))
        text.replace(at, token_.size(), mask);
    return text;
}

} // namespace snowflake::etcd

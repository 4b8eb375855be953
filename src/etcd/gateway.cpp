// Choosing an endpoint, keeping a token, and telling etcd's answers from its errors.
#include "etcd/gateway.hpp"

#include "core/registry_record.hpp"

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

GatewayReply failure(std::string error, GrpcCode code = GrpcCode::unknown) {
    return {.code = code, .error = std::move(error)};
}

// A discarded value unless the text is JSON, and no deeper than etcd's replies are: copying a
// value recurses.
json parse_shallow(const std::string &text) {
    constexpr int max_depth = 16;
    const auto is_shallow = [](int depth, json::parse_event_t, json &) {
        return depth <= max_depth;
    };
    return json::parse(text, is_shallow, /*allow_exceptions=*/false);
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

GatewayReply interpret(const HttpReply &reply) {
    if (!reply.error.empty())
        return failure(reply.error);

    json body = parse_shallow(reply.body);
    unwrap(body);
    // The gateway leaves out empty fields, so without this test "{}" would pass for an answer.
    if (reply.status == 200 && body.contains("header"))
        return {.body = std::move(body)};

    const char *code_field = body.contains("grpc_code") ? "grpc_code" : "code";
    if (body.contains("message") && body["message"].is_string() &&
        body[code_field].is_number_integer() && body[code_field].get<int>() != 0)
        return failure(body["message"], static_cast<GrpcCode>(body[code_field].get<int>()));

    const std::string first_line = reply.body.substr(0, reply.body.find_first_of("\r\n"));
    return failure("unexpected reply with HTTP status " + std::to_string(reply.status) + ": " +
                   first_line);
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
                          core::printable(without_secrets(reply.error), max_error_length);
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
    if (const std::error_code error = read_password(options_.password_file, password_))
        return failure("could not read password file \"" + options_.password_file +
                           "\": " + error.message(),
                       GrpcCode::invalid_argument);

    GatewayReply reply =
        post("auth/authenticate", {{"name", options_.user}, {"password", password_}}, deadline);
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
    return interpret(http_.post(http_request));
}

// Whatever answers at the endpoint may quote our request in its error.
std::string Gateway::without_secrets(std::string text) const {
    constexpr std::string_view mask = "***";
    const std::string quoted = json(password_).dump(-1, ' ', false, json::error_handler_t::replace);
    for (const std::string &secret : {quoted.substr(1, quoted.size() - 2), password_, token_}) {
        size_t at = secret.empty() ? std::string::npos : text.find(secret);
        for (; at < max_error_length; at = text.find(secret, at + mask.size()))
            text.replace(at, secret.size(), mask);
    }
    return text;
}

} // namespace snowflake::etcd

// Choosing an endpoint, and keeping a token.
#include "stores/etcd/gateway.hpp"

#include "core/registry/record.hpp"
#include "stores/common/files.hpp"

namespace snowflake::etcd {
namespace {

using nlohmann::json;
using stores::Deadline;

constexpr size_t max_error_length = 250;
constexpr std::string_view login_method = "auth/authenticate";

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

} // namespace

Gateway::Gateway(const core::StoreOptions &options)
    : options_(options), endpoints_(core::parse_etcd_endpoints(options.endpoints)), http_(options) {
}

GatewayReply Gateway::call(std::string_view method, const json &request) {
    const size_t count = endpoints_.urls.size();
    if (count == 0)
        return failure(endpoints_.error != nullptr ? endpoints_.error : "no etcd endpoint is set");

    const Deadline deadline(options_);
    std::string errors;
    for (size_t tried = 0; tried == 0 || (tried < count && !deadline.has_passed()); tried++) {
        // A member that hangs must leave time for another.
        GatewayReply reply =
            call_member(method, request, tried + 1 == count ? deadline : deadline.halved());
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

GatewayReply Gateway::call_member(std::string_view method, const json &request,
                                  const Deadline &deadline) {
    if (options_.user.empty())
        return post(method, request, deadline);

    if (logged_in_) {
        GatewayReply reply = post(method, request, deadline);
        if (!wants_new_token(reply))
            return reply;
    }
    GatewayReply login = log_in(deadline);
    return logged_in_ ? post(method, request, deadline) : std::move(login);
}

// The file is read each time, so that a new password needs no reload.
GatewayReply Gateway::log_in(const Deadline &deadline) {
    logged_in_ = false;
    token_.clear();
    std::string password;
    try {
        password = stores::read_password(options_);
    } catch (const stores::RequestFailed &error) {
        return failure(error.what(), GrpcCode::invalid_argument);
    }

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
    // Going on without a token lets a fleet be given its password before etcd demands one. Only the
    // message tells this case, since a learner of etcd 3.6 refuses us with the same code.
    logged_in_ =
        reply.code == GrpcCode::ok || reply.error == "etcdserver: authentication is not enabled";
    return reply;
}

GatewayReply Gateway::post(std::string_view method, const json &request, const Deadline &deadline) {
    HttpRequest http_request{
        .url = endpoints_.urls[current_] + "/v3/" + std::string{method},
        // The second makes a member with no leader say so at once, rather than time out.
        .headers = {"Content-Type: application/json", "Grpc-Metadata-hasleader: true"},
        // A JSON exception would quote a byte of a password that is not UTF-8.
        .body = request.dump(-1, ' ', false, json::error_handler_t::replace),
    };
    if (!token_.empty())
        http_request.headers.push_back("Authorization: " + token_);
    try {
        const HttpReply reply = http_.post(http_request, deadline);
        return interpret(reply.status, reply.body, method == login_method);
    } catch (const stores::RequestFailed &error) {
        // A token names a place in etcd's log, and a member waits until it has got that far. One
        // that was restored from a snapshot may never get there, so we try no such token twice.
        logged_in_ = false;
        return failure(error.what());
    }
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

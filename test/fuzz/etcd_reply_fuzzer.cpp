// Whatever answers at etcd's address, its reply is either understood or refused. An error about a
// login quotes nothing but etcd's own messages.
#include "fuzz/require.hpp"
#include "stores/etcd/reply.hpp"

using namespace snowflake::etcd;

extern "C" int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    const std::string text(reinterpret_cast<const char *>(data), size);
    const nlohmann::json entry = {{"key", to_base64(text)}};
    require(entries_in({{"kvs", nlohmann::json::array({entry})}}).at(0).key == text);

    for (const std::string &raw : {text, R"({"header":{},"kvs":[)" + text + "]}"}) {
        const std::string error = interpret(400, raw, /*is_login=*/true).error;
        require(error.starts_with("unexpected reply to logging in") ||
                error.starts_with("etcdserver: ") || error.starts_with("CommonName of client "));

        const GatewayReply reply = interpret(200, raw, /*is_login=*/false);
        if (reply.code != GrpcCode::ok)
            continue;
        require(reply.body.contains("header"));
        try {
            (void)entries_in(reply.body);
        } catch (const std::exception &) {
            continue; // the client reports that it could not understand the reply
        }
    }
    return 0;
}

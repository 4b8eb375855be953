// HTTP POST through libcurl, bounded in time and size, over connections that are kept open.
#pragma once

#include "core/registry/store_options.hpp"
#include "stores/etcd/client_headers.hpp"

#include <memory>

namespace snowflake::etcd {

struct HttpRequest {
    std::string url;
    std::vector<std::string> headers;
    std::string body;
    int64_t timeout_ms = 0;
};

struct HttpReply {
    long status = 0;
    std::string body{};
    std::string error{}; // set if no whole reply came
};

class Http {
public:
    explicit Http(core::StoreOptions options);

    HttpReply post(const HttpRequest &request);

private:
    CURLcode prepare(CURL *transfer, const HttpRequest &request) const;
    CURLcode perform(CURL *transfer);

    core::StoreOptions options_;
    std::unique_ptr<CURLM, decltype(&curl_multi_cleanup)> connections_;
};

} // namespace snowflake::etcd

// HTTP POST through libcurl, bounded in time and size, over connections that are kept open.
#pragma once

#include "stores/common/request.hpp"
#include "stores/etcd/client_headers.hpp"

#include <memory>

namespace snowflake::etcd {

struct HttpRequest {
    std::string url;
    std::vector<std::string> headers;
    std::string body;
};

struct HttpReply {
    long status = 0;
    std::string body{};
};

class Http {
public:
    explicit Http(core::StoreOptions options);

    // Throws RequestFailed if no whole reply came.
    HttpReply post(const HttpRequest &request, const stores::Deadline &deadline);

private:
    CURLcode prepare(CURL *transfer, const HttpRequest &request) const;
    CURLcode perform(CURL *transfer, const stores::Deadline &deadline);

    core::StoreOptions options_;
    std::unique_ptr<CURLM, decltype(&curl_multi_cleanup)> connections_;
};

} // namespace snowflake::etcd

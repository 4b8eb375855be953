// The calls into libcurl.
#include "stores/etcd/http.hpp"

#include "core/support/signals_blocked.hpp"
#include "stores/common/files.hpp"

#include <array>
#include <utility>

namespace snowflake::etcd {
namespace {

// Room for some 30,000 worker ids.
constexpr size_t max_reply_mb = 16;

using Transfer = std::unique_ptr<CURL, decltype(&curl_easy_cleanup)>;
using Headers = std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)>;

// Sets options until one is refused: a request must not go out without its limits or its CA.
struct Setter {
    CURL *transfer;
    CURLcode result = CURLE_OK;

    template <typename Value>
    void operator()(CURLoption option, Value value) {
        if (result == CURLE_OK)
            result = curl_easy_setopt(transfer, option, value);
    }
};

CURLM *open_connections() {
    static const CURLcode started = curl_global_init(CURL_GLOBAL_DEFAULT);
    return started == CURLE_OK ? curl_multi_init() : nullptr;
}

Headers make_headers(const std::vector<std::string> &lines) {
    Headers headers{nullptr, curl_slist_free_all};
    for (const std::string &line : lines) {
        curl_slist *head = curl_slist_append(headers.get(), line.c_str());
        if (head == nullptr)
            return {nullptr, curl_slist_free_all};
        if (!headers)
            headers.reset(head);
    }
    return headers;
}

size_t collect(char *data, size_t /*always 1*/, size_t size, void *destination) noexcept {
    auto &body = *static_cast<std::string *>(destination);
    if (body.size() + size > max_reply_mb << 20)
        return 0;
    try {
        body.append(data, size);
        return size;
    } catch (const std::bad_alloc &) {
        return 0;
    }
}

std::string describe(CURLcode result, const char *detail, bool is_tls) {
    if (result == CURLE_WRITE_ERROR)
        return "the reply is larger than " + std::to_string(max_reply_mb) + " MB";
    // The detail only repeats the address, with a timing that differs on every try.
    if (result == CURLE_COULDNT_CONNECT)
        return "could not connect";
    // A port that serves only gRPC greets us in HTTP/2, or just closes the connection.
    if (result == CURLE_UNSUPPORTED_PROTOCOL || result == CURLE_WEIRD_SERVER_REPLY)
        return "this port does not serve HTTP/1.1; if etcd has --listen-client-http-urls, give "
               "that URL";

    std::string text = *detail != '\0' ? detail : curl_easy_strerror(result);
    if (result != CURLE_SEND_ERROR && result != CURLE_RECV_ERROR && result != CURLE_GOT_NOTHING)
        return text;
    // In TLS 1.3 our handshake ends before the server judges us, and its alert is often lost.
    return std::string{"connection closed, perhaps "} +
           (is_tls ? "for want of a valid client certificate, or " : "") +
           "because etcd's --listen-client-http-urls names another port: " + text;
}

} // namespace

Http::Http(core::StoreOptions options)
    : options_(std::move(options)), connections_(open_connections(), curl_multi_cleanup) {}

HttpReply Http::post(const HttpRequest &request, const stores::Deadline &deadline) {
    const bool is_tls = request.url.starts_with("https:");
    if (is_tls)
        for (const std::string &path : {options_.ca_file, options_.cert_file, options_.key_file})
            stores::require_regular_file(path);

    HttpReply reply;
    std::array<char, CURL_ERROR_SIZE> detail{};
    const Headers headers = make_headers(request.headers);
    const Transfer transfer{curl_easy_init(), curl_easy_cleanup};
    if (!connections_ || !headers || !transfer)
        throw stores::RequestFailed("could not start libcurl");

    Setter set{transfer.get(), prepare(transfer.get(), request)};
    set(CURLOPT_HTTPHEADER, headers.get());
    set(CURLOPT_ERRORBUFFER, detail.data());
    set(CURLOPT_WRITEFUNCTION, collect);
    set(CURLOPT_WRITEDATA, &reply.body);

    const CURLcode result = set.result == CURLE_OK ? perform(transfer.get(), deadline) : set.result;
    if (result != CURLE_OK)
        throw stores::RequestFailed(describe(result, detail.data(), is_tls));
    curl_easy_getinfo(transfer.get(), CURLINFO_RESPONSE_CODE, &reply.status);
    return reply;
}

CURLcode Http::prepare(CURL *transfer, const HttpRequest &request) const {
    Setter set{transfer};
    set(CURLOPT_URL, request.url.c_str());
    set(CURLOPT_POSTFIELDS, request.body.c_str());
    set(CURLOPT_NOSIGNAL, 1L);
    set(CURLOPT_PROXY, ""); // or http_proxy in the environment would be sent the password
    set(CURLOPT_HTTP_VERSION, static_cast<long>(CURL_HTTP_VERSION_1_1));
#if LIBCURL_VERSION_NUM >= 0x075700
    // Do not wait past the time-out for a name look-up. An older libcurl at run time may refuse.
    curl_easy_setopt(transfer, CURLOPT_QUICK_EXIT, 1L);
#endif

    if (!options_.ca_file.empty()) {
        set(CURLOPT_CAINFO, options_.ca_file.c_str());
        // Trust that file alone. TLS libraries with no folder of CAs refuse this option.
        curl_easy_setopt(transfer, CURLOPT_CAPATH, nullptr);
    }
    if (!options_.cert_file.empty()) {
        set(CURLOPT_SSLCERT, options_.cert_file.c_str());
        set(CURLOPT_KEYPASSWD, ""); // fail on an encrypted key, rather than ask the terminal
    }
    if (!options_.key_file.empty())
        set(CURLOPT_SSLKEY, options_.key_file.c_str());
    return set.result;
}

CURLcode Http::perform(CURL *transfer, const stores::Deadline &deadline) {
    CURLM *connections = connections_.get();
    const auto remove = [&](CURL *added) { curl_multi_remove_handle(connections, added); };
    const std::unique_ptr<CURL, decltype(remove)> removal{transfer, remove};

    int running = 1;
    CURLMcode status = curl_multi_add_handle(connections, transfer);
    while (status == CURLM_OK && running != 0) {
        const auto wait_ms = static_cast<int>(deadline.next_wait().count());
        {
            const core::SignalsBlocked blocked; // libcurl looks up host names in a thread
            status = curl_multi_perform(connections, &running);
        }
        if (status == CURLM_OK && running != 0)
            status = curl_multi_poll(connections, nullptr, 0, wait_ms, nullptr);
    }

    int queued = 0;
    const CURLMsg *done = curl_multi_info_read(connections, &queued);
    return done != nullptr ? done->data.result : CURLE_FAILED_INIT;
}

} // namespace snowflake::etcd

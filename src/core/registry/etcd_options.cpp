// Checking a list of etcd endpoints.
#include "core/registry/etcd_options.hpp"

#include <algorithm>

namespace snowflake::core {
namespace {

const char *fault_in(std::string_view url) {
    if (url.find('@') != std::string_view::npos)
        return "An endpoint must not hold a user name or a password.";
    if (!url.starts_with("http://") && !url.starts_with("https://"))
        return "Each endpoint must begin with http:// or https://.";

    const std::string_view rest = url.substr(url.find("//") + 2);
    if (rest.empty() || rest.front() == '/' || rest.front() == ':')
        return "Each endpoint must name a host.";
    const auto is_odd = [](char letter) {
        return letter <= ' ' || letter > '~' || letter == '?' || letter == '#';
    };
    if (std::ranges::any_of(rest, is_odd))
        return "An endpoint must be a plain URL, with no query or fragment.";
    return nullptr;
}

} // namespace

EtcdEndpoints parse_etcd_endpoints(std::string_view text) {
    constexpr std::string_view separators = ", \t";
    EtcdEndpoints endpoints;
    size_t begin = text.find_first_not_of(separators);
    while (begin != std::string_view::npos) {
        const size_t end = text.find_first_of(separators, begin);
        const std::string_view url = text.substr(begin, end - begin);
        if (const char *fault = fault_in(url))
            return {{}, fault};
        endpoints.urls.emplace_back(url.substr(0, url.find_last_not_of('/') + 1));
        begin = text.find_first_not_of(separators, end);
    }
    return endpoints;
}

} // namespace snowflake::core

// Checking the address of each kind of store.
#include "core/registry/store_options.hpp"

#include "core/registry/record.hpp"
#include "core/support/ascii.hpp"

#include <algorithm>
#include <charconv>

namespace snowflake::core {
namespace {

constexpr size_t max_host_length = 255;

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

// The items of a list with commas or spaces between.
std::vector<std::string_view> split_list(std::string_view text) {
    constexpr std::string_view separators = ", \t\r\n";
    std::vector<std::string_view> items;
    for (text = skip(text, separators); !text.empty(); text = skip(text, separators)) {
        items.push_back(text.substr(0, text.find_first_of(separators)));
        text.remove_prefix(items.back().size());
    }
    return items;
}

// Returns what is wrong with the text, if anything.
const char *read_host(std::string_view text, HostAndPort &host) {
    if (text.find('@') != std::string_view::npos)
        return "A host must not hold a user name or a password.";
    if (text.find('/') != std::string_view::npos)
        return "A host must have no scheme and no path. The path belongs in the prefix.";

    const bool is_ipv6 = text.starts_with('[');
    const size_t end = std::min(text.find(is_ipv6 ? ']' : ':'), text.size());
    host.name = is_ipv6 ? text.substr(1, end - 1) : text.substr(0, end);
    if (host.name.empty() || (is_ipv6 && end == text.size()) ||
        printable(host.name, max_host_length) != host.name)
        return "Each host must be a name, an IPv4 address, or an IPv6 address in brackets.";

    const std::string_view rest = text.substr(is_ipv6 ? end + 1 : end);
    if (rest.empty())
        return nullptr;
    const char *stop = rest.data() + rest.size();
    const auto number = std::from_chars(rest.data() + 1, stop, host.port);
    if (!rest.starts_with(':') || number.ec != std::errc{} || number.ptr != stop || host.port == 0)
        return "A port must be a number from 1 to 65535, after a colon.";
    return nullptr;
}

} // namespace

EtcdEndpoints parse_etcd_endpoints(std::string_view text) {
    EtcdEndpoints endpoints;
    for (const std::string_view url : split_list(text)) {
        if (const char *fault = fault_in(url))
            return {{}, fault};
        endpoints.urls.emplace_back(url.substr(0, url.find_last_not_of('/') + 1));
    }
    return endpoints;
}

ZooKeeperHosts parse_zookeeper_hosts(std::string_view text) {
    ZooKeeperHosts parsed;
    for (const std::string_view item : split_list(text))
        if (const char *fault = read_host(item, parsed.hosts.emplace_back()))
            return {{}, fault};
    return parsed;
}

bool may_hold_password(std::string_view conninfo) {
    // This also finds sslpassword, oauth_client_secret and the SCRAM keys.
    for (size_t at = 0; at < conninfo.size(); at++)
        for (const std::string_view word : {"password", "secret", "_key"})
            if (equal_ignoring_case(conninfo.substr(at, word.size()), word) &&
                skip(conninfo.substr(at + word.size()), ascii_spaces).starts_with('='))
                return true;

    const size_t scheme_end = conninfo.find("://");
    if (scheme_end == std::string_view::npos)
        return false;
    const std::string_view rest = conninfo.substr(scheme_end + 3);
    const size_t query = std::min(rest.find('?'), rest.size());
    // To libpq the user's part ends at a slash. But a password may hold one that is not escaped.
    const size_t user_end =
        rest.substr(0, std::max(rest.find('/'), rest.find('=', query))).rfind('@');
    if (user_end != std::string_view::npos && rest.find(':') < user_end)
        return true;

    // A keyword of the query could be hidden by percent-encoding.
    bool in_keyword = false;
    for (const char letter : rest.substr(query)) {
        if (in_keyword && letter == '%')
            return true;
        in_keyword = letter == '?' || letter == '&' || (in_keyword && letter != '=');
    }
    return false;
}

} // namespace snowflake::core

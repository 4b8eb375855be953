// libpq parses the string, and we pair up its lists of hosts, addresses and ports.
#include "stores/postgres/conninfo.hpp"

#include "core/support/ascii.hpp"
#include "stores/common/request.hpp"
#include "stores/postgres/client_headers.hpp"

#include <array>
#include <memory>

namespace snowflake::postgres {
namespace {

using stores::RequestFailed;
using Options = std::unique_ptr<PQconninfoOption, decltype(&PQconninfoFree)>;

std::vector<std::string> split(std::string_view list) {
    std::vector<std::string> items;
    for (size_t begin = 0; begin <= list.size();) {
        const size_t end = std::min(list.find(',', begin), list.size());
        items.emplace_back(core::trim(list.substr(begin, end - begin), core::ascii_spaces));
        begin = end + 1;
    }
    return items;
}

// libpq ends a URI's password at the first '@' or '/', and would take the rest of it for a host or
// a database, which its errors quote.
void check_escapes(std::string_view text) {
    if (!text.starts_with("postgres://") && !text.starts_with("postgresql://"))
        return;
    text.remove_prefix(text.find("//") + 2);
    const size_t at = text.find('@');
    if (at != text.rfind('@') || (text.find('/') < at && at < text.find('?')))
        throw RequestFailed(
            R"(the URI has a stray "@"; within a value, write "@" as %40 and "/" as %2F)");
}

// A password in the wrong place must not be quoted as a host or a port.
void check(const Host &host) {
    if (!host.is_socket() && host.name.find('@') != std::string::npos)
        throw RequestFailed("a host in the connection string holds \"@\"");
    if (!core::skip(host.port, core::ascii_digits).empty())
        throw RequestFailed("a port in the connection string is not a number");
}

// As in libpq, one port serves all hosts, and other lists must be equally long.
std::vector<Host> pair_up(std::vector<std::string> names, std::vector<std::string> addresses,
                          std::vector<std::string> ports) {
    const size_t count = std::max({names.size(), addresses.size(), size_t{1}});
    if (ports.size() == 1)
        ports.resize(count, std::string{ports.front()});
    for (std::vector<std::string> *list : {&names, &addresses, &ports}) {
        if (!list->empty() && list->size() != count)
            throw RequestFailed(
                "the connection string's lists of hosts and ports differ in length");
        list->resize(count);
    }

    std::vector<Host> hosts;
    for (size_t i = 0; i < count; i++)
        check(hosts.emplace_back(Host{names[i], addresses[i], ports[i]}));
    return hosts;
}

// Adds what the service file and the environment say. libpq reads those only for a connection, so
// we begin one with a value that it refuses before it looks up or reaches any host.
Options with_defaults(const std::string &text) {
    const std::array<const char *, 3> keywords{"dbname", "target_session_attrs", nullptr};
    const std::array<const char *, 3> values{text.c_str(), "refuse this", nullptr};
    const std::unique_ptr<PGconn, decltype(&PQfinish)> refused{
        PQconnectStartParams(keywords.data(), values.data(), /*expand_dbname=*/1), PQfinish};
    Options options{PQconninfo(refused.get()), PQconninfoFree};
    for (const auto *option = options.get(); option && option->keyword != nullptr; option++)
        if (option->val != nullptr)
            return options;
    // The service is missing, or its file is malformed.
    const std::string_view message = PQerrorMessage(refused.get());
    throw RequestFailed(std::string{message.substr(0, message.find('\n'))});
}

} // namespace

Conninfo parse_conninfo(const std::string &text) {
    check_escapes(text);
    // libpq's own message would quote the string.
    if (!Options{PQconninfoParse(text.c_str(), nullptr), PQconninfoFree})
        throw RequestFailed("the connection string is malformed, or has an unknown keyword");
    const Options options = with_defaults(text);

    Conninfo conninfo;
    std::vector<std::string> names;
    std::vector<std::string> addresses;
    std::vector<std::string> ports;
    for (const PQconninfoOption *option = options.get(); option->keyword != nullptr; option++) {
        const std::string_view keyword = option->keyword;
        if (option->val == nullptr || *option->val == '\0')
            continue;
        if (keyword == "host")
            names = split(option->val);
        else if (keyword == "hostaddr")
            addresses = split(option->val);
        else if (keyword == "port")
            ports = split(option->val);
        else
            conninfo.others.emplace_back(keyword, option->val);
    }
    conninfo.hosts = pair_up(std::move(names), std::move(addresses), std::move(ports));
    return conninfo;
}

} // namespace snowflake::postgres

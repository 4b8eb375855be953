// libpq parses the string, and we pair up its lists of hosts, addresses and ports.
#include "stores/postgres/conninfo.hpp"

#include "core/support/ascii.hpp"
#include "stores/common/request.hpp"
#include "stores/postgres/client_headers.hpp"

#include <memory>

namespace snowflake::postgres {
namespace {

using stores::RequestFailed;

std::vector<std::string> split(std::string_view list) {
    std::vector<std::string> items;
    for (size_t begin = 0; begin <= list.size();) {
        const size_t end = std::min(list.find(',', begin), list.size());
        items.emplace_back(core::trim(list.substr(begin, end - begin), core::ascii_spaces));
        begin = end + 1;
    }
    return items;
}

// An unescaped '@' or '/' in a URI's password makes libpq take part of it for a host or a port.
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

} // namespace

Conninfo parse_conninfo(const std::string &text) {
    const std::unique_ptr<PQconninfoOption, decltype(&PQconninfoFree)> options{
        PQconninfoParse(text.c_str(), nullptr), PQconninfoFree};
    if (!options) // libpq's own message would quote the string
        throw RequestFailed("the connection string is malformed, or has an unknown keyword");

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

#include <iostream>

#include "cli/commands.hpp"
#include "cli/connection.hpp"
#include "cli/plan.hpp"

namespace snowflake::cli {
namespace {

int print(const Rows &findings) {
    for (int row = 0; row < findings.size(); ++row)
        std::cout << read_finding(findings, row);
    return findings.size();
}

std::string facts_of(Connection &server) {
    server.extension_schema();
    return server.run("SELECT snowflake_internal.peer_facts()").text(0, "peer_facts");
}

// A peer goes by its number, because its connection string may hold a password.
std::string facts_of_peer(const std::string &conninfo, int number) {
    try {
        Address address;
        address.dbname = conninfo;
        Connection peer(address);
        return facts_of(peer);
    } catch (const Failure &failure) {
        throw Failure("peer " + std::to_string(number) + ": " + failure.what());
    }
}

} // namespace

int check(const Address &address, const std::vector<std::string> &peers) {
    Connection connection(address);
    catch_interrupts();
    int found = print(
        connection.run("SELECT * FROM " + connection.extension_schema() + ".snowflake_check()"));
    if (!peers.empty()) {
        std::string servers = facts_of(connection);
        int number = 0;
        for (const std::string &peer : peers)
            servers += ',' + facts_of_peer(peer, ++number);
        found += print(connection.run("SELECT * FROM snowflake_internal.peer_findings($1)",
                                      {'[' + servers + ']'}));
    }
    return found == 0 ? status_ok : status_found;
}

} // namespace snowflake::cli

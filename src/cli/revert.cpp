#include <iostream>

#include "cli/commands.hpp"
#include "cli/connection.hpp"

namespace snowflake::cli {
namespace {

constexpr int most_tries = 20;

// Clients queue behind a lock that is waited for, so we wait only briefly, and try again.
Rows call_revert(Connection &connection, const RevertOptions &options) {
    const std::string call =
        "SELECT * FROM " + connection.extension_schema() + ".snowflake_revert($1, $2, $3)";
    connection.run("SET lock_timeout = '400ms'; SET client_min_messages = warning;"
                   "SET default_transaction_isolation = 'read committed'");
    for (int tries = 1;; ++tries) {
        try {
            return connection.run(call,
                                  {options.above ? "above" : "resume", to_array(options.tables),
                                   options.dry_run ? "true" : "false"});
        } catch (const ServerError &error) {
            if (tries == most_tries || (error.code != "55P03" && error.code != "40P01"))
                throw;
            std::cerr << "pg_snowflake: a table is in use: trying again\n";
            sleep_for(std::chrono::seconds(1));
        }
    }
}

} // namespace

int revert(const Address &address, const RevertOptions &options) {
    Connection connection(address);
    catch_interrupts();
    const Rows steps = call_revert(connection, options);
    for (int row = 0; row < steps.size(); ++row) {
        std::cout << steps.text(row, "object") << ": " << steps.text(row, "detail") << '\n';
        if (options.dry_run)
            std::cout << steps.text(row, "sql") << "\n\n";
    }
    if (steps.size() == 0)
        std::cout << "Nothing to do.\n";
    else if (!options.dry_run)
        std::cout << "Done.\n";
    return status_ok;
}

} // namespace snowflake::cli

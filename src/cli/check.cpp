#include <iostream>

#include "cli/commands.hpp"
#include "cli/connection.hpp"
#include "cli/plan.hpp"

namespace snowflake::cli {

int check(const Address &address) {
    Connection connection(address);
    catch_interrupts();
    const Rows rows =
        connection.run("SELECT * FROM " + connection.extension_schema() + ".snowflake_check()");
    for (int row = 0; row < rows.size(); ++row)
        std::cout << read_finding(rows, row);
    return rows.size() == 0 ? status_ok : status_found;
}

} // namespace snowflake::cli

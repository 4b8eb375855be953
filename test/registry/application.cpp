// An application with two worker ids from a registry: application STORE ENDPOINTS FOLDER. It prints
// them or its error, and exits at the end of its input.
#include "lib/snowflake.hpp"

#include <iostream>

namespace {

// It is destroyed after whatever the libraries leave to atexit() once main() has begun.
std::optional<snowflake::Generator> generator;

} // namespace

int main(int argc, char **argv) try {
    if (argc != 4)
        return 2;
    const snowflake::Registry registry{.endpoints = argv[2]};
    const auto open = std::string_view{argv[1]} == "postgres"
                          ? snowflake::Generator::with_postgres
                          : snowflake::Generator::with_zookeeper;
    generator = open(registry, argv[3], {.worker_count = 2});
    std::cout << generator->layout().decode(generator->next()).worker_id << ' '
              << generator->worker_ids().back() << std::endl;
    std::cin.get();
    return 0;
} catch (const std::exception &error) {
    std::cout << error.what() << std::endl;
    return 1;
}

// An application that test_library.py steers. Its arguments are options, as name=value. It answers
// each line of its input with a line: the result, or "error: " and the message.
//
//     next N    N IDs
//     fork      from a child: an ID of a new generator, and what the old one says
//     chdir     leave the working directory, as a daemon does
//     abandon   never destroy the generator, and take a second to exit
#include "lib/snowflake.hpp"

#include <iostream>
#include <map>
#include <sys/wait.h>
#include <unistd.h>

namespace {

using Arguments = std::map<std::string, std::string>;

// Made before any library is first used, and so destroyed after what they leave to atexit().
std::optional<snowflake::Generator> generator;

const snowflake::Generator *abandoned = nullptr;

[[gnu::destructor]] void linger() {
    if (abandoned != nullptr)
        sleep(1);
}

snowflake::Generator make_generator(Arguments &given) {
    snowflake::Options options;
    snowflake::Registry registry;
    const auto take_ms = [&](const char *name, snowflake::Milliseconds &duration) {
        if (given.count(name) != 0)
            duration = snowflake::Milliseconds{std::stoll(given[name])};
    };
    take_ms("clock_tolerance", options.clock_tolerance);
    take_ms("max_clock_leap", options.max_clock_leap);
    if (given.count("on_clock_rollback") != 0)
        options.on_clock_rollback = given["on_clock_rollback"] == "switch"
                                        ? snowflake::OnClockRollback::switch_worker
                                        : snowflake::OnClockRollback::count_on;
    if (given.count("worker_count") != 0)
        options.worker_count = std::stoi(given["worker_count"]);
    if (given.count("endpoints") == 0)
        return {std::stoi(given["worker_id"]), given["folder"], options};

    take_ms("lease_ttl", registry.lease_ttl);
    take_ms("cool_down", registry.cool_down);
    take_ms("grace", registry.grace);
    if (given.count("worker_id") != 0)
        registry.worker_id = std::stoi(given["worker_id"]);
    registry.endpoints = given["endpoints"];
    registry.worker_range = given["worker_range"];
    registry.owner = given["owner"];
    registry.ca_file = given["ca_file"];
    registry.cert_file = given["cert_file"];
    registry.key_file = given["key_file"];
    registry.user = given["user"];
    registry.password_file = given["password_file"];
    return {registry, given["folder"], options};
}

template <typename Work>
void report(const Work &work) {
    try {
        work();
    } catch (const snowflake::Error &error) {
        std::cout << "error: " << error.what();
    }
    std::cout << std::flush;
}

} // namespace

int main(int argc, char **argv) {
    Arguments given;
    for (const std::string argument : std::vector<char *>(argv + 1, argv + argc))
        given[argument.substr(0, argument.find('='))] = argument.substr(argument.find('=') + 1);

    for (std::string command; std::cin >> command; std::cout << std::endl) {
        if (int64_t count = 0; command == "next" && std::cin >> count) {
            report([&] {
                if (!generator)
                    generator = make_generator(given);
                for (const int64_t id : generator->next(count))
                    std::cout << id << ' ';
            });
        } else if (command == "chdir") {
            std::cout << chdir("/");
        } else if (command == "abandon") {
            abandoned = new snowflake::Generator(*generator);
        } else if (fork() == 0) {
            report([&] { std::cout << make_generator(given).next() << ' '; });
            report([&] { generator->next(); });
            return 0;
        } else {
            wait(nullptr);
        }
    }
}

// Prints an ID from a generator with the options that it is given: closes_at_exit FOLDER OPTIONS.
// It closes that generator in an exit handler which is older than those of the store's client.
#include "c/snowflake.h"

#include <cstdlib>
#include <iostream>

namespace {

snowflake_generator *ids = nullptr;

void close_ids() {
    snowflake_close(ids);
    std::cout << "closed\n";
}

} // namespace

int main(int argc, char **argv) {
    int64_t id = 0;
    if (argc != 3 || std::atexit(close_ids) != 0 ||
        snowflake_open(SNOWFLAKE_ANY_WORKER_ID, argv[1], argv[2], &ids) != 0 ||
        snowflake_next(ids, &id) != 0) {
        std::cerr << snowflake_last_error();
        return 1;
    }
    std::cout << id << '\n';
}

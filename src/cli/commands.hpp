// The commands of pg_snowflake. Each returns the program's exit status, or throws a Failure.
#pragma once

#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

namespace snowflake::cli {

inline constexpr int status_ok = 0;
inline constexpr int status_found = 1;  // a blocker, a finding or an unreadable ID
inline constexpr int status_failed = 2; // bad arguments, or an error from the server
inline constexpr int status_interrupted = 130;

struct Failure : std::runtime_error {
    using std::runtime_error::runtime_error;
};

// What is empty is left to libpq's variables and defaults.
struct Address {
    std::string dbname;
    std::string host;
    std::string port;
    std::string user;
};

struct AdoptOptions {
    std::vector<std::string> command_line; // all the program's arguments
    bool online = false;
    bool abort = false;
    bool dry_run = false;
    bool script = false;
    bool widen_suspects = false;
    bool widen_all = false;
    bool widen_only = false;
    std::vector<std::string> schemas;
    std::vector<std::string> tables;
    std::vector<std::string> also;
    std::vector<std::string> skip;
    std::vector<std::string> accept;
    std::optional<std::string> layout;
    std::optional<std::string> id_function;
    std::optional<int> lock_timeout_ms;
    int batch_ms = 50;
    uint64_t max_lag_bytes = 64 << 20;
};

struct RevertOptions {
    bool above = false; // or else resume
    bool dry_run = false;
    std::vector<std::string> tables;
};

struct DecodeOptions {
    std::optional<std::string> layout;
    std::string format = "auto";
    std::string column;
    std::vector<std::string> ids;
};

int adopt(const Address &address, const AdoptOptions &options);
int revert(const Address &address, const RevertOptions &options);
int check(const Address &address, const std::vector<std::string> &peers);
int decode(const DecodeOptions &options);

} // namespace snowflake::cli

// The command line of pg_snowflake. CLI11 is slow to compile, so no other file includes it.
#include <CLI/CLI.hpp>

#include <clocale>
#include <iostream>

#include "cli/commands.hpp"
#include "cli/connection.hpp"

namespace snowflake::cli {
namespace {

// As for psql, -h names the host.
void add_connection_options(CLI::App &app, Address &address) {
    const std::string group = "Connection options";
    app.add_option("-d,--dbname", address.dbname, "Database name or connection string")
        ->group(group);
    app.add_option("-h,--host", address.host, "Server's host or socket directory")->group(group);
    app.add_option("-p,--port", address.port, "Server's port")->group(group);
    app.add_option("-U,--username", address.user, "Role to connect as")->group(group);
}

// A shell variable that is not set would otherwise pass for an option that was left out.
std::string is_not_empty(const std::string &value) {
    return value.empty() ? "the value is empty" : "";
}

void add_adopt_options(CLI::App &app, AdoptOptions &options) {
    auto *online =
        app.add_flag("--online", options.online, "Keep the tables open to reads and writes");
    auto *dry_run =
        app.add_flag("--dry-run", options.dry_run, "Print the plan, and change nothing");
    // It undoes the whole run and copies no rows, so most options would mean nothing to it.
    auto *abort = app.add_flag("--abort", options.abort,
                               "Undo the online run that has stopped in this database");
    app.add_flag("--script", options.script,
                 "Print SQL that adopts another database, which has the plain SQL edition")
        ->excludes(online, dry_run, abort);
    const auto add_option = [&](const char *name, auto &value, const char *help) {
        return app.add_option(name, value, help)->allow_extra_args(false)->excludes(abort);
    };
    add_option("--schema", options.schemas, "Adopt the keys of this schema (default: of all)");
    add_option("--table", options.tables, "Adopt the key of this [schema.]table[.column]");
    add_option("--also", options.also, "Also widen this [schema.]table.column");
    add_option("--skip", options.skip, "Leave out this [schema.]table[.column]");
    add_option("--accept", options.accept, "Take this object's blockers about code for warnings");
    abort->excludes(app.add_flag("--widen-suspects", options.widen_suspects,
                                 "Widen every column that seems to hold a key"),
                    app.add_flag("--widen-all", options.widen_all,
                                 "Widen those, and every other integer column"),
                    app.add_flag("--widen-only", options.widen_only,
                                 "Widen the columns, and leave the defaults for a later run"));
    add_option("--layout", options.layout, "Name this layout in the defaults")->check(is_not_empty);
    add_option("--id-function", options.id_function, "snowflake_nextval (default) or snowflake_id")
        ->check(is_not_empty);
    app.add_option("--lock-timeout", options.lock_timeout_ms,
                   "Milliseconds to wait for a lock before trying again (default online: 100)")
        ->check(CLI::Range(1, 60'000));
    add_option("--batch-time", options.batch_ms, "Milliseconds for each batch of rows")
        ->check(CLI::Range(1, 60'000))
        ->needs(online)
        ->capture_default_str();
    add_option("--max-lag", options.max_lag_bytes,
               "Pause while a standby is this much WAL behind (default: 64MB; 0: never)")
        ->transform(CLI::AsSizeValue(false).description(""))
        ->type_name("SIZE")
        ->needs(online);
}

void add_revert_options(CLI::App &app, RevertOptions &options) {
    auto *counting = app.add_option_group("Counting")->require_option(1);
    counting->add_flag("--resume")->description("Go on from where each sequence stopped");
    counting->add_flag("--above", options.above, "Go on above every ID");
    app.add_flag("--dry-run", options.dry_run, "Print the plan, and change nothing");
    app.add_option("--table", options.tables, "Revert the key of this [schema.]table[.column]")
        ->allow_extra_args(false);
}

void add_decode_options(CLI::App &app, DecodeOptions &options) {
    app.add_option("--layout", options.layout, "A preset or key=value pairs");
    app.add_option("--format", options.format, "How the IDs are written")
        ->transform(CLI::IsMember({"auto", "decimal", "base32", "base62", "tid", "shortcode"},
                                  CLI::ignore_case))
        ->capture_default_str();
    app.add_option("--column", options.column, "The column that has the IDs")
        ->type_name("NAME-OR-NUMBER");
    app.add_option("ID", options.ids, "The IDs (default: those on standard input)");
}

int run(int argc, char **argv) {
    Address address;
    AdoptOptions adopt_options;
    adopt_options.command_line.assign(argv + 1, argv + argc);
    RevertOptions revert_options;
    DecodeOptions decode_options;
    std::vector<std::string> peers;

    CLI::App app("pg_snowflake moves a database's keys to Snowflake IDs, and reads such IDs.",
                 "pg_snowflake");
    app.set_help_flag("-?,--help", "Show this help, or that of a command");
    app.set_version_flag("-V,--version", "pg_snowflake " SNOWFLAKE_VERSION, "Show the version");
    app.require_subcommand(0, 1);
    add_connection_options(app, address);

    auto *adopting = app.add_subcommand("adopt", "Move keys to Snowflake IDs");
    add_adopt_options(*adopting, adopt_options);
    add_connection_options(*adopting, address);
    auto *reverting = app.add_subcommand("revert", "Give adopted keys their sequences back");
    add_revert_options(*reverting, revert_options);
    add_connection_options(*reverting, address);
    auto *checking = app.add_subcommand("check", "List what endangers the database's keys");
    checking->add_option("--peer", peers, "Compare worker ids and layouts with this server's")
        ->type_name("CONNINFO")
        ->allow_extra_args(false)
        ->check(is_not_empty);
    add_connection_options(*checking, address);
    auto *decoding = app.add_subcommand("decode", "Print the fields of IDs, with no server");
    add_decode_options(*decoding, decode_options);

    try {
        app.parse(argc, argv);
    } catch (const CLI::Success &request) {
        return app.exit(request);
    } catch (const CLI::ParseError &error) {
        throw Failure(error.what());
    }

    if (*adopting)
        return adopt(address, adopt_options);
    if (*reverting)
        return revert(address, revert_options);
    if (*checking)
        return check(address, peers);
    if (*decoding)
        return decode(decode_options);
    throw Failure("name a command: adopt, revert, check or decode (see --help)");
}

} // namespace
} // namespace snowflake::cli

int main(int argc, char **argv) {
    using namespace snowflake::cli;
    // libpq takes the client's encoding from this.
    std::setlocale(LC_CTYPE, "");
    try {
        const int status = run(argc, argv);
        if (!std::cout.flush())
            throw Failure("could not write to standard output");
        return status;
    } catch (const Interrupted &) {
        std::cerr << "pg_snowflake: interrupted\n";
        return status_interrupted;
    } catch (const std::exception &error) {
        std::cerr << "pg_snowflake: error: " << error.what() << '\n';
        return status_failed;
    }
}

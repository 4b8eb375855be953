#include "cli/summary.hpp"

#include <algorithm>
#include <ostream>
#include <regex>
#include <set>

namespace snowflake::cli {
namespace {

constexpr size_t most_listed = 10;

std::string shell_word(const std::string &word) {
    if (std::regex_match(word, std::regex("[-A-Za-z0-9_./:,=@]+")))
        return word;
    return '\'' + std::regex_replace(word, std::regex("'"), R"('\'')") + '\'';
}

// Plans end up in logs and reviews, so a connection string with a password is not repeated.
std::string command_for(const AdoptOptions &options) {
    const std::regex password(R"(password\s*=|://[^/@]*:[^/@]*@)");
    std::string command = "pg_snowflake";
    for (const std::string &word : options.command_line) {
        if (std::regex_search(word, password))
            command += word.starts_with('-') ? R"( -d "$CONNINFO")" : R"( "$CONNINFO")";
        else if (word != "--dry-run")
            command += ' ' + shell_word(word);
    }
    return command;
}

// Lists the objects whose blockers have this remedy, and returns whether there are any.
bool print_blocked(std::ostream &out, const Plan &plan, std::string_view remedy,
                   std::string_view heading) {
    std::set<std::string> objects;
    for (const Finding &finding : plan.findings)
        if (finding.is_blocker && finding.remedy == remedy)
            objects.insert(finding.object);
    if (objects.empty())
        return false;
    out << '\n' << heading << " (" << objects.size() << "):\n";
    auto object = objects.begin();
    for (size_t count = std::min(objects.size(), most_listed); count > 0; --count, ++object)
        out << "  " << (remedy == "accept" ? "--accept " + shell_word(*object) : *object) << '\n';
    if (objects.size() > most_listed)
        out << "  and " << objects.size() - most_listed << " more\n";
    return true;
}

} // namespace

void print_decisions(std::ostream &out, const Plan &plan, const AdoptOptions &options) {
    const auto blockers = std::ranges::count_if(plan.findings, &Finding::is_blocker);
    out << "Summary\n  Blockers: " << blockers
        << ". Warnings: " << std::ssize(plan.findings) - blockers << ".\n";
    if (!plan.total.empty())
        out << "  " << plan.total << '\n';

    const bool has_suspects =
        print_blocked(out, plan, "widen",
                      "These seem to hold keys. Widen them, and --skip any that you know do not");
    const bool has_code = print_blocked(
        out, plan, "accept", "Mend this code, or add the option where the finding is wrong");
    const bool has_others = print_blocked(out, plan, "mend", "Follow the hints for these");
    out << (has_code || has_others ? "\nThen run:\n  " : "\nTo go on, run:\n  ")
        << command_for(options) << (has_suspects ? " --widen-suspects\n" : "\n");
    if (!options.widen_all)
        out << "Names and values may not show every column that holds a key. --widen-all takes no "
               "chances.\n";
}

void print_unseen(std::ostream &out) {
    out << R"(
What no plan can see:
  - Code outside the database that holds a key in 32 bits, or in a JavaScript number, will
    fail or round it.
  - A running application may remember the old types, so restart it after the widening. To do
    that before the first ID, run with --widen-only, restart, and run again without.
  - An application that calls nextval itself needs snowflake in session_preload_libraries.
)";
}

} // namespace snowflake::cli

#include "cli/plan.hpp"

#include <algorithm>
#include <map>
#include <ostream>
#include <sstream>

namespace snowflake::cli {
namespace {

Action to_action(const std::string &label) {
    static const std::map<std::string, Action> actions{{"catch_up", Action::catch_up},
                                                       {"copy", Action::copy},
                                                       {"set_default", Action::set_default},
                                                       {"swap", Action::swap},
                                                       {"widen", Action::widen}};
    const auto found = actions.find(label);
    return found != actions.end() ? found->second : Action::other;
}

} // namespace

Finding read_finding(const Rows &rows, int row, const std::string &remedy) {
    return {rows.text(row, "kind") == "blocker", rows.text(row, "object"), rows.text(row, "detail"),
            rows.text(row, "hint"), remedy};
}

Plan::Plan(const Rows &rows) {
    for (int row = 0; row < rows.size(); ++row) {
        const auto field = [&](const char *column) { return rows.text(row, column); };
        const std::string kind = field("kind");
        if (kind == "step")
            steps.push_back({to_action(field("action")), field("title"), field("object"),
                             field("detail"), field("sql"), field("relations"), field("lock_mode"),
                             field("command")});
        else if (kind == "call")
            calls.push_back(field("command"));
        else if (kind == "total")
            total = field("detail");
        else
            findings.push_back(read_finding(rows, row, field("title")));
    }
}

bool Plan::is_blocked() const {
    return std::any_of(findings.begin(), findings.end(),
                       [](const Finding &finding) { return finding.is_blocker; });
}

bool Plan::widens() const {
    return std::any_of(steps.begin(), steps.end(), [](const Step &step) {
        return step.action == Action::widen || step.action == Action::swap;
    });
}

std::ostream &operator<<(std::ostream &out, const Finding &finding) {
    out << (finding.is_blocker ? "blocker: " : "warning: ") << finding.object << ": "
        << finding.detail << '\n';
    if (!finding.hint.empty())
        out << "  hint: " << finding.hint << '\n';
    return out;
}

std::ostream &operator<<(std::ostream &out, const Plan &plan) {
    for (const Finding &finding : plan.findings)
        out << finding;
    size_t number = 0;
    for (const Step &step : plan.steps) {
        out << "\nstep " << ++number << " of " << plan.steps.size() << ": " << step.title << "\n  "
            << step.detail << '\n';
        if (!step.lock_mode.empty())
            out << "  It briefly locks " << step.relations << " in " << step.lock_mode
                << " mode.\n";
        std::istringstream sql(step.sql);
        for (std::string line; std::getline(sql, line);)
            out << "    " << line << '\n';
    }
    return out;
}

} // namespace snowflake::cli

// Carries out the steps of an online run. Each is one transaction, or for a copy many, and the
// server's next plan leaves out what is done. So the run may end at any point.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <utility>

#include "cli/commands.hpp"
#include "cli/connection.hpp"
#include "cli/plan.hpp"
#include "cli/progress.hpp"

namespace snowflake::cli {

// Unless --lock-timeout is given.
inline constexpr int online_lock_timeout_ms = 100;

// A swap of many tables at once has failed again and again to get all of their locks.
struct TooManyLocks : std::exception {};

class OnlineRun {
public:
    OnlineRun(Connection &connection, Progress &progress, const AdoptOptions &options,
              std::function<Plan()> make_plan)
        : connection_(connection), progress_(progress), options_(options),
          make_plan_(std::move(make_plan)) {}

    // Throws TooManyLocks only if `may_split`.
    void carry_out(const Plan &plan, bool may_split);

private:
    void run_briefly(const Step &step, bool may_split, const std::function<void()> &check);
    void require_current(const Plan &plan);
    void run_batches(const Step &step);
    bool back_off(const Step &step);
    Rows run_gently(const std::string &command, const Parameters &parameters = {});
    void wait_for_standbys();

    Connection &connection_;
    Progress &progress_;
    const AdoptOptions &options_;
    std::function<Plan()> make_plan_;
    bool has_warned_of_standbys_ = false;
};

} // namespace snowflake::cli

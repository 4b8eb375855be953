// The library's slow path: it waits, and reads and writes the state file.
#include "lib/issuer.hpp"

#include "core/generator/host.hpp"
#include "lib/errors.hpp"

#include <thread>

namespace snowflake::lib {

// One call on the slow path. Whatever ends it without an ID is thrown.
class Issuer::Call final : public core::Host {
public:
    Call(Issuer &issuer, const Options &options) : issuer_(issuer), options_(options) {}

    Worker &worker() const { return *worker_; }

private:
    core::Generator *generator() override {
        worker_ = &issuer_.current(since_);
        return &worker_->generator;
    }

    void wait_for_sequence(int64_t until_ms) override {
        std::this_thread::sleep_for(
            std::chrono::microseconds{core::SystemClock::us_until(until_ms)});
    }

    void wait_for_clock(int64_t duration_ms) override {
        std::this_thread::sleep_for(Milliseconds{duration_ms});
    }

    bool wait_for_grant() override {
        issuer_.await_grant(since_);
        return true;
    }

    bool use_file(core::Generator & /*generator*/, const core::Step &step) override {
        issuer_.use_file(*worker_, step);
        return true;
    }

    bool use_table(core::Generator & /*generator*/, const core::Step & /*step*/) override {
        throw std::logic_error("the library has no state table");
    }

    void refuse(const core::Generator &generator, const core::Step &step) override {
        throw refusal(step, generator.worker_id(), options_);
    }

    Issuer &issuer_;
    const Options &options_;
    Worker *worker_ = nullptr;
    WaitingSince since_;
};

LockedFolder LockedFolder::for_worker(const std::string &path, int32_t worker_id) {
    const std::string lock_path = path + "/" + std::to_string(worker_id) + ".lock";
    if (auto lock = FileLock::try_lock(lock_path))
        return {path, std::move(lock)};

    throw worker_in_use(worker_id, lock_path, FileLock::holder(lock_path));
}

LockedFolder LockedFolder::any_under(const std::string &path) {
    for (int64_t number = 0;; number++) {
        const std::string folder = path + "/process-" + std::to_string(number);
        if (auto lock = FileLock::try_lock(folder + ".lock"))
            return {open_folder(folder), std::move(lock)};
    }
}

std::shared_ptr<Issuer> Issuer::open(int32_t worker_id, const std::string &state_folder) {
    const std::string folder = open_folder(state_folder);
    return Process::current().share(identity_of(folder) + "/" + std::to_string(worker_id), [&] {
        auto issuer = std::make_unique<Issuer>(LockedFolder::for_worker(folder, worker_id));
        issuer->serve(worker_id);
        // A damaged file should stop a program as it starts, and not at its first request.
        issuer->use_file(issuer->worker(worker_id), {.action = core::Action::read_file});
        return issuer;
    });
}

core::Block Issuer::take_slowly(const Options &options, int64_t count) {
    const core::Policy policy{.tolerance_ms = options.clock_tolerance.count(),
                              .margin_ms = options.safety_margin.count(),
                              .max_leap_ms = options.max_clock_leap.count(),
                              .continue_on_rollback = options.continue_on_clock_rollback,
                              .needs_grant = needs_grant()};
    core::SystemClock clock;
    Call call(*this, options);
    const core::Step issued =
        core::issue(call, {LayoutAccess::unwrap(options.layout), count}, policy, clock, leaps_);
    check_lock_once(call.worker(), issued.id_ms);
    return issued.block;
}

Issuer::Worker &Issuer::current(WaitingSince &since) {
    check_process();
    for (;;) {
        if (Worker *worker = current_.load())
            return *worker;
        await_grant(since);
    }
}

// This must come before any mutex is taken. In a forked child, the mutex may be held for ever by a
// thread that exists only in the parent.
void Issuer::check_process() const {
    if (!process_.is_current())
        throw forked();
}

void Issuer::check_lock() const {
    if (!holds_lock())
        throw lock_lost(folder_.lock->path());
}

void Issuer::use_file(Worker &worker, const core::Step &step) {
    const auto lock = step.urgent ? std::unique_lock(worker.renewal)
                                  : std::unique_lock(worker.renewal, std::try_to_lock);
    if (!lock)
        return;
    check_lock();
    core::SystemClock clock;
    core::HorizonFile file(disk_, worker.generator.worker_id());
    const core::FileError error = step.action == core::Action::read_file
                                      ? file.open(worker.slot)
                                      : file.raise(worker.slot, step.seen_ms, step.horizon, clock);
    if (error)
        throw file_error(error, folder() + "/" + file.name());
}

int32_t Issuer::worker_id() {
    WaitingSince since;
    return current(since).generator.worker_id();
}

Counters Issuer::counters() {
    check_process();
    const std::lock_guard lock(workers_mutex_);
    Counters sum;
    for (const auto &[worker_id, worker] : workers_) {
        const core::Counters &counters = worker.slot.counters;
        sum.ids_issued += worker.slot.ids_issued();
        sum.sequence_waits += counters.sequence_waits;
        sum.clock_waits += counters.clock_waits;
        sum.clock_refusals += counters.clock_refusals;
        sum.clock_leaps += counters.clock_leaps;
        sum.persists += counters.persists;
    }
    return sum;
}

Issuer::Worker &Issuer::worker(int32_t worker_id) {
    const std::lock_guard lock(workers_mutex_);
    const auto [place, is_new] = workers_.try_emplace(worker_id);
    Worker &worker = place->second;
    if (is_new) {
        worker.generator.attach(worker.slot, worker_id);
        worker.generator.learn_table(core::TableView::none());
    }
    return worker;
}

void Issuer::serve(std::optional<int32_t> worker_id) {
    current_ = worker_id ? &worker(*worker_id) : nullptr;
}

// Called when no generator is left. A write that fails is ignored: the horizon then stays ahead of
// the last ID, which only makes the next run wait.
void Issuer::settle() {
    if (!holds_lock())
        return;
    for (auto &[worker_id, worker] : workers_)
        core::HorizonFile(disk_, worker_id).settle(worker.slot);
}

} // namespace snowflake::lib

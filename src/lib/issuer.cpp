// The library's slow path: it waits, and reads and writes the state file.
#include "lib/issuer.hpp"

#include "core/generator/host.hpp"
#include "lib/cancellation_deferred.hpp"
#include "lib/errors.hpp"

#include <thread>

namespace snowflake::lib {

// One call on the slow path. Whatever ends it without an ID is thrown.
class Issuer::Call final : public core::Host {
public:
    Call(Issuer &issuer, const Options &options) : issuer_(issuer), options_(options) {}

    Worker &worker_of(const core::Generator &generator) { return served_->worker_of(generator); }

private:
    core::GeneratorSet *generators() override {
        served_ = &issuer_.current(since_);
        return &served_->set;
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

    bool use_file(core::Generator &generator, const core::Step &step) override {
        worker_of(generator).owner.use_file(generator.worker_id(), step);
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
    Served *served_ = nullptr;
    WaitingSince since_;
};

LockedFolder LockedFolder::for_workers(const std::string &path, const core::WorkerIds &ids) {
    LockedFolder folder{path};
    for (const int32_t worker_id : ids) {
        const std::string lock_path = path + "/" + std::to_string(worker_id) + ".lock";
        if (!folder.locks.emplace_back(FileLock::try_lock(lock_path)))
            throw worker_in_use(worker_id, lock_path, FileLock::holder(lock_path));
    }
    return folder;
}

LockedFolder LockedFolder::any_under(const std::string &path) {
    for (int64_t number = 0;; number++) {
        const std::string name = path + "/process-" + std::to_string(number);
        if (auto lock = FileLock::try_lock(name + ".lock")) {
            LockedFolder folder{open_folder(name)};
            folder.locks.push_back(std::move(lock));
            return folder;
        }
    }
}

std::shared_ptr<Issuer> Issuer::open(const core::WorkerIds &ids, const std::string &state_folder) {
    const std::string folder = open_folder(state_folder);
    if (ids.size() == 1)
        return open_one(ids.front(), folder);

    auto issuer = std::make_shared<Issuer>(LockedFolder{folder});
    for (const int32_t worker_id : ids)
        issuer->lenders_[worker_id] = open_one(worker_id, folder);
    issuer->serve(ids);
    return issuer;
}

std::shared_ptr<Issuer> Issuer::open_one(int32_t worker_id, const std::string &folder) {
    return Process::current().share(identity_of(folder) + "/" + std::to_string(worker_id), [&] {
        const core::WorkerIds ids = core::WorkerIds::consecutive(worker_id, 1);
        auto issuer = std::make_unique<Issuer>(LockedFolder::for_workers(folder, ids));
        issuer->serve(ids);
        // A damaged file should stop a program as it starts, and not at its first request.
        issuer->use_file(worker_id, {.action = core::Action::read_file});
        return issuer;
    });
}

core::Block Issuer::take_slowly(const Options &options, int64_t count) {
    core::Policy policy = policy_of(options);
    policy.needs_grant = needs_grant();
    core::LeapWatch &leaps = lenders_.empty() ? leaps_ : lenders_.begin()->second->leaps_;
    core::SystemClock clock;
    Call call(*this, options);
    const auto [generator, issued] =
        core::issue(call, {LayoutAccess::unwrap(options.layout), count}, policy, clock, leaps);
    call.worker_of(*generator).check_lock_once(issued.id_ms);
    return issued.block;
}

Issuer::Served &Issuer::current(WaitingSince &since) {
    check_process();
    for (;;) {
        if (Served *served = current_.load())
            return *served;
        await_grant(since);
    }
}

// This must come before any mutex is taken. In a forked child, the mutex may be held for ever by a
// thread that exists only in the parent.
void Issuer::check_process() const {
    if (!process_.is_current())
        throw forked();
}

const FileLock *Issuer::lost_lock() const {
    for (const std::unique_ptr<FileLock> &lock : folder_.locks)
        if (!lock->is_in_place())
            return lock.get();
    return nullptr;
}

void Issuer::check_lock() const {
    if (const FileLock *lost = lost_lock())
        throw lock_lost(lost->path());
}

void Issuer::use_file(int32_t worker_id, const core::Step &step) {
    const CancellationDeferred deferred;
    Worker &worker = this->worker(worker_id);
    const auto lock = step.urgent ? std::unique_lock(worker.renewal)
                                  : std::unique_lock(worker.renewal, std::try_to_lock);
    if (!lock)
        return;
    check_lock();
    core::SystemClock clock;
    core::HorizonFile file(disk_, worker_id);
    const core::FileError error = step.action == core::Action::read_file
                                      ? file.open(worker.slot)
                                      : file.raise(worker.slot, step.seen_ms, step.horizon, clock);
    if (error)
        throw file_error(error, folder() + "/" + file.name());
}

const core::WorkerIds &Issuer::worker_ids() {
    WaitingSince since;
    return current(since).set.worker_ids();
}

Counters Issuer::counters() {
    check_process();
    Counters sum;
    const auto add = [&](const core::Slot &slot) {
        sum.ids_issued += slot.ids_issued();
        sum.sequence_waits += slot.counters.sequence_waits;
        sum.clock_waits += slot.counters.clock_waits;
        sum.clock_refusals += slot.counters.clock_refusals;
        sum.clock_leaps += slot.counters.clock_leaps;
        sum.persists += slot.counters.persists;
        sum.clock_switches += slot.counters.clock_switches;
    };
    for (const auto &[worker_id, lender] : lenders_)
        add(lender->worker(worker_id).slot);
    const std::lock_guard lock(workers_mutex_);
    for (const auto &[worker_id, worker] : workers_)
        add(worker.slot);
    return sum;
}

Issuer::Worker &Issuer::worker(int32_t worker_id) {
    if (!lenders_.empty())
        return lenders_.at(worker_id)->worker(worker_id);
    const std::lock_guard lock(workers_mutex_);
    return workers_.try_emplace(worker_id, *this).first->second;
}

// Only one thread calls this at a time: the one that makes the issuer, or the claimant's.
void Issuer::serve(const core::WorkerIds &ids) {
    if (ids.empty()) {
        current_ = nullptr;
        return;
    }
    auto found = std::find_if(served_.begin(), served_.end(),
                              [&](const Served &each) { return each.set.worker_ids() == ids; });
    if (found == served_.end()) {
        found = served_.emplace(served_.end());
        found->set.attach(ids, [&](int place) -> core::Slot & {
            found->workers[place] = &worker(ids[place]);
            return found->workers[place]->slot;
        });
        for (core::Generator &generator : found->set.generators())
            generator.learn_table(core::TableView::none());
    }
    current_ = &*found;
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

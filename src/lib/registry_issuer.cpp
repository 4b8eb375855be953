// The claimant's thread, and how callers wait for it.
#include "lib/registry_issuer.hpp"

#include "core/registry/claimant_group.hpp"
#include "core/registry/leapless_clock.hpp"
#include "core/support/signals_blocked.hpp"
#include "lib/errors.hpp"
#include "lib/issuer.hpp"

#include <climits>
#include <condition_variable>
#include <cstdio>
#include <cstdlib>
#include <random>
#include <thread>
#include <unistd.h>

namespace snowflake::lib {
namespace {

constexpr std::chrono::seconds grant_timeout{5};
constexpr Milliseconds grant_poll_interval{5};
constexpr Milliseconds retry_interval{1000};

// This is set only in a claimant's thread. Stopping therefore cancels that thread's request, but
// not the release, which the destructor's thread sends afterwards.
thread_local const std::atomic<bool> *thread_is_stopping = nullptr;

core::IdRequest request_of(const Registry &registry, const Options &options) {
    const auto count = static_cast<int32_t>(options.worker_count);
    const int64_t max_worker_id = LayoutAccess::unwrap(options.layout).max_worker_id();
    std::optional<int32_t> fixed;
    if (registry.worker_id)
        fixed = checked_worker_ids(*registry.worker_id, options).front();
    const auto pool = core::parse_worker_range(fixed ? "" : registry.worker_range);
    if (const auto request =
            pool ? core::IdRequest::fitting(fixed, *pool, count, max_worker_id) : std::nullopt)
        return *request;
    throw Error(Cause::bad_argument, "invalid worker_range " +
                                         to_text(core::quoted(registry.worker_range)) +
                                         ". It must be a range such as \"32-63\", with " +
                                         (count == 1 ? "an id" : std::to_string(count) + " ids") +
                                         " from 0 to " + std::to_string(max_worker_id) + " in it.");
}

core::RegistryTiming timing_of(const Registry &registry) {
    return {in_range("lease_ttl", registry.lease_ttl, core::least_timing_ms),
            in_range("cool_down", registry.cool_down, 0),
            in_range("grace", registry.grace, core::least_timing_ms)};
}

// The files are read again and again, and the program may change its working directory.
std::string absolute(const std::string &path) {
    std::array<char, PATH_MAX> here{};
    if (path.empty() || path.starts_with('/') || getcwd(here.data(), here.size()) == nullptr)
        return path;
    return here.data() + ("/" + path);
}

// Null if there is none. libpq finds the faults of a connection string.
const char *fault_in(core::StoreKind kind, const Registry &registry) {
    if (kind == core::StoreKind::etcd) {
        const core::EtcdEndpoints parsed = core::parse_etcd_endpoints(registry.endpoints);
        return parsed.error == nullptr && parsed.urls.empty() ? "There must be a URL."
                                                              : parsed.error;
    }
    const bool has_tls_file = !(registry.ca_file + registry.cert_file + registry.key_file).empty();
    if (kind == core::StoreKind::zookeeper) {
        if (has_tls_file)
            return "ZooKeeper is reached without TLS, so no certificate or key may be named.";
        const core::ZooKeeperHosts parsed = core::parse_zookeeper_hosts(registry.endpoints);
        return parsed.error == nullptr && parsed.hosts.empty() ? "There must be a host."
                                                               : parsed.error;
    }
    if (has_tls_file || !(registry.user + registry.password_file).empty())
        return "The user, the password file and the certificates belong in the connection string.";
    return registry.endpoints.empty() ? "There must be a connection string." : nullptr;
}

core::StoreOptions store_options_of(core::StoreKind kind, const Registry &registry) {
    if (const char *fault = fault_in(kind, registry))
        throw Error(Cause::bad_argument,
                    std::string{"invalid "} + core::names_of(kind).title + " endpoints. " + fault);
    return {
        .endpoints = registry.endpoints,
        .ca_file = absolute(registry.ca_file),
        .cert_file = absolute(registry.cert_file),
        .key_file = absolute(registry.key_file),
        .user = registry.user,
        .password_file = absolute(registry.password_file),
        .cancelled = [] { return thread_is_stopping != nullptr && thread_is_stopping->load(); }};
}

core::ClaimantSettings settings_of(core::StoreKind kind, const Registry &registry,
                                   const std::string &folder) {
    std::array<char, 256> host{};
    gethostname(host.data(), host.size() - 1);
    return {.prefix = registry.prefix,
            .owner = registry.owner.empty() ? host.data() + (":" + folder) : registry.owner,
            .place = core::place_of(folder.c_str()),
            .timing = timing_of(registry),
            .store = kind};
}

class RegistryIssuer final : public Issuer {
public:
    RegistryIssuer(LockedFolder locked, core::IdRequest request, core::StoreKind kind,
                   const Registry &registry, const Options &options,
                   std::unique_ptr<core::RegistryStore> store)
        : Issuer(std::move(locked)), clock_(system_clock_, leaps(), options.max_clock_leap.count()),
          store_(std::move(store)),
          claimant_(request, settings_of(kind, registry, folder()),
                    {clock_, disk(), [this] { return uint64_t{random_()} << 32 | random_(); },
                     [this](int32_t worker_id) { return &worker(worker_id).slot; }}) {
        const core::SignalsBlocked blocked;
        thread_ = std::thread([this] { run_claimant(); });
    }

    // The state file is settled first, so that the claimant finds the last ID there and gives back
    // all that follows it. If we have lost the folder's lock we release nothing, because another
    // process may have resumed our grant.
    ~RegistryIssuer() override {
        if (!stop_claimant()) {
            // The program is exiting, and the libraries that the store needs may have ended.
            [[maybe_unused]] const core::RegistryStore *abandoned = store_.release();
            return;
        }
        try {
            settle();
            if (holds_lock())
                claimant_.release(*store_);
        } catch (const std::exception &) {
            return; // as after a crash, the ids are resumed by the next run, or expire
        }
    }

    // Returns false if the thread had been stopped already.
    bool stop_claimant() {
        if (stopping_.exchange(true))
            return false;
        wake_claimant();
        thread_.join();
        return true;
    }

private:
    bool needs_grant() const override { return true; }

    void await_grant(WaitingSince &since) override {
        check_lock();
        const auto now = std::chrono::steady_clock::now();
        since = since.value_or(now);
        if (now - *since >= grant_timeout) {
            const std::lock_guard lock(mutex_);
            throw Error(
                Cause::no_worker_id,
                "could not get a worker id from the registry within 5 s. " +
                    std::string{failure_[0] == 0 ? "It has not answered yet." : failure_.data()});
        }
        wake_claimant();
        std::this_thread::sleep_for(grant_poll_interval);
    }

    void wake_claimant() {
        const std::lock_guard lock(mutex_);
        woken_ = true;
        wake_up_.notify_one();
    }

    void run_claimant() {
        thread_is_stopping = &stopping_;
        while (!stopping_) {
            const Milliseconds pause = step();
            std::unique_lock lock(mutex_);
            wake_up_.wait_for(lock, pause, [this] { return woken_; });
            woken_ = false;
        }
    }

    // An exception that left the thread would end the whole program. To the claimant, one is like a
    // request that was lost, so it can simply try again.
    Milliseconds step() noexcept {
        try {
            if (!holds_lock())
                return retry_interval;
            const Milliseconds pause{claimant_.step(*store_)};
            serve(claimant_.worker_ids());
            note_failure("", claimant_.failure().detail.c_str());
            return pause;
        } catch (const std::exception &error) {
            note_failure("The registry's thread failed, and will try again: ", error.what());
            return retry_interval;
        }
    }

    void note_failure(const char *preamble, const char *text) noexcept {
        const std::lock_guard lock(mutex_);
        (void)snprintf(failure_.data(), failure_.size(), "%s%s", preamble, text);
    }

    core::SystemClock system_clock_;
    core::LeaplessClock clock_;
    std::random_device random_;
    std::unique_ptr<core::RegistryStore> store_;
    core::ClaimantGroup claimant_;

    std::atomic<bool> stopping_ = false;
    std::mutex mutex_; // for the next three
    std::condition_variable wake_up_;
    bool woken_ = false;
    std::array<char, 1024> failure_{}; // not a string, since memory may be what has run out
    std::thread thread_;
};

// A generator that is never destroyed, as when main() calls exit(), would leave its thread at work
// while the TLS library cleans up. This runs before that, and after every global's destructor: see
// with_etcd.cpp. The id is not given back, for other threads may still be taking IDs.
[[gnu::constructor(103)]] void prepare_for_exit() {
    stop_claimants_at_exit();
}

std::shared_ptr<Issuer> open_registry_issuer(core::StoreKind kind, const Registry &registry,
                                             const std::string &state_folder,
                                             const Options &options,
                                             const StoreOpener &open_store) {
    const core::IdRequest request = request_of(registry, options);
    const core::StoreOptions store_options = store_options_of(kind, registry);
    const std::string folder = open_folder(state_folder);
    const std::string key =
        identity_of(folder) + core::names_of(kind).name + '\0' + registry.endpoints + '\0' +
        registry.prefix + '\0' + std::to_string(request.range.first) + (request.fixed ? "=" : "-") +
        std::to_string(request.range.last) + '*' + std::to_string(request.count);

    // Two processes must not resume one saved grant, so each has a folder of its own. Fixed ids
    // stay in the main folder, with the floors that they left there before they joined the
    // registry.
    std::shared_ptr<Issuer> issuer = Process::current().share(key, [&] {
        return std::make_unique<RegistryIssuer>(
            request.fixed
                ? LockedFolder::for_workers(
                      folder, core::WorkerIds::consecutive(request.range.first, request.count))
                : LockedFolder::any_under(folder),
            request, kind, registry, options, open_store(store_options));
    });
    issuer->worker_id();
    return issuer;
}

} // namespace

struct GeneratorAccess {
    static Generator make(std::shared_ptr<Issuer> issuer, const Options &options) {
        return {std::move(issuer), options};
    }
};

Generator open_registry_generator(core::StoreKind kind, const Registry &registry,
                                  const std::string &state_folder, const Options &options,
                                  const StoreOpener &open_store) {
    return GeneratorAccess::make(
        open_registry_issuer(kind, registry, state_folder, checked(options), open_store), options);
}

void stop_claimants_at_exit() {
    (void)std::atexit([] {
        Process::current().for_each([](Issuer &issuer) {
            if (auto *registered = dynamic_cast<RegistryIssuer *>(&issuer))
                registered->stop_claimant();
        });
    });
}

} // namespace snowflake::lib

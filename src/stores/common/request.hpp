// What the clients share about one request to a store: its time limit, and how it fails.
#pragma once

#include "core/registry/record.hpp"
#include "core/registry/store_options.hpp"

#include <algorithm>
#include <chrono>
#include <stdexcept>

namespace snowflake::stores {

// The text is a phrase that is fit for a log: it quotes no secret.
class RequestFailed : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

// The longest that a client blocks without looking at its deadline.
inline constexpr std::chrono::milliseconds tick{50};

class Deadline {
public:
    using Clock = std::chrono::steady_clock;

    explicit Deadline(const core::StoreOptions &options)
        : end_(Clock::now() + std::chrono::milliseconds{options.timeout_ms}),
          cancelled_(options.cancelled) {}

    // For a try that must leave time for something else: one of so many parts of what remains.
    Deadline sparing_one_in(int parts) const {
        Deadline sooner = *this;
        sooner.end_ -= (end_ - Clock::now()) / parts;
        return sooner;
    }
    Deadline halved() const { return sparing_one_in(2); }

    bool has_passed() const { return is_cancelled() || Clock::now() >= end_; }

    // How long the caller may block before it asks again. Throws once the time is up.
    std::chrono::milliseconds next_wait(const std::string &complaint = "timed out") const {
        if (has_passed())
            throw RequestFailed(is_cancelled() ? "the request was cancelled" : complaint);
        const auto left = std::chrono::ceil<std::chrono::milliseconds>(end_ - Clock::now());
        return std::clamp(left, std::chrono::milliseconds{1}, tick);
    }

private:
    bool is_cancelled() const { return cancelled_ != nullptr && cancelled_(); }

    Clock::time_point end_;
    bool (*cancelled_)();
};

// No record is nearly as long. A longer value is cut to this, and so reads as someone else's.
inline constexpr size_t max_value_size = 4096;

// Runs a request, which returns a StoreReply or throws RequestFailed.
template <typename Request>
auto reply_to(const Request &request) -> decltype(request()) {
    constexpr size_t max_error_length = 600;
    try {
        return request();
    } catch (const RequestFailed &failure) {
        return {.status = core::StoreStatus::failed,
                .error = core::printable(failure.what(), max_error_length)};
    }
}

} // namespace snowflake::stores

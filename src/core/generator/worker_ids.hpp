// The worker ids that one server or program uses together.
#pragma once

#include "core/support/assert.hpp"

#include <array>
#include <cstdint>

namespace snowflake::core {

inline constexpr int max_worker_count = 64;

// In rising order. It does not allocate, so a longjmp may pass over it.
class WorkerIds {
public:
    // The caller has checked that the last id fits in 32 bits.
    static constexpr WorkerIds consecutive(int32_t first, int count) {
        WorkerIds ids;
        for (int i = 0; i < count; i++)
            ids.push_back(first + i);
        return ids;
    }

    bool operator==(const WorkerIds &) const = default;

    constexpr void push_back(int32_t worker_id) {
        SNOWFLAKE_ASSERT(size_ < max_worker_count && (empty() || worker_id > back()));
        ids_[size_++] = worker_id;
    }

    constexpr int size() const { return size_; }
    constexpr bool empty() const { return size_ == 0; }
    constexpr int32_t operator[](int place) const { return ids_[place]; }
    constexpr int32_t front() const { return ids_[0]; }
    constexpr int32_t back() const { return ids_[size_ - 1]; }
    constexpr const int32_t *begin() const { return ids_.data(); }
    constexpr const int32_t *end() const { return ids_.data() + size_; }

private:
    int size_ = 0;
    std::array<int32_t, max_worker_count> ids_{};
};

} // namespace snowflake::core

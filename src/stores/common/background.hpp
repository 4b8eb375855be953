// Runs a call that may block for any length of time, in a thread that nobody has to wait for.
#pragma once

#include "core/support/signals_blocked.hpp"

#include <future>
#include <thread>

namespace snowflake::stores {

// The call must own all that it uses. Unlike that of std::async, the result can be dropped at once.
template <typename Call>
auto in_background(Call call) {
    std::packaged_task<decltype(call())()> task(std::move(call));
    auto result = task.get_future();
    const core::SignalsBlocked blocked;
    std::thread(std::move(task)).detach();
    return result;
}

} // namespace snowflake::stores

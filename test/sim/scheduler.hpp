// Runs processes one at a time, in simulated time. Each has a stack of its own, so it can be
// descheduled or killed deep inside the core, wherever that reads the clock or touches a store.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>

namespace snowflake::sim {

using ProcessId = size_t;

class Scheduler {
public:
    static constexpr int64_t forever_us = INT64_MAX / 2;

    Scheduler();
    ~Scheduler();

    int64_t now_us() const { return now_us_; }

    // An event runs outside any process. It cannot sleep, and it alone may kill.
    void after(int64_t delay_us, std::function<void()> event);
    ProcessId spawn(std::function<void()> body);
    void kill(ProcessId process);

    ProcessId current() const { return current_; }
    void sleep(int64_t duration_us);
    void wake(ProcessId process);

    void run();
    void stop() { stopped_ = true; }

private:
    struct Tasks;

    void enqueue(size_t task, int64_t delay_us);

    std::unique_ptr<Tasks> tasks_;
    int64_t now_us_ = 0;
    ProcessId current_ = 0;
    bool stopped_ = false;
};

} // namespace snowflake::sim

// The queue of what happens next, and the switch between stacks.
#include "sim/scheduler.hpp"

#include <boost/context/fiber.hpp>
#include <boost/context/pooled_fixedsize_stack.hpp>

#include <deque>
#include <queue>

namespace snowflake::sim {

using boost::context::fiber;

struct Scheduler::Tasks {
    struct Task {
        std::function<void()> body;
        fiber process{};     // empty for an event, and once the process has ended
        uint64_t ticket = 0; // of the one turn in the queue that still counts
    };

    struct Turn {
        int64_t at_us;
        uint64_t ticket;
        size_t task;

        bool operator>(const Turn &other) const {
            return std::pair{at_us, ticket} > std::pair{other.at_us, other.ticket};
        }
    };

    std::deque<Task> all;
    std::priority_queue<Turn, std::vector<Turn>, std::greater<>> queue;
    uint64_t last_ticket = 0;
    fiber main_loop;
};

Scheduler::Scheduler() : tasks_(std::make_unique<Tasks>()) {}

Scheduler::~Scheduler() = default;

void Scheduler::enqueue(size_t task, int64_t delay_us) {
    tasks_->all[task].ticket = ++tasks_->last_ticket;
    tasks_->queue.push({now_us_ + delay_us, tasks_->last_ticket, task});
}

void Scheduler::after(int64_t delay_us, std::function<void()> event) {
    tasks_->all.push_back({std::move(event)});
    enqueue(tasks_->all.size() - 1, delay_us);
}

ProcessId Scheduler::spawn(std::function<void()> body) {
    static boost::context::pooled_fixedsize_stack stacks(size_t{64} * 1024);
    after(0, std::move(body));
    Tasks::Task &task = tasks_->all.back();
    task.process = fiber(std::allocator_arg, stacks, [this, &task](fiber &&main_loop) {
        tasks_->main_loop = std::move(main_loop);
        task.body();
        task.body = nullptr;
        return std::move(tasks_->main_loop);
    });
    return tasks_->all.size() - 1;
}

// Dropping a fiber unwinds its stack. The core has no destructor that writes to a store.
void Scheduler::kill(ProcessId process) {
    tasks_->all[process].process = {};
    tasks_->all[process].body = nullptr;
}

void Scheduler::sleep(int64_t duration_us) {
    if (!stopped_ && !tasks_->queue.empty() && now_us_ + duration_us < tasks_->queue.top().at_us) {
        now_us_ += duration_us;
        return;
    }
    enqueue(current_, duration_us);
    tasks_->main_loop = std::move(tasks_->main_loop).resume();
}

void Scheduler::wake(ProcessId process) {
    enqueue(process, 0);
}

void Scheduler::run() {
    while (!stopped_ && !tasks_->queue.empty()) {
        const Tasks::Turn turn = tasks_->queue.top();
        tasks_->queue.pop();
        Tasks::Task &task = tasks_->all[turn.task];
        if (turn.ticket != task.ticket || !task.body)
            continue;
        now_us_ = turn.at_us;
        current_ = turn.task;
        if (task.process)
            task.process = std::move(task.process).resume();
        else
            task.body();
    }
}

} // namespace snowflake::sim

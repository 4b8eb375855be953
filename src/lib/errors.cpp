// As in the server's errors: what happened, then the figures, then what to do.
#include "lib/errors.hpp"

#include "core/layout/iso_time.hpp"
#include "core/layout/layout_text.hpp"
#include "lib/arguments.hpp"

#include <system_error>

namespace snowflake::lib {
namespace {

std::string when(int64_t unix_ms) {
    if (unix_ms < core::first_iso_ms || unix_ms > core::last_iso_ms)
        return std::to_string(unix_ms) + " in Unix ms";
    return to_text(core::format_iso_time(unix_ms));
}

std::string span(int64_t duration_ms) {
    return std::to_string(duration_ms) + " ms";
}

Error clock_behind(const core::Step &step, int32_t worker_id, const Options &options) {
    return {Cause::clock_behind,
            "could not issue an ID because the clock moved backwards. It reads " +
                when(step.now_ms) + ", which is " + span(step.horizon.clock_ms - step.now_ms) +
                " behind the last ID of worker " + std::to_string(worker_id) +
                ". clock_tolerance is " + span(options.clock_tolerance.count()) +
                ", so this ends by itself at " + when(step.until_ms) +
                ". Correct the clock, or wait. If the clock is right, set "
                "on_clock_rollback to count on, or switch to a worker id that has not been used."};
}

Error clock_stalled(const core::Step &step) {
    return {Cause::clock_behind,
            "could not issue an ID because the clock stands still. It stays at " +
                when(step.now_ms) + ", and the next ID needs it to reach " + when(step.until_ms) +
                ". Let the clock run."};
}

Error clock_leapt(const core::Step &step, const Options &options) {
    return {Cause::clock_leapt,
            "could not issue an ID because the clock leapt forward. It reads " + when(step.now_ms) +
                " after a leap of " + span(step.leap_ms) + ", and max_clock_leap is " +
                span(options.max_clock_leap.count()) +
                ". Correct the clock. If it is right, restart the program, or take one ID from a "
                "generator whose max_clock_leap is 0."};
}

} // namespace

Error outside_life(int64_t unix_ms, const core::Layout &layout) {
    return {Cause::outside_life, "the time " + when(unix_ms) + " is outside the life of layout \"" +
                                     to_text(core::format_layout(layout)) +
                                     "\". Its IDs run from " +
                                     when(core::floor_unix_ms(layout.first_id_time())) + " to " +
                                     when(layout.last_ms()) + ", since its first hour holds none."};
}

Error refusal(const core::Step &step, int32_t worker_id, const Options &options) {
    switch (step.reason) {
    case core::Reason::behind_last_id:
        return clock_behind(step, worker_id, options);
    case core::Reason::clock_leapt:
        return clock_leapt(step, options);
    case core::Reason::clock_stalled:
        return clock_stalled(step);
    case core::Reason::outside_life:
        return outside_life(step.id_ms, LayoutAccess::unwrap(options.layout));
    default: // there is no table, and the constructor has checked the layout and the worker id
        throw std::logic_error("unexpected reason for a refusal");
    }
}

Error worker_in_use(int32_t worker_id, const std::string &lock_path, pid_t holder) {
    return {Cause::worker_in_use,
            "worker id " + std::to_string(worker_id) + " is in use by " +
                (holder > 0 ? "process " + std::to_string(holder) : "another process") +
                ". It holds the lock on \"" + lock_path +
                "\", which ends with it: do not remove the file. Give each process a worker id of "
                "its own, or use the registry."};
}

Error lock_lost(const std::string &lock_path) {
    return {Cause::file_error,
            "cannot issue IDs because lock file \"" + lock_path +
                "\" was removed or replaced, or is out of reach. Another process may now have the "
                "worker id. Make a new generator, or restart the program."};
}

Error forked() {
    return {Cause::forked,
            "cannot use a generator that was made before a fork. The child would repeat its "
            "parent's IDs. Make a new generator in the child, with a worker id of its own or with "
            "the registry."};
}

Error system_error(const std::string &failure, const std::string &path, int error_number) {
    return {Cause::file_error, "could not " + failure + " \"" + path +
                                   "\": " + std::generic_category().message(error_number) + "."};
}

Error file_error(const core::FileError &error, const std::string &path) {
    if (error.fault == core::FileFault::io)
        return system_error(std::string{error.disk.operation} + " file", path,
                            error.disk.error_number);
    if (error.fault == core::FileFault::newer_format)
        return {Cause::damaged_file, "state file \"" + path +
                                         "\" has an unknown format. A later release of the library "
                                         "wrote it. Use that release again."};
    return {Cause::damaged_file,
            "state file \"" + path +
                "\" is damaged. It has no valid record, so the worker's last ID is unknown. If the "
                "clock is right and was never ahead, remove the file. Otherwise switch to a worker "
                "id that has not been used."};
}

} // namespace snowflake::lib

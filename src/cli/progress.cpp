#include "cli/progress.hpp"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <iostream>
#include <string_view>

#include <unistd.h>

namespace snowflake::cli {
namespace {

using namespace std::chrono_literals;
using Seconds = std::chrono::duration<double>;

constexpr auto time_between_lines = 10s;
constexpr size_t bar_width = 20;

// The terminal is told not to wrap the bar, so that it stays on one line at any width.
constexpr std::string_view clear_line = "\r\033[K";
constexpr std::string_view wrap_off = "\033[?7l";
constexpr std::string_view wrap_on = "\033[?7h";

std::string to_text(Seconds time) {
    const auto seconds = std::lround(std::min(time.count(), 1e9));
    if (seconds < 120)
        return std::to_string(seconds) + " s";
    if (seconds < 7200)
        return std::to_string(seconds / 60) + " min";
    return std::to_string(seconds / 3600) + " h " + std::to_string(seconds / 60 % 60) + " min";
}

bool is_terminal() {
    const char *kind = std::getenv("TERM");
    return isatty(STDOUT_FILENO) != 0 && (kind == nullptr || std::string_view(kind) != "dumb");
}

} // namespace

Progress::Progress() : on_terminal_(is_terminal()) {}

Progress::~Progress() {
    if (on_terminal_)
        std::cout << clear_line << std::flush;
}

void Progress::begin(const std::string &title, double fraction) {
    title_ = title;
    fraction_ = fraction;
    reason_.clear();
    first_.reset();
    rows_.reset();
    began_ = last_line_ = Clock::now();
    if (on_terminal_)
        redraw();
    else
        say(title);
}

void Progress::advance(double fraction, std::optional<int64_t> rows) {
    // An index build starts again from nothing in each of its phases.
    if (!first_ || fraction < fraction_)
        first_ = {fraction, Clock::now()};
    fraction_ = std::clamp(fraction, 0.0, 1.0);
    rows_ = rows;
    redraw();
}

std::string Progress::figures() const {
    const auto now = Clock::now();
    std::string text = rows_ ? std::to_string(*rows_) + " rows, " : "";
    if (!first_ || fraction_ <= first_->fraction)
        return text + to_text(now - began_) + " so far";
    const double ratio = (1 - fraction_) / (fraction_ - first_->fraction);
    return text + to_text(Seconds(now - first_->time) * ratio) + " left";
}

void Progress::redraw() {
    if (title_.empty())
        return;
    if (on_terminal_) {
        const auto done = static_cast<size_t>(fraction_ * bar_width);
        std::cout << clear_line << wrap_off << '[' << std::string(done, '#')
                  << std::string(bar_width - done, '-') << "] " << figures() << ", " << title_
                  << wrap_on << std::flush;
    } else if (first_ && Clock::now() - last_line_ >= time_between_lines) {
        say("  " + std::to_string(static_cast<int>(fraction_ * 100)) + "%, " + figures());
    }
}

void Progress::say(const std::string &line) {
    std::cout << (on_terminal_ ? clear_line : "") << line << '\n' << std::flush;
    last_line_ = Clock::now();
    if (on_terminal_)
        redraw();
}

void Progress::wait(const std::string &reason) {
    if (reason != reason_)
        say("  waiting for " + reason);
    reason_ = reason;
    redraw();
}

} // namespace snowflake::cli

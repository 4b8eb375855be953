// Says how a run is going: on a terminal with a bar that is redrawn, and otherwise in plain lines.
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>

namespace snowflake::cli {

class Progress {
public:
    using Clock = std::chrono::steady_clock;

    Progress();
    ~Progress();
    Progress(const Progress &) = delete;
    Progress &operator=(const Progress &) = delete;

    // `fraction` is what the bar shows until the step can say how far it has come.
    void begin(const std::string &title, double fraction);
    void advance(double fraction, std::optional<int64_t> rows = {});
    void redraw();

    void say(const std::string &line);
    // Says why the step stands still, unless that is what was said last.
    void wait(const std::string &reason);

private:
    std::string figures() const;

    struct Sample {
        double fraction = 0;
        Clock::time_point time;
    };

    bool on_terminal_;
    std::string title_;
    std::string reason_;
    double fraction_ = 0;
    std::optional<Sample> first_; // the time left is reckoned from here
    std::optional<int64_t> rows_;
    Clock::time_point began_;
    Clock::time_point last_line_;
};

} // namespace snowflake::cli

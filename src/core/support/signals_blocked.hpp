// A new thread inherits its maker's signal mask. The host program's handlers, PostgreSQL's above
// all, do not expect to run in a thread that a library has started.
#pragma once

#include <csignal>

namespace snowflake::core {

class SignalsBlocked {
public:
    SignalsBlocked() {
        sigset_t all;
        sigfillset(&all);
        pthread_sigmask(SIG_BLOCK, &all, &before_);
    }
    ~SignalsBlocked() { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }
    SignalsBlocked(const SignalsBlocked &) = delete;
    SignalsBlocked &operator=(const SignalsBlocked &) = delete;

private:
    sigset_t before_{};
};

} // namespace snowflake::core

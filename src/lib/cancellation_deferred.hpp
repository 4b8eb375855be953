// Closing a file and joining a thread are points at which pthread_cancel() takes effect. In a
// destructor, that would abort the program.
#pragma once

#include <pthread.h>

namespace snowflake::lib {

class CancellationDeferred {
public:
    CancellationDeferred() { pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &before_); }
    ~CancellationDeferred() { pthread_setcancelstate(before_, &before_); }
    CancellationDeferred(const CancellationDeferred &) = delete;
    CancellationDeferred &operator=(const CancellationDeferred &) = delete;

private:
    int before_ = PTHREAD_CANCEL_ENABLE;
};

} // namespace snowflake::lib

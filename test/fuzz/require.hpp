// The fuzzers' assertion, which no build flag turns off.
#pragma once

#include <cstdlib>

inline void require(bool condition) {
    if (!condition)
        std::abort();
}

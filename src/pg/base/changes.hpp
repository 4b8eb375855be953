// Lets the settings and the state table say that they have changed, without knowing who cares.
#pragma once

namespace snowflake::pg {

// Set once, as the library loads. It must not raise an error.
inline void (*change_listener)() = nullptr;

inline void announce_change() {
    if (change_listener != nullptr)
        change_listener();
}

} // namespace snowflake::pg

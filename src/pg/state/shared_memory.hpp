// Memory that all backends of a server share. It is taken on first use, so no preload is needed.
//
// A package upgrade replaces the library under a running server, and two releases that each kept
// their own memory would issue the same IDs. So a header, under a name that never changes, says
// which release's memory the server has. Any other release refuses until the server restarts.
#pragma once

#include "pg/base/postgres.hpp"

#include <new>

extern "C" {
#include "storage/lwlock.h"
}

namespace snowflake::pg {

// Raise it in any release that changes the content or the meaning of a SharedPart.
inline constexpr uint32 shared_memory_version = 3;

// Drawn at random when the memory is made, and never 0. It tells the state rows that this run of
// the server wrote from all others.
int64 server_run_id();

// To be called when the library is preloaded.
void reserve_shared_memory();

// What all instances of SharedPart have in common. They form a list, so that a preloaded library
// can reserve room for them all.
class SharedPartBase {
public:
    static size_t size_of_all();
    static void attach_all();

protected:
    SharedPartBase(const char *name, size_t size, void (*initialize)(void *));

    static void initialize_lock(LWLock &lock);

    void *address() { return address_ != nullptr ? address_ : attach(); }

private:
    void *attach();

    const char *name_;
    size_t size_;
    void (*initialize_)(void *);
    void *address_ = nullptr;
    SharedPartBase *next_;
};

// One module's piece of shared memory, with a lock of its own. Define it at namespace scope.
template <typename Content>
class SharedPart : private SharedPartBase {
public:
    explicit SharedPart(const char *name) : SharedPartBase(name, sizeof(Memory), initialize) {}

    // For members that are atomic or never change.
    Content &unlocked() { return memory().content; }

    // Calls action(content) under the lock. The action must neither wait nor raise an error.
    template <typename Action>
    void with_lock(LWLockMode mode, const Action &action) {
        Memory &shared = memory();
        LWLockAcquire(&shared.lock, mode);
        action(shared.content);
        LWLockRelease(&shared.lock);
    }

private:
    struct Memory {
        Content content;
        LWLock lock;
    };

    static void initialize(void *address) { initialize_lock((new (address) Memory{})->lock); }

    Memory &memory() { return *static_cast<Memory *>(address()); }
};

} // namespace snowflake::pg

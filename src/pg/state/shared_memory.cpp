// Memory that all backends of a server share.
#include "pg/state/shared_memory.hpp"

#include "pg/base/compat.hpp"

#include <utility>

extern "C" {
#include "utils/timestamp.h"
}

namespace snowflake::pg {
namespace {

// Its name and its size must stay as they are. 0.1.0 has no version: it keeps all its memory under
// this name, and the server refuses to attach a name with a second size. That keeps 0.1.0 and any
// later release apart, whichever comes first.
constexpr const char *header_name = "snowflake";
struct Header {
    uint32 version;
    int32 lock_tranche;
    int64 run_id;
};

const Header *header = nullptr;
SharedPartBase *first_part = nullptr;

// Set in the backend that has made the header, until it has made the parts too.
bool must_make_parts = false;

// An error would leave the header half filled. So without a source of random numbers we make do
// with the time, as the server does for its own seeds.
void initialize_header(void *address) {
    int64 run_id = 0;
    if (!pg_strong_random(&run_id, sizeof run_id))
        run_id = GetCurrentTimestamp() ^ (int64{MyProcPid} << 40);
    run_id |= 1; // rows that users add have run_id 0
    new (address) Header{shared_memory_version, compat::new_lock_tranche(header_name), run_id};
    must_make_parts = true;
}

// Fills in the error that is being raised.
int ask_for_restart() {
    errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE);
    errmsg("cannot use snowflake until the server is restarted");
    errdetail("Its library was replaced while the server ran, and the shared memory belongs to "
              "another release.");
    return errhint("Restart the server.");
}

// The server reports a name that has another size as an internal error.
void explain_failed_attach(void * /*argument*/) {
    if (geterrcode() == ERRCODE_INTERNAL_ERROR)
        ask_for_restart();
    else if (geterrcode() == ERRCODE_OUT_OF_MEMORY)
        errhint("Add \"snowflake\" to shared_preload_libraries and restart the server, so that it "
                "reserves its shared memory.");
}

void *attach_by_name(const char *name, size_t size, void (*initialize)(void *)) {
    ErrorContextCallback context{error_context_stack, explain_failed_attach, nullptr};
    error_context_stack = &context;
    void *address = compat::attach_shared_memory(name, size, initialize);
    error_context_stack = context.previous;
    return address;
}

void attach_header() {
    if (header != nullptr)
        return;
    const auto *found =
        static_cast<const Header *>(attach_by_name(header_name, sizeof(Header), initialize_header));
    if (found->version != shared_memory_version)
        ereport(ERROR, ask_for_restart());
    compat::name_lock_tranche(found->lock_tranche, header_name);
    header = found;
}

} // namespace

int64 server_run_id() {
    attach_header();
    return header->run_id;
}

void reserve_shared_memory() {
    compat::reserve_shared_memory<SharedPartBase::size_of_all, SharedPartBase::attach_all>();
}

SharedPartBase::SharedPartBase(const char *name, size_t size, void (*initialize)(void *))
    : name_(name), size_(size), initialize_(initialize), next_(first_part) {
    first_part = this;
}

size_t SharedPartBase::size_of_all() {
    size_t size = CACHELINEALIGN(sizeof(Header));
    for (const SharedPartBase *part = first_part; part != nullptr; part = part->next_)
        size += CACHELINEALIGN(part->size_);
    return size;
}

void SharedPartBase::attach_all() {
    // After a crash the postmaster makes its memory anew, and our old addresses mean nothing.
    header = nullptr;
    for (SharedPartBase *part = first_part; part != nullptr; part = part->next_)
        part->attach();
}

void SharedPartBase::initialize_lock(LWLock &lock) {
    LWLockInitialize(&lock, header->lock_tranche);
}

void *SharedPartBase::attach() {
    attach_header();
    // Before 17 any role can use up the spare space, so no part may be left for later.
    if (std::exchange(must_make_parts, false))
        for (SharedPartBase *part = first_part; part != nullptr; part = part->next_)
            part->attach();
    return address_ = attach_by_name(name_, size_, initialize_);
}

} // namespace snowflake::pg

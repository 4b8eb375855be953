// The loop that drives the generator, and what it needs from the program around it. The server, the
// embedded library and the simulation are its three hosts.
#pragma once

#include "core/generator/generator_set.hpp"

namespace snowflake::core {

// A host ends a call that has failed by returning false. It may also throw or longjmp, because the
// loop holds nothing that needs cleaning up.
class Host {
public:
    // The generators of the caller's worker ids, or null if the registry has yet to grant one. The
    // loop asks before every step, since the ids can change while a call waits.
    virtual GeneratorSet *generators() = 0;

    // These three return when it is worth looking again, which may be sooner than was asked.
    virtual void wait_for_sequence(int64_t until_ms) = 0;
    virtual void wait_for_clock(int64_t duration_ms) = 0;
    virtual bool wait_for_grant() = 0;

    // These carry out the step's read or write. See Action for what each involves.
    virtual bool use_file(Generator &generator, const Step &step) = 0;
    virtual bool use_table(Generator &generator, const Step &step) = 0;

    // Tells the caller why there is no ID.
    virtual void refuse(const Generator &generator, const Step &step) = 0;

protected:
    ~Host() = default; // trivial, so that a longjmp may pass over a host
};

// The slow path: asks the generator what to do and has the host do it, until IDs are issued.
// Returns the step that issued them, whose block is empty if the call has failed.
Decision issue(Host &host, Attempt attempt, const Policy &policy, Clock &clock, LeapWatch &leaps);

} // namespace snowflake::core

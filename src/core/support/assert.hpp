// SNOWFLAKE_ASSERT(condition) states an invariant of the core.
//
// The unit tests, the sanitizers, the fuzzers and the simulation define SNOWFLAKE_ASSERTIONS, and
// abort where one is false. What ships only compiles the condition, so it must have no side effect.
// NDEBUG cannot serve as the switch, because PGXS and most packagers leave it undefined.
#pragma once

#ifdef SNOWFLAKE_ASSERTIONS

#undef NDEBUG
#include <cassert>

#define SNOWFLAKE_ASSERT(...) assert((__VA_ARGS__))

#else

#define SNOWFLAKE_ASSERT(...) static_cast<void>(sizeof(!(__VA_ARGS__)))

#endif

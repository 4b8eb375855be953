// The C functions that issue IDs.
#include "c/boundary.hpp"
#include "c/options.hpp"
#include "core/registry/store_library.hpp"
#include "lib/cancellation_deferred.hpp"
#include "lib/registry_issuer.hpp"

#include <atomic>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <dlfcn.h>
#include <libgen.h>

using namespace snowflake;
using c::answer;
using c::required;

struct snowflake_generator {
    Generator generator;
    snowflake_layout layout{generator.layout()};
};

namespace {

// The clients lie under this library's folder. A run path would not lead there, since musl's
// dlopen() heeds only the program's. We look as we are loaded, before a chdir() can mislead us.
constinit std::array<char, PATH_MAX> own_folder{};

[[gnu::constructor]] void find_own_folder() {
    Dl_info library{};
    std::array<char, PATH_MAX> path{};
    if (dladdr(&own_folder, &library) == 0)
        return;
    (void)std::snprintf(path.data(), path.size(), "%s", library.dli_fname);
    if (realpath(dirname(path.data()), own_folder.data()) == nullptr)
        own_folder = {};
}

std::unique_ptr<core::RegistryStore> load_client(core::StoreKind kind,
                                                 const core::StoreOptions &options) {
    const std::string client = std::string{own_folder.data()} + "/snowflake/snowflake_" +
                               core::names_of(kind).name + ".so";
    std::unique_ptr<core::RegistryStore> store = core::load_store(client.c_str(), options);

    // By opening a store, the client has begun all that it will end at exit.
    static std::array<std::atomic<bool>, core::store_names.size()> is_loaded{};
    if (!is_loaded[static_cast<size_t>(kind)].exchange(true))
        lib::stop_claimants_at_exit();
    return store;
}

Generator open_generator(int32_t worker_id, const std::string &folder, c::OpenOptions options) {
    const bool any = worker_id == SNOWFLAKE_ANY_WORKER_ID;
    if (!options.store && any)
        throw Error(Cause::bad_argument, "worker id -1 asks a registry for an id, and the options "
                                         "name no worker_source.");
    if (!options.store)
        return {worker_id, folder, options.generator};
    if (!any)
        options.registry.worker_id = worker_id;
    const core::StoreKind kind = *options.store;
    return lib::open_registry_generator(
        kind, options.registry, folder, options.generator,
        [kind](const core::StoreOptions &store) { return load_client(kind, store); });
}

const Generator &generator_of(snowflake_generator *ids) {
    return required(ids, "ids")->generator;
}

int64_t Counters::*find_counter(std::string_view name) {
    static constexpr std::array<std::pair<std::string_view, int64_t Counters::*>, 7> counters{{
        {"ids_issued", &Counters::ids_issued},
        {"sequence_waits", &Counters::sequence_waits},
        {"clock_waits", &Counters::clock_waits},
        {"clock_refusals", &Counters::clock_refusals},
        {"clock_leaps", &Counters::clock_leaps},
        {"clock_switches", &Counters::clock_switches},
        {"persists", &Counters::persists},
    }};
    for (const auto &[known, member] : counters)
        if (known == name)
            return member;
    throw Error(Cause::bad_argument, "no counter has that name. snowflake.h lists them.");
}

} // namespace

int snowflake_open(int32_t worker_id, const char *state_folder, const char *options,
                   snowflake_generator **out) {
    const lib::CancellationDeferred deferred;
    return answer(out, [&] {
        const char *text = options != nullptr ? options : "";
        return new snowflake_generator{
            open_generator(worker_id, required(state_folder, "state_folder"),
                           c::parse_options({text, strnlen(text, c::max_options_bytes + 1)}))};
    });
}

void snowflake_close(snowflake_generator *ids) {
    delete ids;
}

int snowflake_next(snowflake_generator *ids, int64_t *out) {
    return answer(out, [&] { return generator_of(ids).next(); });
}

int snowflake_next_many(snowflake_generator *ids, int64_t *out, size_t count) {
    return c::guarded([&] {
        int64_t *place = required(out, "out");
        for (const Block &block : generator_of(ids).reserve(static_cast<int64_t>(count))) {
            for (int64_t i = 0; i < block.count; i++)
                *place++ = block.first + i;
        }
    });
}

int snowflake_worker_id(snowflake_generator *ids, int32_t *out) {
    return answer(out, [&] { return generator_of(ids).worker_id(); });
}

int snowflake_generator_layout(snowflake_generator *ids, const snowflake_layout **out) {
    return answer(out, [&] { return &required(ids, "ids")->layout; });
}

int snowflake_counter(snowflake_generator *ids, const char *name, int64_t *out) {
    return answer(
        out, [&] { return generator_of(ids).counters().*find_counter(required(name, "name")); });
}

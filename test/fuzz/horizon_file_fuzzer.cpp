// Any state file is either an error, or gives a floor that is safe to compute with and is no lower
// than a sound record's.
#include <cstring>
#include <vector>

#include "core/generator/horizon_file.hpp"
#include "fuzz/require.hpp"

namespace {

using namespace snowflake::core;

bool plausible(const Horizon &horizon) {
    return horizon.clock_ms >= 0 && horizon.last_ms >= horizon.clock_ms &&
           horizon.last_ms <= end_of_time_ms + max_lead_ms && horizon.lead_ms() <= max_lead_ms;
}

FileContents parse_and_check(std::span<const uint8_t> file) {
    const FileContents contents = parse_horizon_file(file);
    require(contents.error || plausible(contents.horizon));
    return contents;
}

// Random bytes never pass the checksum, so the input is also read as a recipe: write two real
// records, tear one of them, and cut the file short.
struct Recipe {
    Horizon kept;
    Horizon torn;
    std::array<uint8_t, record_size> flipped_bits{};
    uint8_t tear_second = 0;
    uint16_t bytes_cut = 0;
};

void check_torn_file(const Recipe &recipe) {
    const size_t torn_offset = recipe.tear_second != 0 ? record_spacing : 0;
    const size_t kept_end = record_spacing - torn_offset + record_size;

    auto file = format_horizon_file(recipe.kept);
    const auto torn = format_horizon_file(recipe.torn);
    for (size_t i = 0; i < record_size; i++)
        file[torn_offset + i] = torn[i] ^ recipe.flipped_bits[i];
    const size_t size = file.size() - recipe.bytes_cut % (file.size() + 1);

    // A copy of the exact size, so that the sanitizer sees a read past its end.
    const FileContents contents = parse_and_check(std::vector(file.begin(), file.begin() + size));
    if (plausible(recipe.kept) && size >= kept_end &&
        contents.error.fault != FileFault::newer_format)
        require(!contents.error && contents.horizon.last_ms >= recipe.kept.last_ms);
}

} // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    parse_and_check({data, size});
    Recipe recipe{{0, 0}, {0, 0}};
    std::memcpy(&recipe, data, std::min(size, sizeof recipe));
    check_torn_file(recipe);
    return 0;
}

// The layouts that have a name.
#pragma once

#include <array>
#include <string_view>

#include "core/layout/layout.hpp"

namespace snowflake::core {

struct Preset {
    std::string_view name;
    Layout layout;
};

// Stored IDs depend on these figures, so a preset never changes. A member that a preset leaves
// out has the value of the preset "default".
inline constexpr std::array<Preset, 12> presets{{
    {"default", {}},
    {"js53", {.worker_bits = 4, .sequence_bits = 8}},
    {"twitter", {.epoch_ms = 1288834974657, .datacenter_bits = 5}},
    {"discord", {.epoch_ms = 1420070400000, .timestamp_bits = 42, .datacenter_bits = 5}},
    {"instagram", {.epoch_ms = 1314220021721, .worker_bits = 13, .sequence_bits = 10}},
    {"mastodon", {.epoch_ms = 0, .timestamp_bits = 48, .worker_bits = 0, .sequence_bits = 16}},
    {"sonyflake",
     {.epoch_ms = 1409529600000,
      .tick = 10,
      .timestamp_bits = 39,
      .worker_bits = 16,
      .sequence_bits = 8,
      .sequence_first = true}},
    {"pgedge", {.epoch_ms = 1672531200000}},
    {"snowid", {.epoch_ms = 1704067200000, .timestamp_bits = 42}},
    {"cockroachdb",
     {.epoch_ms = 1420070400000,
      .tick = 10,
      .timestamp_bits = 48,
      .worker_bits = 15,
      .sequence_bits = 0,
      .tick_unit = TickUnit::microsecond}},
    {"clickhouse", {.epoch_ms = 0}},
    {"bluesky",
     {.epoch_ms = 0, .timestamp_bits = 53, .sequence_bits = 0, .tick_unit = TickUnit::microsecond}},
}};

} // namespace snowflake::core

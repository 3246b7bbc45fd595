#pragma once

#include <gale/array.hpp>

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <variant>

#include "case.hpp"

namespace gale::fuzz {

/// In the order of Type.
using Storage = std::variant<Array<bool>, Array<std::int8_t>, Array<std::uint8_t>, Array<std::int16_t>,
                             Array<std::uint16_t>, Array<std::int32_t>, Array<std::uint32_t>, Array<std::int64_t>,
                             Array<std::uint64_t>, Array<float>, Array<double>>;

template <Type Element>
using ArrayOf = std::variant_alternative_t<static_cast<std::size_t>(Element), Storage>;

/// The memory behind a case's arguments, indexed by View::storage.
using Data = std::array<Storage, array_count>;

/// New storages, with the same contents on every call.
Data seeded_data(const Case& fuzz_case);

/// Describes the first element that differs, in any storage, also outside the slices that the kernel was given.
std::optional<std::string> first_difference(const Case& fuzz_case, const Data& host, const Data& device);

}  // namespace gale::fuzz

#pragma once

#include <optional>
#include <string>
#include <string_view>

// A folder of disposable entries that processes share. Each is checksummed and published by renaming, so a reader gets
// a whole entry or none. Whatever goes wrong with the folder only costs a compilation.

namespace gale::runtime {

/// The key may be any bytes; it is extended with the identity of this build of Gale.
std::optional<std::string> read_cached(std::string_view key);
void write_cached(std::string_view key, std::string_view contents);
bool has_disk_cache();

/// Changes whenever the file is built or installed again.
std::string file_identity(const std::string& path);

}  // namespace gale::runtime

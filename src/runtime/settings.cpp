#include "runtime/settings.hpp"

#include <cstdlib>

namespace gale::runtime {

Settings read_settings() {
  const auto text = [](const char* name) {
    const char* value = std::getenv(name);
    return std::string(value != nullptr ? value : "");
  };
  const auto flag = [&](const char* name) { return !text(name).empty() && text(name) != "0"; };
  return {text("GALE_DEVICE"), flag("GALE_PRINT_KERNEL"), flag("GALE_PRINT_IR"), text("GALE_CPU_MODEL")};
}

}  // namespace gale::runtime

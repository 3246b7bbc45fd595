#pragma once

#include "ir/access.hpp"
#include "ir/build.hpp"
#include "ir/clone.hpp"
#include "ir/emit.hpp"
#include "ir/support.hpp"
#include "ir/walk.hpp"

namespace gale::passes {

// Passes are written in the IR's own vocabulary.
using namespace ir;  // NOLINT(google-build-using-namespace)

}  // namespace gale::passes

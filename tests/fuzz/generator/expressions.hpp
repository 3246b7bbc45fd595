#pragma once

#include <string>

#include "draft.hpp"

// Random expressions without side effects, over what is in scope.

namespace gale::fuzz {

Type random_type(Draft& draft);
Expression expression(Draft& draft, Type type, int depth);
Expression condition(Draft& draft, int depth = 1);
/// An int from 0 to count - 1 that depends on the data.
std::string choice(Draft& draft, const Piece& count);
/// An expression worth storing: it includes the values that nothing has used yet.
Expression result(Draft& draft, Type type);

}  // namespace gale::fuzz

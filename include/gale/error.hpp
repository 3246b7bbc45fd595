#pragma once

#include <stdexcept>

namespace gale {

/// The base of everything Gale throws. The text names the graph, the task and the cause.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A fault in Gale itself, not in the program that uses it.
class InternalError : public Error {
 public:
  using Error::Error;
};

}  // namespace gale

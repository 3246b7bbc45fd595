// What nearly every test reads. It is compiled once, as a header, for the build and for clang-tidy.

#include "compare.hpp"
#include "unchecked.hpp"

#include <gmock/gmock.h>

#include <filesystem>
#include <numeric>
#include <thread>

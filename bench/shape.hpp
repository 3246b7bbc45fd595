#pragma once

namespace bench {

/// A workload's sizes. Each workload says what they mean; `n` is the innermost or only one.
struct Shape {
  int m = 1, n = 1, k = 1;
};

}  // namespace bench

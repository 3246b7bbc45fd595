#pragma once

#include "ir/facts.hpp"
#include "ir/polynomial.hpp"
#include "ir/walk.hpp"

#include <span>
#include <vector>

// The one analysis of where accesses fall. It serves forwarding, loop transformations and transfers.

namespace gale::ir {

/// A loop's index with its extent.
struct Axis {
  Expr index, extent;
};

/// The counted loops among the statements.
std::vector<Axis> counted_loops(Statements statements);

/// Within a loop, `max(0, n)` iterations are `n`.
Expr extent_if_run(Expr extent);

/// The values that can differ between iterations of the `axes`: their indices, and all that `body` defines.
ExprSet changing_values(Statements body, std::span<const Axis> axes);

bool same_place(const Access& a, Type a_type, const Access& b, Type b_type);

/// Whether two accesses can touch the same byte, for the same values of all variables.
bool may_overlap(const Access& a, Type a_type, const Access& b, Type b_type);

/// The change of an index for one step of `variable`, if that is a constant.
std::optional<std::int64_t> constant_stride(Expr index, Expr variable);

/// As conjuncts(), seeing through a negated `or` too.
void add_terms(Expr condition, std::vector<Expr>& terms);

/// What is negative where a comparison of integers holds.
std::optional<Polynomial> slack_of(Expr term);

/// Whether the `uses`, all of one buffer and inside `body`, touch disjoint bytes for different values of the `axes`.
/// Indices are delinearised: each stride must step over everything that the smaller ones reach.
bool is_distinct(std::span<const Use> uses, std::span<const Axis> axes, Statements body, Facts& facts);

/// A condition on the symbols under which the statements store to every byte of a global buffer before they read any.
Expr overwrites(Statements statements, const Buffer* buffer, Facts& facts);

}  // namespace gale::ir

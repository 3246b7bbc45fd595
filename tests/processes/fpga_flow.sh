#!/usr/bin/env bash
# From a program to OpenCL C, to a device's binary, and back into a task.
source "$(dirname "$0")/scenario.sh"

program=$programs/gale_test_exported_kernels

# expect_mentions TEXT PART...
expect_mentions() {
  local part
  for part in "${@:2}"; do [[ $1 == *"$part"* ]] || fail "'$part' is missing from: $1"; done
}

# Prints what a command says as it refuses, which is neither a success nor a crash.
refusal_of() {
  local status=0
  "$@" 2>&1 || status=$?
  ((status > 0 && status < 126)) || fail "'$*' ended with status $status"
}

listing() {
  local names
  "$program"
  names=$(gale kernels "$program")
  expect_mentions "$names" gale::test::scale_elements gale::test::sum_elements
}

round_trip() {
  local kernel items members
  for kernel in scale_elements sum_elements; do
    gale export "$program" --kernel "${kernel%ments}" -o "$kernel.cl"
    ! grep '#include' "$kernel.cl" || fail "$kernel.cl is not self-contained"
    read -r items members < <(sed -n 's|^// Grid({\([0-9]*\)}, {\([0-9]*\)}).*|\1 \2|p' "$kernel.cl") ||
      fail "$kernel.cl gives no grid"
    "$program" "$kernel" "$kernel.cl" "$items" "$members"
    # With no device chosen, the task must find one that takes OpenCL C.
    env --unset GALE_DEVICE "$program" "$kernel" "$kernel.cl" "$items" "$members"

    gale build "$kernel.cl" --device "$GALE_DEVICE" -o "$kernel.bin"
    # The binary must need neither its source nor what the driver remembers of building it.
    rm -rf "$kernel.cl" "$POCL_CACHE_DIR"
    "$program" "$kernel" "$kernel.bin" "$items" "$members"
  done
}

mistakes() {
  local message
  echo '__kernel void broken(__global int* a) { a[0] = never_declared; }' >broken.cl
  message=$(refusal_of gale kernels missing_program)
  expect_mentions "$message" missing_program
  message=$(refusal_of gale export "$program" --kernel no_such_kernel -o output)
  expect_mentions "$message" no_such_kernel
  message=$(refusal_of gale export "$program" --kernel _elements -o output)
  expect_mentions "$message" scale_elements sum_elements
  message=$(refusal_of gale build broken.cl --device "$GALE_DEVICE" -o output)
  expect_mentions "$message" never_declared
  [[ ! -e output ]] || fail "a command that failed left its output behind"
}

run_scenario

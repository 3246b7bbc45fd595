# shellcheck shell=bash
# Sourced by the scripts here, whose arguments are the folder of the built programs and the name of a scenario.
# A scenario is a function. It runs in an empty folder, on the device that GALE_DEVICE names.
set -euo pipefail
shopt -s inherit_errexit

programs=$(realpath "$1")
scenario=$2
PATH=$programs:$PATH

folder=$(mktemp -d)
trap 'wait; chmod -R u+w "$folder"; rm -rf "$folder"' EXIT
cd "$folder"

unset GALE_CACHE_LIMIT GALE_PROFILE GALE_PRINT_KERNEL
# A killed process must not damage the driver's own cache for other tests.
export GALE_CACHE_DIR=off POCL_CACHE_DIR=$folder/pocl CUDA_CACHE_PATH=$folder/cuda

fail() {
  echo "FAILED: $*" >&2
  exit 1
}

# expect_equal WHAT ACTUAL EXPECTED
expect_equal() {
  [[ $2 == "$3" ]] || fail "$1: '$2', not '$3'"
}

run_scenario() {
  gale_test_repeated_task # Its status is 77 where the device is missing.
  "$scenario"
}

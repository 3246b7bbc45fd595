#!/usr/bin/env bash
# The kernel cache on disk: shared by processes, bounded, and safe against kills and damage.
source "$(dirname "$0")/scenario.sh"

cache=$folder/made/on/demand

# Runs the varied tasks, which check their own arrays, and prints how many compilations they took.
compilations() {
  local output
  output=$(GALE_CACHE_DIR=$cache gale_test_varied_tasks) || fail "the tasks ended with status $?"
  expect_equal "printed lines" "$(grep '^printed' <<<"$output")" \
    $'printed 1000 of 100003, 500.0\nprinted 17 of 100003, 8.5'
  sed -n 's/^compilations //p' <<<"$output"
}

# expect_compilations WHEN COUNT
expect_compilations() {
  local count
  count=$(compilations)
  expect_equal "compilations $1" "$count" "$2"
}

fill_cache() {
  cold=$(compilations)
  ((cold > 0)) || fail "a process with an empty cache compiled nothing"
}

warm() {
  fill_cache
  expect_compilations "in the second process" 0
  cache=off
  expect_compilations "without a cache" "$cold"
  [[ ! -e off ]] || fail "GALE_CACHE_DIR=off made a folder"
}

# Each takes a file and its size.
empty() { truncate --size 0 "$1"; }
halve() { truncate --size $(($2 / 2)) "$1"; }
drop_last_byte() { truncate --size $(($2 - 1)) "$1"; }
fill_with_garbage() { head --bytes "$2" <(yes $'\xff\xfe garbage') >"$1"; }
flip_first_bit() { flip_bit "$1" 0; }
flip_middle_bit() { flip_bit "$1" $(($2 / 2)); }
flip_last_bit() { flip_bit "$1" $(($2 - 1)); }

# flip_bit FILE OFFSET
flip_bit() {
  local byte
  byte=$(od --address-radix=n --format=u1 --skip-bytes="$2" --read-bytes=1 "$1")
  printf '%b' "\\x$(printf %02x $((byte ^ 1)))" | dd of="$1" bs=1 seek="$2" conv=notrunc status=none
}

damaged() {
  local damage entries entry
  fill_cache
  for damage in empty halve drop_last_byte fill_with_garbage flip_first_bit flip_middle_bit flip_last_bit; do
    mapfile -t entries < <(find "$cache" -type f -size +0)
    for entry in "${entries[@]}"; do "$damage" "$entry" "$(stat --format %s "$entry")"; done
    expect_compilations "after $damage" "$cold"
    expect_compilations "once $damage is repaired" 0
  done
}

concurrent() {
  local process processes=()
  for _ in 1 2 3 4; do
    POCL_KERNEL_CACHE=0 compilations >/dev/null & # Unlike Gale's, that cache does not bear it.
    processes+=($!)
  done
  for process in "${processes[@]}"; do wait "$process"; done
  expect_compilations "after several processes at once" 0
}

killed() {
  local start microseconds delay process
  fill_cache # The driver's own cache makes later runs shorter than this one.
  rm -r "$cache"
  start=${EPOCHREALTIME/[.,]/}
  fill_cache
  microseconds=$((${EPOCHREALTIME/[.,]/} - start))
  RANDOM=1
  for _ in 1 2 3 4; do
    rm -r "$cache"
    for _ in 1 2 3; do
      delay=$((microseconds * RANDOM / 32768))
      GALE_CACHE_DIR=$cache gale_test_varied_tasks >/dev/null &
      process=$!
      sleep "${delay}e-6"
      kill -KILL "$process" 2>/dev/null || true
      wait "$process" 2>/dev/null || expect_equal "the status of a killed process" $? 137
    done
    compilations >/dev/null
    expect_compilations "after kills and one whole run" 0
  done
}

unusable() {
  local caches=("$folder/file" "$folder/file/below")
  fill_cache
  echo kept >file
  mkdir --mode 555 read_only
  [[ -w read_only ]] || caches+=("$folder/read_only") # Permissions do not bind root.
  for cache in "${caches[@]}"; do expect_compilations "with the cache at $cache" "$cold"; done
  expect_equal "the file in the cache's place" "$(<file)" kept
}

# Each makes an entry into one that someone else could have written.
open_to_group() { chmod g+w "$1"; }
turn_into_link() { mv "$1" "$1.target" && ln --symbolic "$1.target" "$1"; }
turn_into_pipe() { rm "$1" && mkfifo "$1"; }
give_away() { chown 12345 "$1"; }

shared_with_a_group() {
  local change changes=(open_to_group turn_into_link turn_into_pipe) entry
  ((EUID != 0)) || changes+=(give_away)
  umask 002
  mkdir -p "$cache"
  fill_cache
  for change in "${changes[@]}"; do
    expect_compilations "before $change" 0
    for entry in "$cache"/*.gale; do "$change" "$entry"; done
    expect_compilations "after $change" "$cold"
  done
}

# The program checks that tuning leaves its arrays alone.
tuned() {
  GALE_CACHE_DIR=$cache gale_test_tuned_tasks 2>first
  grep --quiet '^gale: tuning, round 1 of' first || fail "tuning showed no progress: $(<first)"
  GALE_CACHE_DIR=$cache gale_test_tuned_tasks >second 2>&1
  expect_equal "the second process" "$(<second)" "compilations 0"
}

bytes_in() { find "$1" -type f -exec cat {} + | wc --bytes; }

bounded() {
  local limit=$((64 * 1024)) bytes
  GALE_CACHE_DIR=$folder/large gale_test_many_kernels
  (($(bytes_in large) > limit)) || fail "these kernels are too few to reach the limit"
  for _ in 1 2; do
    GALE_CACHE_DIR=$folder/small GALE_CACHE_LIMIT=64KB gale_test_many_kernels
    bytes=$(bytes_in small)
    ((bytes > 0 && bytes <= limit)) || fail "a cache limited to $limit bytes holds $bytes"
  done
}

run_scenario

#!/usr/bin/env bash
# GALE_PROFILE writes one trace of the whole process.
source "$(dirname "$0")/scenario.sh"

trace() {
  local executions graph events
  # The second, shorter run must replace the first one's file.
  for executions in 7 3; do
    GALE_PROFILE=trace.json gale_test_repeated_task "$executions"
    gale_test_trace_events <trace.json >"names.$executions"
  done
  # Compilations and transfers may carry a task's name too, but only those of the first execution.
  for graph in ended queued lasting; do
    events=$(grep --count --line-regexp "$graph.increment" names.3) || fail "the trace lacks the graph $graph"
    ((events >= 3)) || fail "the trace has $events of the 3 executions of $graph"
    expect_equal "events of $graph" "$(grep --count --line-regexp "$graph.increment" names.7)" $((events + 4))
  done
}

run_scenario

#include "ir/support.hpp"
#include "runtime/task.hpp"

#include <unordered_set>

namespace gale {

struct TaskGraph::State {
  runtime::Graph graph;
  std::unordered_set<std::string> ids;
};

TaskGraph::TaskGraph(std::string_view name) : state_(std::make_unique<State>()) { state_->graph.name = name; }

TaskGraph::TaskGraph(const TaskGraph& other) : state_(std::make_unique<State>(*other.state_)) {}

TaskGraph& TaskGraph::operator=(const TaskGraph& other) {
  if (this != &other) *state_ = *other.state_;
  return *this;
}

TaskGraph::~TaskGraph() = default;

TaskGraph& TaskGraph::add(std::string_view id, detail::Call call, const Grid* grid) {
  const std::string name = fmt::format("{}.{}", state_->graph.name, id);
  runtime::naming_task(name, [&] {
    if (state_->ids.contains(name)) fail("the graph already has a task with this id");
    state_->graph.tasks.push_back(std::make_shared<runtime::Task>(name, std::move(call), grid));
  });
  state_->ids.insert(name);
  return *this;
}

TaskGraph& TaskGraph::declare(Direction direction, Transfer mode, std::initializer_list<detail::AnyArray> arrays) {
  for (const detail::AnyArray& array : arrays)
    if (array.bytes > 0) state_->graph.transfers.push_back({direction == Direction::to_device, mode, runtime::Region::of(array)});
  return *this;
}

ImmutableTaskGraph TaskGraph::snapshot() const { return ImmutableTaskGraph(std::make_shared<runtime::Graph>(state_->graph)); }

}  // namespace gale

#include "runtime/split/split_run.hpp"

#include "passes/accumulations.hpp"
#include "passes/split_launches.hpp"
#include "runtime/native_task.hpp"

#include <algorithm>
#include <cstring>
#include <deque>

namespace gale::runtime {
namespace {

template <class ValueOf>
std::vector<ir::Bits> values_for(const SplitNest& nest, ValueOf&& value_of) {
  std::vector<ir::Bits> values;
  for (const ir::Expr value : nest.values()) values.push_back(value_of(value));
  return values;
}

}  // namespace

/// A task as a host program whose launches number its nests, for the situations that its variant fits.
struct SplitRun::Program {
  Variant variant;
  std::deque<SplitNest> nests{};
  std::vector<std::pair<const ir::Buffer*, Region>> frame{};
  bool has_own_groups = false;

  void form(ir::Block body, const std::optional<passes::GridSymbols>& grid, passes::Context context) {
    drop_divisor_marks(body);  // The kernel of each nest gets its own.
    const std::optional<ir::Block> formed = with_nests(std::move(body), grid, context);
    has_own_groups = !formed;
    if (!formed) return;
    variant.program.host = split_launches(*formed, context, [&](passes::Nest nest, ir::Emitter& host) {
      host.add(ir::Launch{static_cast<int>(nests.size())});
      nests.emplace_back(std::move(nest), context);
    });
    lower_accumulations(variant.program.host, context.pool, passes::Targets::all);
    for (const ir::Buffer* buffer : context.scratch)
      frame.emplace_back(buffer, Region::allocate(buffer->constant_bytes(), 1));
  }
};

class SplitRun::Host : public Interpreter {
 public:
  explicit Host(SplitRun& owner) : Interpreter(owner.program_->variant), owner_(owner) {}

  std::span<Storage* const> awaited;

 private:
  void launch(const ir::Launch& start, Queue& queue) override {
    const auto nest = static_cast<std::size_t>(start.kernel);
    owner_.division_for(nest, values_for(owner_.program_->nests[nest], [&](ir::Expr value) { return value_of(value); }))
        .run(awaited, queue);
  }

  void read(void* to, const ir::Buffer* buffer, ByteRange range, Queue& queue) override {
    const Place& place = owner_.places_.at(buffer);
    const ByteRange bytes = place.in_storage(range);
    if ((range & place.valid) != range) fail("an index is outside its array");
    place.storage->require_intact(bytes);
    place.storage->make_current(host_device(), bytes, queue);
    queue.finish();
    std::memcpy(to, place.on_host(range.begin), static_cast<std::size_t>(bytes.size()));
  }

  SplitRun& owner_;
};

SplitRun::SplitRun() = default;
SplitRun::~SplitRun() = default;

bool SplitRun::update(const KernelRun& whole, std::vector<Share::Setting> settings) {
  const Variant& model = whole.variant();
  situation_ = &whole.situation();
  if (model_ != &model || !host_->fits(whole.situation())) {
    model_ = nullptr;
    divisions_.clear();
    host_.reset();
    // The model's ranges say which numbers are constants, so this is specialised as the whole task is.
    program_ = std::make_unique<Program>(Variant{model.device, model.options, model.layout, model.ranges});
    whole.kernel().inspect(whole.situation(), program_->variant, std::bind_front(&Program::form, program_.get()));
    host_ = std::make_unique<Host>(*this);
    host_->fits(whole.situation());
    model_ = &model;
  }

  Places places;
  outputs_.clear();
  for (const auto& [buffer, region] : program_->frame) places[buffer] = {&region.storage(), 0, region.range};
  for (std::size_t m = 0; m < whole.regions().size(); ++m) {
    const Region& region = whole.regions()[m];
    Place& place = places[program_->variant.buffers[m]];
    if (region.range.empty()) continue;
    const std::int64_t origin = whole.origin_of(m);
    const Place own{&region.storage(), origin, {region.range.begin - origin, region.range.end - origin}};
    place = {own.storage, origin, hull(place.valid, own.valid)};
    if (whole.writes(m)) outputs_.push_back(own);
  }
  if (places != places_ || settings != settings_) divisions_.clear();
  places_ = std::move(places);
  settings_ = std::move(settings);
  divisions_.resize(program_->nests.size());
  return !program_->has_own_groups;
}

Division& SplitRun::division_for(std::size_t nest, const std::vector<ir::Bits>& values) {
  std::unique_ptr<Division>& division = divisions_[nest];
  if (!division || !division->adopt(values))
    division = std::make_unique<Division>(program_->nests[nest], values, places_, settings_, interpreters_);
  return *division;
}

void SplitRun::foresee(const ir::Block& block, ir::Evaluator& evaluator, ir::ExprSet known,
                       const std::function<void(Division&)>& visit) {
  const auto is_known = [&](ir::Expr expr) {
    return !contains(expr, [&](ir::Expr node) { return node.is(ir::Op::variable) && !known.contains(node); });
  };
  for (const ir::Stmt& stmt : block) {
    if (const auto* start = stmt.as<ir::Launch>()) {
      const auto nest = static_cast<std::size_t>(start->kernel);
      if (std::ranges::all_of(program_->nests[nest].values(), is_known))
        visit(division_for(nest, values_for(program_->nests[nest], evaluator)));
    } else if (const auto* loop = stmt.as<ir::For>()) {
      if (!is_known(loop->extent) || evaluator(loop->extent) <= 0) continue;
      known.insert(loop->index);
      evaluator.set(loop->index, 0);
      foresee(loop->body, evaluator, known, visit);
    } else if (const auto* branch = stmt.as<ir::If>()) {
      if (is_known(branch->condition))
        foresee(evaluator(branch->condition) != 0 ? branch->then : branch->otherwise, evaluator, known, visit);
    } else if (const auto* repeated = stmt.as<ir::While>()) {
      foresee(repeated->body, evaluator, known, visit);
    }
  }
}

void SplitRun::for_each_foreseen(const std::function<void(Division&)>& visit) {
  const Variant& variant = program_->variant;
  ir::Evaluator evaluator;
  variant.fits(*situation_, evaluator);
  foresee(variant.program.host, evaluator, {variant.symbols.begin(), variant.symbols.end()}, visit);
}

void SplitRun::compile(Queue& queue) {
  for_each_foreseen([&](Division& division) { division.compile(queue); });
}

bool SplitRun::suits_overlap() {
  const ir::Block& host = program_->variant.program.host;
  bool suits = false;
  if (host.size() == 1 && host[0].is<ir::Launch>())
    for_each_foreseen([&](const Division& division) { suits = division.suits_overlap(); });
  return suits;
}

std::vector<std::string> SplitRun::notes() const {
  std::vector<std::string> notes;
  for (const std::unique_ptr<Division>& division : divisions_)
    if (division) std::ranges::move(division->notes(), std::back_inserter(notes));
  return notes;
}

void SplitRun::run(std::span<Storage* const> awaited, Queue& queue) {
  queue.spoil_tape();
  for (const auto& [buffer, region] : program_->frame) region.storage().note_host_write(region.range);
  const std::int64_t launches_before = queue.profile.kernel_launches;
  host_->awaited = awaited;
  try {
    host_->run(queue);
  } catch (...) {
    queue.finish_quietly();
    if (queue.profile.kernel_launches != launches_before)
      for (const Place& output : outputs_) output.storage->ruin(output.in_storage(output.valid));
    throw;
  }
}

}  // namespace gale::runtime

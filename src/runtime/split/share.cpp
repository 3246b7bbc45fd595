#include "runtime/split/share.hpp"

#include "runtime/native_task.hpp"

#include <algorithm>
#include <numeric>

namespace gale::runtime {
namespace {

using Change = Situation::Change;
using Lane = Lanes::Lane;

/// One batch arrives while one runs and one leaves.
constexpr std::int64_t batches_in_flight = 3;

std::int64_t aligned_down(std::int64_t byte) { return byte - byte % ir::buffer_alignment; }

bool any_meet(std::vector<ByteRange> ranges) {
  std::erase_if(ranges, [](ByteRange range) { return range.empty(); });
  std::ranges::sort(ranges, {}, &ByteRange::begin);
  return std::ranges::adjacent_find(ranges, [](ByteRange a, ByteRange b) { return b.begin < a.end; }) != ranges.end();
}

}  // namespace

Share::Share(const Cut& cut, Iterations iterations, std::vector<Place> places, Setting setting,
             Interpreters& interpreters)
    : cut_(cut),
      places_(std::move(places)),
      setting_(std::move(setting)),
      interpreters_(interpreters[&cut.kernel()]),
      situation_{&device(), setting_.options, Layout{std::vector<std::size_t>(places_.size()), {}}, {}, {}},
      roles_(places_.size()),
      whole_{iterations, cut.windows(iterations)} {
  std::iota(situation_.layout.leaders.begin(), situation_.layout.leaders.end(), 0);
  situation_.layout.is_private.resize(places_.size());
  if (is_paged()) choose_held();
  setting_.way == Way::resident ? batches_.push_back(whole_) : form_batches();
  if (!is_paged()) {
    whole_.views.clear();
    for (const Place& place : places_) whole_.views.push_back({{aligned_down(place.valid.begin), place.valid.end}});
  }

  // Numbers that are constants in the task stay so in a single batch. Others keep what they have of their ranges.
  bool varies = batches_.size() > 1;
  for (const ir::Expr value : cut.nest().values()) {
    situation_.changes.push_back(value.range().low >= 0 ? Change::by_rebind : Change::at_will);
    varies = varies || !value.type().is_float();
  }
  const Change of_iterations = varies ? Change::by_rebind : Change::never;
  situation_.changes.insert(situation_.changes.end(), 2, of_iterations);
  for (std::size_t s = 0; s < places_.size(); ++s) {
    const bool moves = is_paged() && varies, is_resized = !cut.sections()[s].buffer->bytes.is(ir::Op::constant);
    situation_.changes.push_back(moves ? Change::at_will : Change::never);
    situation_.changes.push_back(moves || is_resized ? Change::by_rebind : Change::never);
  }
  for (const Section& section : cut.sections())
    situation_.changes.insert(
        situation_.changes.end(),
        {section.buffer->bytes.is(ir::Op::constant) ? Change::never : Change::by_rebind, Change::never});
}

void Share::lay_out(Batch& batch, bool held) const {
  std::vector<std::size_t> order;
  for (std::size_t s = 0; s < roles_.size(); ++s)
    if (roles_[s].is_held == held && !batch.windows[s].touched.empty()) order.push_back(s);
  const auto buffer_of = [&](std::size_t s) { return cut_.sections()[s].buffer->id; };
  std::ranges::sort(order, {}, [&](std::size_t s) { return std::pair(buffer_of(s), batch.windows[s].touched.begin); });
  batch.views.assign(roles_.size(), {});
  batch.bytes = 0;
  // Windows of one buffer that meet are only read, and share their bytes.
  for (auto first = order.begin(); first != order.end();) {
    ByteRange range = batch.windows[*first].touched;
    auto last = first + 1;
    for (;
         last != order.end() && buffer_of(*last) == buffer_of(*first) && batch.windows[*last].touched.begin < range.end;
         ++last)
      range = hull(range, batch.windows[*last].touched);
    range.begin = aligned_down(range.begin);
    constexpr std::int64_t line = 128;
    for (; first != last; ++first) batch.views[*first] = {range, batch.bytes};
    batch.bytes += round_up(range.size(), range.size() > 64 * line ? line : ir::buffer_alignment);
  }
}

Share::Batch Share::batch_of(Iterations iterations) const {
  Batch batch{iterations, cut_.windows(iterations)};
  for (std::size_t s = 0; s < roles_.size(); ++s)
    batch.windows[s] = {batch.windows[s].touched & whole_.windows[s].touched,
                        batch.windows[s].written & whole_.windows[s].written};
  lay_out(batch, false);
  return batch;
}

void Share::choose_held() {
  constexpr std::int64_t smallest_streamed = 64 << 10;
  for (std::size_t s = 0; s < roles_.size(); ++s) {
    const std::int64_t bytes = whole_.windows[s].touched.size();
    const bool is_small = bytes <= std::min(smallest_streamed, setting_.limit / 64);
    roles_[s].is_held = bytes <= setting_.batch_bytes && (is_small || bytes < 2 * cut_.sections()[s].least_bytes);
    lay_out(whole_, true);
    if (whole_.bytes <= setting_.limit - setting_.limit / 16) continue;
    roles_[s].is_held = false;
    lay_out(whole_, true);
  }
}

void Share::form_batches() {
  // Copies should be long beside their overhead and their halos, and short beside the whole, since nothing overlaps
  // the first and the last.
  constexpr std::int64_t shortest = 8 << 20, longest = 64 << 20, enough_batches = 32, halos = 16, most = 1 << 18;
  const std::int64_t room = setting_.limit - whole_.bytes, end = whole_.iterations.end();
  const std::int64_t aim =
      std::min(room / batches_in_flight,
               std::max(std::clamp(batch_of(whole_.iterations).bytes / enough_batches, shortest, longest),
                        halos * batch_of({whole_.iterations.first + whole_.iterations.count / 2, 1}).bytes));
  const auto is_within = [&](const Batch& batch, std::int64_t bytes) {
    for (std::size_t s = 0; s < roles_.size(); ++s)
      if (!roles_[s].is_held && batch.windows[s].touched.size() > setting_.batch_bytes) return false;
    return batch.bytes <= bytes;
  };

  std::int64_t count = 1, largest = 0;
  for (std::int64_t first = whole_.iterations.first; first < end; first += batches_.back().iterations.count) {
    const auto fits = [&](std::int64_t tried) {
      return tried <= end - first && is_within(batch_of({first, tried}), aim);
    };
    if (!fits(count) || fits(count + count / 8 + 1)) {
      count = 1;
      for (std::int64_t too_many = end - first + 1; too_many - count > 1;) {
        const std::int64_t middle = std::midpoint(count, too_many);
        (fits(middle) ? count : too_many) = middle;
      }
    }
    // Long batches end where a group does.
    constexpr std::int64_t group = 256;
    const Batch& batch = batches_.emplace_back(
        batch_of({first, count >= 16 * group && first + count < end ? count - (first + count) % group : count}));
    if (!is_within(batch, room)) refuse(batch);
    if (std::ssize(batches_) > most)
      throw CannotSplit(fmt::format("the loop at {} would need more than {} batches", cut_.nest().where(), most));
    largest = std::max(largest, batch.bytes);
  }

  bool takes_turns = false;
  for (std::size_t s = 0; s < roles_.size(); ++s) {
    std::vector<ByteRange> written;
    for (const Batch& batch : batches_) written.push_back(batch.windows[s].written);
    roles_[s].is_contended = any_meet(std::move(written));
    takes_turns = takes_turns || (roles_[s].is_contended && !roles_[s].is_held);
  }
  // With one area, a batch is sent only after the one before it has come back.
  const std::int64_t areas =
      takes_turns || largest == 0 ? 1 : std::min({batches_in_flight, room / largest, std::ssize(batches_)});
  area_bytes_.assign(static_cast<std::size_t>(1 + areas), largest);
  area_bytes_[0] = whole_.bytes;
}

void Share::refuse(const Batch& batch) const {
  std::size_t widest = 0;
  for (std::size_t s = 0; s < roles_.size(); ++s)
    if (batch.windows[s].touched.size() > batch.windows[widest].touched.size()) widest = s;
  const std::int64_t bytes = batch.windows[widest].touched.size();
  const std::string_view where = cut_.sections()[widest].where;
  throw CannotSplit(fmt::format(
      "{} may span {} bytes of an array, and {}",
      cut_.nest().is_parallel() ? fmt::format("in a single iteration the access at {}", where)
                                : fmt::format("the access at {}, which is outside any parallel loop,", where),
      bytes,
      bytes > setting_.batch_bytes ? fmt::format("a batch has {}", setting_.batch_bytes)
                                   : fmt::format("there is room for {} in all", setting_.limit)));
}

std::string Share::describe() const {
  std::string text = fmt::format("iterations {} to {} run on {}", whole_.iterations.first, whole_.iterations.end() - 1,
                                 device().description().id);
  if (setting_.way != Way::resident)
    text += fmt::format(" in {} batch{}", batches_.size(), batches_.size() > 1 ? "es" : "");
  if (is_paged()) text += fmt::format(", using {} bytes", std::reduce(area_bytes_.begin(), area_bytes_.end()));
  if (is_paged() && batches_.size() > 1 && area_bytes_.size() == 2)
    text += "; copies do not overlap them, since they write to the same parts of an array or fill the memory";
  return text;
}

const Share::View& Share::view_of(std::size_t batch, std::size_t section) const {
  return (is_paged() && !roles_[section].is_held ? batches_[batch] : whole_).views[section];
}

Address Share::address_of(std::size_t batch, std::size_t section) const {
  if (!is_paged()) return addresses_[section];
  return addresses_[roles_[section].is_held ? 0 : 1 + batch % (area_bytes_.size() - 1)] +
         view_of(batch, section).offset;
}

std::pair<std::byte*, Address> Share::ends_of(std::size_t batch, std::size_t section, std::int64_t byte) const {
  return {places_[section].on_host(byte), address_of(batch, section) + (byte - view_of(batch, section).range.begin)};
}

Interpreter& Share::interpreter_for(std::size_t batch, std::span<const ir::Bits> values, Queue& queue) {
  std::vector<ir::Bits>& numbers = situation_.numbers;
  numbers.assign(values.begin(), values.end());
  numbers.insert(numbers.end(), {batches_[batch].iterations.first, batches_[batch].iterations.count});
  for (std::size_t s = 0; s < roles_.size(); ++s)
    numbers.insert(numbers.end(), {-view_of(batch, s).range.begin, view_of(batch, s).range.size()});
  for (const Place& place : places_) numbers.insert(numbers.end(), {place.valid.end, 0});
  for (Interpreter& known : interpreters_)
    if (known.fits(situation_)) return known;
  Interpreter& added = interpreters_.emplace_front(cut_.kernel().find(situation_, queue));
  added.fits(situation_);
  return added;
}

void Share::compile(std::span<const ir::Bits> values, Queue& queue) {
  // The code is tuned to the first numbers that it sees, and those in the middle are the usual ones.
  interpreter_for(batches_.size() / 2, values, queue);
  for (std::size_t batch = 0; batch < batches_.size(); ++batch) interpreter_for(batch, values, queue);
}

bool Share::needs_contents(std::size_t section) const {
  const Role& role = roles_[section];
  return !cut_.sections()[section].is_overwritten || (role.is_contended && !role.is_held);
}

void Share::gather(std::span<Storage* const> awaited, Queue& queue) {
  std::vector<Storage*> storages;
  for (std::size_t s = 0; s < roles_.size(); ++s)
    if (!whole_.windows[s].touched.empty() && !std::ranges::contains(storages, places_[s].storage))
      storages.push_back(places_[s].storage);
  if (is_paged()) {
    addresses_ = setting_.room->areas(area_bytes_, queue);
  } else {
    setting_.room->admit(storages, queue);
    addresses_.assign(roles_.size(), {});
  }
  for (std::size_t s = 0; s < roles_.size(); ++s) {
    if (whole_.windows[s].touched.empty()) continue;
    Storage& storage = *places_[s].storage;
    const ByteRange range = places_[s].in_storage(whole_.windows[s].touched);
    const bool overlaps = setting_.way == Way::overlapped;
    Role& role = roles_[s];
    role.arrives = needs_contents(s) && (is_paged() || (overlaps && storage.must_send_all(device(), range)));
    role.leaves = is_paged() || (overlaps && !role.is_contended && std::ranges::contains(awaited, &storage));
    if (role.arrives || role.leaves) storage.count_transfer(device(), range.size());
    if (!is_paged()) addresses_[s] = storage.address_on(device()) + places_[s].in_storage(whole_.views[s].range).begin;
    if (!needs_contents(s)) continue;
    storage.require_intact(range);
    storage.make_current(role.arrives ? host_device() : device(), range, queue);
  }
}

void Share::launch(std::size_t batch, std::span<const ir::Bits> values, Queue& queue) {
  Interpreter& interpreter = interpreter_for(batch, values, queue);
  for (std::size_t s = 0; s < roles_.size(); ++s)
    interpreter.bind(interpreter.variant().buffers[s], address_of(batch, s));
  try {
    queue.timed(Profile::Event::Kind::task, device(), 0, [&] { interpreter.run(queue); });
  } catch (const InternalError&) {
    throw;
  } catch (const Error& error) {
    const std::int64_t first = batches_[batch].iterations.first;
    if (!setting_.options.checks || first == 0) throw;
    fail("{}; the loop is split, so add {} to its iterations", error.what(), first);
  }
}

void Share::send(std::size_t batch, Sent& sent, Lanes* lanes, Queue& queue) const {
  for (const bool held : {true, false}) {
    if (is_paged()) sent.clear();
    for (std::size_t s = 0; s < roles_.size(); ++s) {
      if (!roles_[s].arrives || roles_[s].is_held != held || (held && batch > 0)) continue;
      const ByteRange window = (held ? whole_ : batches_[batch]).windows[s].touched;
      ByteSet& there = sent[cut_.sections()[s].buffer];
      for (ByteRange gap = there.first_missing(window); !gap.empty(); gap = there.first_missing(window)) {
        const auto [near, far] = ends_of(batch, s, gap.begin);
        lanes != nullptr ? queue.upload(*lanes, far, near, gap.size())
                         : queue.upload(device(), far, near, gap.size(), false);
        there.add(gap);
      }
    }
  }
}

void Share::fetch(std::size_t batch, Lanes* lanes, Queue& queue) const {
  for (std::size_t s = 0; s < roles_.size(); ++s) {
    const ByteRange range = (roles_[s].is_held ? whole_ : batches_[batch]).windows[s].written;
    if (!roles_[s].leaves || range.empty() || (roles_[s].is_held && batch + 1 < batches_.size())) continue;
    const auto [near, far] = ends_of(batch, s, range.begin);
    lanes != nullptr ? queue.download(*lanes, near, far, range.size())
                     : queue.download(device(), near, far, range.size(), false);
  }
}

void Share::stream(std::span<const ir::Bits> values, Lanes* lanes, Queue& queue) {
  const auto mark = [&](Lane lane) { return lanes != nullptr ? lanes->mark(lane) : Resource(); };
  const auto await = [&](Lane lane, const Resource& marked) {
    if (marked) lanes->await(lane, marked);
  };
  // A batch leaves after the next has been started, since a copy of memory that is not pinned holds up this thread.
  const std::size_t areas = is_paged() ? area_bytes_.size() - 1 : batches_.size(), lag = areas > 1 ? 1 : 0;
  std::vector<Resource> has_run(areas), has_left(areas);
  Sent sent;
  await(Lane::uploads, mark(Lane::launches));
  for (std::size_t next = 0; next < batches_.size() + lag; ++next) {
    if (next < batches_.size()) {
      await(Lane::uploads, has_left[next % areas]);
      send(next, sent, lanes, queue);
      await(Lane::launches, mark(Lane::uploads));
      launch(next, values, queue);
      has_run[next % areas] = mark(Lane::launches);
    }
    if (next < lag) continue;
    await(Lane::downloads, has_run[(next - lag) % areas]);
    fetch(next - lag, lanes, queue);
    has_left[(next - lag) % areas] = mark(Lane::downloads);
  }
}

void Share::run(std::span<const ir::Bits> values, Queue& queue) {
  // The profiler times each copy alone.
  Lanes* const lanes = setting_.way == Way::resident || queue.is_profiling ? nullptr : &setting_.room->lanes();
  std::exception_ptr failure;
  try {
    stream(values, lanes, queue);
  } catch (...) {
    failure = std::current_exception();
  }
  // After a failure too, so that nothing still uses the host's memory.
  for (const Lane lane : {Lane::uploads, Lane::launches, Lane::downloads}) {
    try {
      if (lanes != nullptr) lanes->finish(lane);
    } catch (...) {
      if (!failure) failure = std::current_exception();
    }
  }
  if (failure) std::rethrow_exception(failure);
  queue.finish();
}

void Share::record() {
  for (std::size_t s = 0; s < roles_.size(); ++s) {
    if (whole_.windows[s].touched.empty()) continue;
    const Place& place = places_[s];
    if (is_paged() || setting_.way == Way::resident) {
      if (const ByteRange written = whole_.windows[s].written; !written.empty())
        place.storage->note_write(is_paged() ? host_device() : device(), place.in_storage(written));
      continue;
    }
    for (const Batch& batch : batches_)
      if (roles_[s].arrives) place.storage->note_transfer(device(), place.in_storage(batch.windows[s].touched));
    for (const Batch& batch : batches_) {
      if (batch.windows[s].written.empty()) continue;
      place.storage->note_write(device(), place.in_storage(batch.windows[s].written));
      if (roles_[s].leaves) place.storage->note_transfer(device(), place.in_storage(batch.windows[s].written));
    }
  }
}

}  // namespace gale::runtime

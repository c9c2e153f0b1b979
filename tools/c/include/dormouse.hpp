// Dormouse for C++17: the functions of dormouse.h, with handles that free themselves and errors as
// exceptions. That header describes each call, and the manual's page is docs/c.md.

#ifndef DORMOUSE_HPP
#define DORMOUSE_HPP

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <iterator>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "dormouse.h"

namespace dormouse {

using Id = std::uint64_t;
using Hit = dormouse_hit;
using Blob = std::vector<std::uint8_t>;

// What every call throws when it fails.
class Error : public std::runtime_error {
 public:
  Error(dormouse_status status, const char* message) : runtime_error(message), status_(status) {}
  dormouse_status status() const noexcept { return status_; }

 private:
  dormouse_status status_;
};

// A parameter that takes a literal or a std::string, and does not copy it.
class Text {
 public:
  Text(const char* text = nullptr) : text_(text) {}
  Text(const std::string& text) : text_(text.c_str()) {
    if (text.find('\0') != std::string::npos) throw Error(DORMOUSE_INVALID, "a text holds a NUL");
  }
  operator const char*() const { return text_; }

 private:
  const char* text_;
};

// A parameter that takes any contiguous container of floats, or {pointer, count}.
struct Floats {
  Floats(const float* first, std::size_t count) : data(first), size(count) {}
  template <class Container, class = decltype(std::data(std::declval<const Container&>()))>
  Floats(const Container& values) : Floats(std::data(values), std::size(values)) {}

  const float* data;
  std::size_t size;
};

// A parameter that takes the bytes of any contiguous container, or {pointer, size}.
struct Bytes {
  Bytes(const void* first, std::size_t count) : data(first), size(count) {}
  template <class Container, class Item = typename Container::value_type>
  Bytes(const Container& items) : Bytes(std::data(items), std::size(items) * sizeof(Item)) {
    static_assert(std::is_trivially_copyable_v<Item>, "only plain data can be stored as bytes");
  }

  const void* data;
  std::size_t size;
};

// One of the vectors of a query that compares several modalities.
struct Cue {
  std::string modality;
  std::vector<float> values;
  float weight = 1;
};

// A step with a vector of floats and an integer action. Push a dormouse_step for any other.
struct Step {
  std::vector<float> observation;
  std::uint32_t action = 0;
  float reward = 0;
  dormouse_end end = DORMOUSE_END_NONE;
  std::uint32_t stream = 0;
};

struct Committed {
  std::vector<Id> ids;
  std::size_t updated;
  std::size_t known;
};

struct Changes {
  std::vector<Id> added, changed, removed;
};

namespace detail {

inline void check(dormouse_status status) {
  if (status != DORMOUSE_OK) throw Error(status, dormouse_last_error());
}

// Calls a function whose last argument is its output.
template <class Output, class Function, class... Arguments>
Output call(Function function, Arguments... arguments) {
  Output output{};
  check(function(arguments..., &output));
  return output;
}

template <auto Free>
struct Deleter {
  template <class T>
  void operator()(T* pointer) const {
    Free(pointer);
  }
};

// Copies an array that a function has returned, and frees it.
template <class T>
std::vector<T> take(const T* first, std::size_t count) {
  const std::unique_ptr<T, Deleter<dormouse_free>> owner(const_cast<T*>(first));
  return std::vector<T>(first, first + count);
}

inline Changes take(dormouse_changes changes) {
  const std::unique_ptr<dormouse_changes, Deleter<dormouse_changes_free>> owner(&changes);
  return {{changes.added, changes.added + changes.added_count},
          {changes.changed, changes.changed + changes.changed_count},
          {changes.removed, changes.removed + changes.removed_count}};
}

// Calls a function whose last two arguments are outputs: an array, or NULL, and its length.
template <class T, class Function, class... Arguments>
std::optional<std::vector<T>> call_for_array(Function function, Arguments... arguments) {
  T* first = nullptr;
  const auto count = call<std::size_t>(function, arguments..., &first);
  if (!first) return std::nullopt;
  return take(first, count);
}

template <class Function, class... Arguments>
std::string call_for_json(Function function, Arguments... arguments) {
  return std::unique_ptr<char, Deleter<dormouse_free>>(call<char*>(function, arguments...)).get();
}

// Copies an array of the caller's, once its pointer and its length have been checked.
template <class T>
std::vector<T> copy(const T* first, std::size_t count, std::size_t count_max) {
  if (!first && count) throw Error(DORMOUSE_INVALID, "an array is NULL, but its length is not 0");
  if (count > count_max) {
    const auto message = "an array has length " + std::to_string(count) + ", over the limit of " +
                         std::to_string(count_max);
    throw Error(DORMOUSE_INVALID, message.c_str());
  }
  return std::vector<T>(first, first + count);
}

// Owns a handle of the C library. It can be moved, but not copied.
template <class T, auto Free>
class Handle {
 public:
  explicit Handle(T* handle) : handle_(handle) {}
  T* get() const noexcept { return handle_.get(); }

 private:
  std::unique_ptr<T, Deleter<Free>> handle_;
};

// The recall methods, which Store and Snapshot share.
template <class T, auto Free, auto Recall>
class Searchable : public Handle<T, Free> {
 public:
  using Handle<T, Free>::Handle;

  // The best matches, best first. `options` is JSON, and holds the filter and any other option.
  std::vector<Hit> recall(Text modality, Floats values, std::size_t limit = 10,
                          Text options = {}) const {
    const dormouse_vector vector{modality, values.data, values.size};
    return search({&vector, 1, options, nullptr}, limit);
  }

  // The best matches in several modalities at once.
  std::vector<Hit> recall(const std::vector<Cue>& cues, std::size_t limit = 10,
                          Text options = {}) const {
    std::vector<dormouse_vector> vectors;
    std::vector<float> weights;
    for (const Cue& cue : cues) {
      vectors.push_back({Text(cue.modality), cue.values.data(), cue.values.size()});
      weights.push_back(cue.weight);
    }
    return search({vectors.data(), vectors.size(), options, weights.data()}, limit);
  }

 private:
  std::vector<Hit> search(const dormouse_query& query, std::size_t limit) const {
    if (limit > std::vector<Hit>().max_size()) throw Error(DORMOUSE_INVALID, "limit is too large");
    std::vector<Hit> hits(limit);
    hits.resize(call<std::size_t>(Recall, this->get(), &query, hits.data(), limit));
    return hits;
  }
};

}  // namespace detail

// A memory to be stored. It copies its arguments.
class Memory {
 public:
  // `json` has every part but the vectors and the payload: {"place":[2,1.5],"tags":["dock"]}.
  explicit Memory(std::string json = "{}") : json_(std::move(json)) {}

  Memory& vector(std::string modality, Floats values) & {
    vectors_.emplace_back(std::move(modality),
                          detail::copy(values.data, values.size, DORMOUSE_WIDTH_MAX));
    return *this;
  }

  Memory& payload(std::string media_type, Bytes bytes) & {
    const auto first = static_cast<const std::uint8_t*>(bytes.data);
    payload_ = detail::copy(first, bytes.size, DORMOUSE_PAYLOAD_BYTES_MAX);
    media_type_ = std::move(media_type);
    return *this;
  }

  // A temporary is returned by value, so that a reference to the result does not dangle.
  Memory vector(std::string modality, Floats values) && {
    return std::move(vector(std::move(modality), values));
  }
  Memory payload(std::string media_type, Bytes bytes) && {
    return std::move(payload(std::move(media_type), bytes));
  }

  // Calls `use` with a dormouse_memory that points into this one, and checks the returned status.
  template <class Use>
  void with_raw(Use use) const {
    std::vector<dormouse_vector> vectors;
    for (const auto& [modality, values] : vectors_) {
      vectors.push_back({Text(modality), values.data(), values.size()});
    }
    const Text media_type = media_type_ ? Text(*media_type_) : Text();
    const dormouse_memory memory{Text(json_), vectors.data(),  vectors.size(),
                                 media_type,  payload_.data(), payload_.size()};
    detail::check(use(&memory));
  }

 private:
  std::string json_;
  std::vector<std::pair<std::string, std::vector<float>>> vectors_;
  std::optional<std::string> media_type_;
  Blob payload_;
};

// Steps as columns, which dormouse_batch_column lists.
class Batch : public detail::Handle<dormouse_batch, dormouse_batch_free> {
 public:
  using Handle::Handle;

  // A copy of a column, whose values must have the type T.
  template <class T>
  std::vector<T> column(Text name, Text array_name = {}) const {
    const void* values = nullptr;
    const auto size =
        detail::call<std::size_t>(dormouse_batch_column, get(), name, array_name, &values);
    const auto first = static_cast<const T*>(values);
    return std::vector<T>(first, first + size / sizeof(T));
  }
};

// A store at one commit.
class Snapshot : public detail::Searchable<dormouse_snapshot, dormouse_snapshot_free,
                                           dormouse_snapshot_recall> {
 public:
  using Searchable::Searchable;

  // These four return JSON.
  std::string details(Id id) const {
    return detail::call_for_json(dormouse_snapshot_details, get(), id);
  }
  std::string stats() const { return detail::call_for_json(dormouse_snapshot_stats, get()); }
  std::string schema() const { return detail::call_for_json(dormouse_snapshot_schema, get()); }
  std::string forecast() const { return detail::call_for_json(dormouse_snapshot_forecast, get()); }

  std::optional<std::vector<float>> vector(Id id, Text modality) const {
    return detail::call_for_array<float>(dormouse_snapshot_vector, get(), id, modality);
  }
  std::optional<Blob> payload(Id id) const {
    return detail::call_for_array<std::uint8_t>(dormouse_snapshot_payload, get(), id);
  }
  std::optional<Id> find(Text key) const {
    const auto id = detail::call<Id>(dormouse_snapshot_find, get(), key);
    return id ? std::optional(id) : std::nullopt;
  }
  std::vector<Id> list(Text listing = {}) const {
    return detail::call_for_array<Id>(dormouse_snapshot_list, get(), listing).value();
  }
  std::size_t count(Text filter = {}) const {
    return detail::call<std::size_t>(dormouse_snapshot_count, get(), filter);
  }
  std::optional<Blob> state(Text name) const {
    return detail::call_for_array<std::uint8_t>(dormouse_snapshot_state, get(), name);
  }
  std::optional<Blob> previous_state(Text name) const {
    return detail::call_for_array<std::uint8_t>(dormouse_snapshot_previous_state, get(), name);
  }
  // The first step that is kept, and the number after the last.
  std::pair<std::uint64_t, std::uint64_t> step_range() const {
    std::pair<std::uint64_t, std::uint64_t> range;
    detail::check(dormouse_snapshot_step_range(get(), &range.first, &range.second));
    return range;
  }
  Step step(std::uint64_t number) const {
    const auto read = detail::call<dormouse_step>(dormouse_snapshot_step, get(), number);
    const auto end = static_cast<dormouse_end>(read.end);
    return {detail::take(read.observation, read.width), read.action, read.reward, end, read.stream};
  }
  Batch steps(const std::vector<std::uint64_t>& numbers) const {
    return Batch(detail::call<dormouse_batch*>(dormouse_snapshot_steps, get(), numbers.data(),
                                               numbers.size()));
  }
  std::string step_layout() const {
    return detail::call_for_json(dormouse_snapshot_step_layout, get());
  }
  Changes changes_since(const Snapshot& older) const {
    return detail::take(
        detail::call<dormouse_changes>(dormouse_snapshot_changes_since, get(), older.get()));
  }
};

// Writes that happen whole or not at all. Destroying the transaction abandons them. Each write
// returns a reference for chaining, so never keep the result of a write to a temporary.
class Transaction : public detail::Handle<dormouse_transaction, dormouse_transaction_free> {
 public:
  using Handle::Handle;

  Transaction& remember(const Memory& memory) {
    memory.with_raw([&](auto raw) { return dormouse_transaction_remember(get(), raw); });
    return *this;
  }
  Transaction& remember_unless_known(const Memory& memory) {
    memory.with_raw(
        [&](auto raw) { return dormouse_transaction_remember_unless_known(get(), raw); });
    return *this;
  }
  Transaction& update(Text target, Text change) {
    return checked(dormouse_transaction_update(get(), target, change, nullptr));
  }
  Transaction& update(Text target, const Memory& parts, Text change = {}) {
    parts.with_raw(
        [&](auto raw) { return dormouse_transaction_update(get(), target, change, raw); });
    return *this;
  }
  Transaction& forget(Id id) { return checked(dormouse_transaction_forget(get(), id)); }
  Transaction& reinforce(Id id) { return checked(dormouse_transaction_reinforce(get(), id)); }
  Transaction& pin(Id id) { return checked(dormouse_transaction_pin(get(), id)); }
  Transaction& unpin(Id id) { return checked(dormouse_transaction_unpin(get(), id)); }
  Transaction& put_state(Text name, Bytes bytes) {
    return checked(dormouse_transaction_put_state(get(), name, bytes.data, bytes.size));
  }
  Transaction& push_step(const Step& step) {
    dormouse_step raw{};
    raw.observation = step.observation.data();
    raw.width = step.observation.size();
    raw.action = step.action;
    raw.reward = step.reward;
    raw.end = static_cast<std::uint32_t>(step.end);
    raw.stream = step.stream;
    return push_step(&raw);
  }
  Transaction& push_step(const dormouse_step* step) {
    return checked(dormouse_transaction_push_step(get(), step));
  }
  Transaction& apply(Text operation) {
    return checked(dormouse_transaction_apply(get(), operation));
  }
  Transaction& skip_missing() { return checked(dormouse_transaction_skip_missing(get())); }

  Committed commit() {
    const auto done = detail::call<dormouse_committed>(dormouse_transaction_commit, get());
    return {detail::take(done.ids, done.id_count), done.updated, done.known};
  }

 private:
  Transaction& checked(dormouse_status status) {
    detail::check(status);
    return *this;
  }
};

// The priorities that one learner gives to a store's steps, and its cache of them.
class Replay : public detail::Handle<dormouse_replay, dormouse_replay_free> {
 public:
  Replay(const Snapshot& snapshot, Text name, std::size_t cache_bytes = 256 << 20)
      : Handle(detail::call<dormouse_replay*>(dormouse_replay_new, snapshot.get(), name,
                                              cache_bytes)) {}

  Batch sample(const Snapshot& snapshot, const dormouse_sampling& sampling) {
    return Batch(
        detail::call<dormouse_batch*>(dormouse_replay_sample, get(), snapshot.get(), &sampling));
  }
  void update(const std::vector<std::uint64_t>& numbers, Floats priorities) {
    if (numbers.size() != priorities.size) {
      throw Error(DORMOUSE_INVALID, "there must be one priority for each number");
    }
    detail::check(dormouse_replay_update(get(), numbers.data(), priorities.data, numbers.size()));
  }
  void save(Transaction& transaction, Text name) const {
    detail::check(dormouse_replay_save(get(), transaction.get(), name));
  }
};

// Queues writes for a control loop, which must never wait for the disk.
class Recorder : public detail::Handle<dormouse_recorder, dormouse_recorder_free> {
 public:
  using Handle::Handle;

  void remember(const Memory& memory) const {
    memory.with_raw([&](auto raw) { return dormouse_recorder_remember(get(), raw); });
  }
  void submit(Transaction& transaction) const {
    detail::check(dormouse_recorder_submit(get(), transaction.get()));
  }
  void submit(Transaction&& transaction) const { submit(transaction); }
  void flush() const { detail::check(dormouse_recorder_flush(get())); }
  std::size_t refused() const {
    return detail::call<std::size_t>(dormouse_recorder_refused, get());
  }
  std::size_t backlog_bytes() const {
    return detail::call<std::size_t>(dormouse_recorder_backlog, get());
  }
};

// The vectors of a dream, before it is stored.
class Scene : public detail::Handle<dormouse_scene, dormouse_scene_free> {
 public:
  using Handle::Handle;

  std::optional<std::vector<float>> vector(Text modality) const {
    const float* first = nullptr;
    const auto width = detail::call<std::size_t>(dormouse_scene_vector, get(), modality, &first);
    return first ? std::optional(std::vector(first, first + width)) : std::nullopt;
  }
};

// The time after an NREM, in which the store can dream.
class Night : public detail::Handle<dormouse_night, dormouse_night_free> {
 public:
  using Handle::Handle;

  std::string report() const { return detail::call_for_json(dormouse_night_report, get()); }
  void seed(std::uint64_t number) { detail::check(dormouse_night_seed(get(), number)); }

  // Draws a scene, and keeps it with the float that `react(scene)` returns. Returns the dream's
  // id, unless there is nothing to dream of. If `react` throws, the dream leaves no trace.
  template <class React>
  std::optional<Id> dream(React&& react) {
    const Scene scene(detail::call<dormouse_scene*>(dormouse_night_draw, get()));
    if (!scene.get()) return std::nullopt;
    const auto reaction = static_cast<float>(react(scene));
    return detail::call<Id>(dormouse_night_keep, get(), scene.get(), reaction);
  }
};

// Reports each change to a store, whichever process makes it.
class Follower : public detail::Handle<dormouse_follower, dormouse_follower_free> {
 public:
  using Handle::Handle;

  // What all commits since the last call did, or nothing if the time runs out before one comes.
  std::optional<Changes> wait(std::chrono::duration<double> timeout) {
    dormouse_changes changes;
    // The time until a deadline that has passed is negative, which the C function refuses.
    const double seconds = timeout.count() < 0 ? 0 : timeout.count();
    if (!detail::call<bool>(dormouse_follower_wait, get(), seconds, &changes)) return std::nullopt;
    return detail::take(changes);
  }
  Snapshot snapshot() const {
    return Snapshot(detail::call<dormouse_snapshot*>(dormouse_follower_snapshot, get()));
  }
};

// A named lock that all processes on a store share. It is held until it is destroyed.
using Claim = detail::Handle<dormouse_claim, dormouse_claim_free>;

// A robot's memory, in one folder. Each write returns once it would survive a power cut.
class Store : public detail::Searchable<dormouse_store, dormouse_store_free, dormouse_recall> {
 public:
  // Opens the store, or makes one. `options` is JSON.
  explicit Store(const std::filesystem::path& path, Text options = {})
      : Searchable(detail::call<dormouse_store*>(dormouse_open, Text(path.native()), options)) {}

  Id remember(const Memory& memory) const { return transaction().remember(memory).commit().ids[0]; }
  Id remember_unless_known(const Memory& memory) const {
    return transaction().remember_unless_known(memory).commit().ids[0];
  }
  std::size_t update(Text target, Text change) const {
    return transaction().update(target, change).commit().updated;
  }
  std::size_t update(Text target, const Memory& parts, Text change = {}) const {
    return transaction().update(target, parts, change).commit().updated;
  }
  void forget(Id id) const { transaction().forget(id).commit(); }
  void reinforce(Id id) const { transaction().reinforce(id).commit(); }
  void pin(Id id) const { transaction().pin(id).commit(); }
  void unpin(Id id) const { transaction().unpin(id).commit(); }
  void apply(Text operation) const { detail::check(dormouse_apply(get(), operation)); }

  Snapshot snapshot() const {
    return Snapshot(detail::call<dormouse_snapshot*>(dormouse_snapshot_new, get()));
  }
  Transaction transaction() const {
    return Transaction(detail::call<dormouse_transaction*>(dormouse_transaction_new, get()));
  }
  Recorder recorder() const {
    return Recorder(detail::call<dormouse_recorder*>(dormouse_recorder_new, get()));
  }
  Night nrem() const { return Night(detail::call<dormouse_night*>(dormouse_nrem, get())); }
  Follower follow() const {
    return Follower(detail::call<dormouse_follower*>(dormouse_follower_new, get()));
  }
  [[nodiscard]] Claim claim(Text name) const {
    return Claim(detail::call<dormouse_claim*>(dormouse_claim_new, get(), name));
  }

  void refresh() const { detail::check(dormouse_refresh(get())); }
  void reindex() const { detail::check(dormouse_reindex(get())); }
  void compact() const { detail::check(dormouse_compact(get())); }
  void backup(const std::filesystem::path& path) const {
    detail::check(dormouse_backup(get(), Text(path.native())));
  }
  // Commits what the recorders hold. Destroying the store's last handle does so too, but cannot
  // report a failure.
  void close() const { detail::check(dormouse_close(get())); }
};

}  // namespace dormouse

#endif  // DORMOUSE_HPP

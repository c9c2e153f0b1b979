// What the C++ header adds to the C library. It makes its stores in the working folder.

#include <array>
#include <dormouse.hpp>
#include <thread>

#include "check.h"

namespace {

using dormouse::Memory;
using dormouse::Store;

constexpr const char* options = R"({"modalities":[{"name":"visual","width":2,"metric":"l2"},
                                                  {"name":"audio","width":1,"metric":"l2"}]})";
const std::vector<float> north{0, 1}, east{1, 0}, loud{9};

template <class Call>
bool throws(dormouse_status status, const char* words, Call call) {
  try {
    call();
  } catch (const dormouse::Error& error) {
    return error.status() == status && strstr(error.what(), words);
  }
  return false;
}

void values_come_back_as_containers() {
  const Store store("values", options);
  Memory memory(R"({"key":"door"})");
  memory.vector("visual", std::array{0.0f, 1.0f});  // It copies the temporary.
  const auto door = store.remember(memory.payload("a/b", std::string("a\0b", 3)));
  const auto& chained = Memory().vector("visual", east).vector("audio", {loud.data(), 1});
  const auto bell = store.remember(chained);
  store.transaction().put_state("brain", loud).commit();
  store.transaction()
      .put_state("brain", east)
      .push_step({east, 3, 0.5f, DORMOUSE_END_TERMINAL})
      .commit();

  const auto snapshot = store.snapshot();
  CHECK(snapshot.find("door") == door && !snapshot.find("gate"));
  CHECK(snapshot.vector(door, "visual") == north && !snapshot.vector(door, "audio"));
  CHECK(snapshot.payload(door) == (dormouse::Blob{'a', 0, 'b'}) && !snapshot.payload(bell));
  CHECK(snapshot.state("brain")->size() == 8 && snapshot.previous_state("brain")->size() == 4);
  CHECK(snapshot.list() == (std::vector{door, bell}) && snapshot.list(R"({"limit":0})").empty());
  const auto step = snapshot.step(snapshot.step_range().second - 1);
  CHECK(step.observation == east && step.action == 3 && step.end == DORMOUSE_END_TERMINAL);
  dormouse::Replay replay(snapshot, "replay");
  dormouse_sampling sampling{};
  sampling.windows = sampling.length = 1;
  const auto numbers = replay.sample(snapshot, sampling).column<std::uint64_t>("numbers");
  CHECK(snapshot.steps(numbers).column<float>("observations") == east);
  replay.update(numbers, std::vector{0.0f});
  CHECK(replay.sample(snapshot, sampling).column<float>("returns").empty());
  CHECK(snapshot.recall("visual", north).size() == 2);
  CHECK(store.recall({{"visual", north}, {"audio", loud, 0.5f}}).at(0).id == bell);
}

void single_writes_and_maintenance_reach_the_store() {
  const Store store("writes", options);
  const auto count = [&](const std::string& condition) {
    return store.snapshot().count(R"({"conditions":[")" + condition + R"("]})");
  };
  const auto id = store.remember(Memory().vector("visual", north));
  store.reinforce(id);
  store.pin(id);
  CHECK(count("pinned and score > 1") == 1);
  store.unpin(id);
  CHECK(store.update(R"({"ids":[1]})", R"({"add_tags":["old"]})") == 1);
  CHECK(store.update(R"({"ids":[1]})", Memory().vector("visual", east)) == 1);
  CHECK(count("not pinned and tags has 'old'") == 1);
  store.apply(R"({"configure":{"patch":{"merge_within":{"visual":0.1}}}})");
  CHECK(store.remember_unless_known(Memory(R"({"tags":["old"]})").vector("visual", east)) == id);

  const Store reader("writes", R"({"read_only":true})");
  store.backup("copy");
  store.forget(id);
  store.reindex();
  store.compact();
  reader.refresh();
  CHECK(reader.snapshot().count() == 0 && Store("copy").snapshot().count() == 1);
}

void failures_are_exceptions() {
  Store store("failures", options);
  CHECK(throws(DORMOUSE_NOT_FOUND, "7", [&] { store.forget(7); }));
  CHECK(throws(DORMOUSE_INVALID, "width 1", [&] { store.recall("visual", loud); }));
  CHECK(throws(DORMOUSE_INVALID, "limit", [&] { store.recall("visual", east, SIZE_MAX); }));
  CHECK(throws(DORMOUSE_INVALID, "NULL", [&] { Memory().vector("visual", {nullptr, 2}); }));
  CHECK(throws(DORMOUSE_INVALID, "limit", [&] { Memory().vector("v", {east.data(), 1 << 20}); }));
  CHECK(throws(DORMOUSE_INVALID, "limit", [&] { Memory().payload("a/b", {&east, 0xFFFFFFFF}); }));
  CHECK(throws(DORMOUSE_INVALID, "NUL", [&] { store.snapshot().find(std::string("a\0b", 3)); }));

  store.remember(Memory().vector("visual", north));
  const auto wake = [](const dormouse::Scene&) -> float {
    throw dormouse::Error(DORMOUSE_IO, "awake");
  };
  CHECK(throws(DORMOUSE_IO, "awake", [&] { store.nrem().dream(wake); }));
  CHECK(store.snapshot().count(R"({"dreams":"only"})") == 0);

  const Store moved = std::move(store);
  CHECK(throws(DORMOUSE_INVALID, "store is NULL", [&] { store.snapshot(); }));
}

void threads_share_a_store_and_its_destructor_commits() {
  {
    const Store store("threads", options);
    const auto recorder = store.recorder();
    const auto work = [&] {
      for (int tick = 0; tick < 100; tick++) {
        recorder.remember(Memory().vector("visual", north));
        store.recall("visual", east);
      }
    };
    std::thread other(work);
    work();
    other.join();
  }
  CHECK(Store("threads").snapshot().count() == 200);
}

void a_follower_is_woken_by_another_writer() {
  using namespace std::chrono_literals;
  const Store store("follow", options);
  const auto before = store.snapshot();
  auto follower = Store("follow", R"({"read_only":true})").follow();
  CHECK(!follower.wait(1ms) && !follower.wait(-1ms));
  std::thread writer([] {
    std::this_thread::sleep_for(50ms);
    Store("follow").remember(Memory(R"({"key":"door","note":"open"})"));
  });
  const auto changes = follower.wait(std::chrono::hours::max());
  writer.join();
  CHECK(changes->added == std::vector{follower.snapshot().find("door").value()});

  store.transaction().skip_missing().pin(99).pin(1).commit();
  CHECK(follower.wait(1s)->changed == changes->added);
  CHECK(store.snapshot().changes_since(before).added == changes->added);
  const auto claim = store.claim("map");
  CHECK(throws(DORMOUSE_CLAIMED, "map", [&] { (void)store.claim("map"); }));
}

// It is destroyed after `main`, when the thread's variables are gone.
const Store global("global", options);

}  // namespace

int main() {
  values_come_back_as_containers();
  single_writes_and_maintenance_reach_the_store();
  failures_are_exceptions();
  threads_share_a_store_and_its_destructor_commits();
  a_follower_is_woken_by_another_writer();
  global.recorder().remember(Memory().vector("visual", north));
}

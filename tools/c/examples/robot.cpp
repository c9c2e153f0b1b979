// A robot drives two rounds of a flat, sleeps, and marks its dock. Usage: robot STORE

#include <cmath>
#include <dormouse.hpp>
#include <iostream>
#include <sstream>

namespace {

constexpr int ticks_per_round = 40;
constexpr double full_turn = 6.283185307179586;

constexpr const char* options = R"({
  "modalities": [{"name": "ranges", "width": 4, "metric": "l2"}],
  "settings": {"bytes_max": 200000000, "merge_within": {"ranges": 0.05}}
})";

// The robot drives a circle in a flat that is 6 m square.
struct Pose {
  explicit Pose(int tick)
      : angle(full_turn * tick / ticks_per_round), x(2 * std::cos(angle)), y(2 * std::sin(angle)) {}

  // The distances to the four walls.
  std::vector<float> ranges() const {
    return {float(3 - x), float(3 - y), float(3 + x), float(3 + y)};
  }

  std::string json() const {
    std::ostringstream text;
    text << R"({"place":[)" << x << ',' << y << R"(],"orientation":)" << angle + full_turn / 4
         << R"(,"frame":"map","fields":{"room":")" << (x > 0 ? "kitchen" : "hall") << R"("}})";
    return text.str();
  }

  double angle, x, y;
};

// The control loop never waits for the disk: it recalls from RAM, and writes through a recorder.
void drive(const dormouse::Store& store) {
  const dormouse::Recorder recorder = store.recorder();
  dormouse::Transaction writes = store.transaction();
  for (int tick = 0; tick < 2 * ticks_per_round; tick++) {
    const Pose pose(tick);
    const std::vector<float> ranges = pose.ranges();
    const auto known =
        store.recall("ranges", ranges, 1, R"({"uses_disk":false,"distance_max":0.05})");
    if (!known.empty()) writes.reinforce(known[0].id);
    writes.remember(dormouse::Memory(pose.json()).vector("ranges", ranges));
    writes.push_step({ranges, /*action=*/0, /*reward=*/known.empty() ? 1.0f : 0.0f});
    recorder.submit(writes);
  }
  recorder.flush();
}

void rest(const dormouse::Store& store) {
  dormouse::Night night = store.nrem();  // The second round merges into the first.
  night.dream([](const dormouse::Scene& scene) { return scene.vector("ranges").value()[0]; });
  std::cout << "After the night: " << store.snapshot().stats() << '\n';
}

// Finds the spot in the kitchen that is most like the start, and marks it as the dock.
void mark_the_dock(const dormouse::Store& store) {
  const char* in_kitchen =
      R"({"filter":{"conditions":[{"text":"room = :room","params":{"room":"kitchen"}}]}})";
  const dormouse::Id dock = store.recall("ranges", Pose(0).ranges(), 1, in_kitchen).at(0).id;

  const std::vector<float> weights{0.5f, -0.25f};
  store
      .transaction()  // A power cut leaves all three writes or none.
      .update(R"({"ids":[)" + std::to_string(dock) + "]}", R"({"add_tags":["dock"]})")
      .pin(dock)
      .put_state("controller", weights)
      .commit();
  std::cout << "The dock: " << store.snapshot().details(dock) << '\n';
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 2) {
    std::cerr << "usage: robot STORE\n";
    return 2;
  }
  try {
    const dormouse::Store store(argv[1], options);
    drive(store);
    rest(store);
    mark_the_dock(store);
    store.close();
  } catch (const dormouse::Error& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}

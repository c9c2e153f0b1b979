// The C column of the table of every feature, which tools/bench/engine/features/catalog.py lists.
// It calls the C library through its C++ header, and prints the seconds that one feature takes.

#include <chrono>
#include <cstdio>
#include <dormouse.hpp>
#include <fstream>
#include <functional>
#include <iostream>
#include <map>

namespace {

constexpr std::size_t tag_count = 20;
constexpr int dream_count = 100;
constexpr std::size_t state_bytes_per_row = 80;
constexpr int batch_count = 1000;
constexpr std::size_t batch_steps = 256;
const std::string meeting = R"({"conditions":["room = 'room3' and confidence > 0.5"]})";
const std::string tagged = R"({"tags":["t0"]})";

using Matrix = std::vector<std::vector<float>>;

// Reads a .npy file of float32, whose header is one line.
Matrix read_matrix(const char* path) {
  std::ifstream file(path, std::ios::binary);
  std::string header;
  std::getline(file.ignore(10), header);
  std::size_t count = 0, width = 0;
  if (std::sscanf(header.c_str(), "%*[^(](%zu, %zu)", &count, &width) != 2) {
    throw std::invalid_argument(std::string(path) + " holds no matrix");
  }
  Matrix rows(count, std::vector<float>(width));
  for (auto& row : rows) file.read(reinterpret_cast<char*>(row.data()), width * sizeof(float));
  return rows;
}

double seconds(const std::function<void()>& job) {
  const auto start = std::chrono::steady_clock::now();
  job();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

dormouse::Memory memory(const std::vector<float>& row, std::string json = "{}") {
  return dormouse::Memory(std::move(json)).vector("visual", row);
}

// JSON with the key "filter", and then any other keys.
std::string filtered(const std::string& filter, const std::string& others = "") {
  return R"({"filter":)" + filter + others + "}";
}

double time_feature(const std::string& feature, const char* path, const Matrix& rows,
                    const std::filesystem::path& output) {
  std::vector<dormouse::Store> writers;
  const auto open = [&] { writers.emplace_back(path, R"({"background":false})"); };
  const double opening = seconds(open);
  if (feature == "writers") open();
  const dormouse::Store& store = writers[0];
  if (feature == "start") return opening + seconds([&] { store.recall("visual", rows[0]); });

  auto transaction = store.transaction();
  auto night = feature == "rem" ? std::optional(store.nrem()) : std::nullopt;
  const dormouse::Blob state(state_bytes_per_row * store.snapshot().count(), 1);
  const auto recall = [&](dormouse::Text options) {
    for (const auto& row : rows) store.recall("visual", row, 10, options);
  };

  std::map<std::string, std::function<void()>> jobs;
  jobs["recall"] = [&] { recall({}); };
  jobs["tag"] = [&] { recall(filtered(tagged)); };
  jobs["where"] = [&] { recall(filtered(meeting)); };
  jobs["near"] = [&] { recall(filtered(R"({"near":{"place":[0,0],"within":10}})")); };
  jobs["list"] = [&] {
    const auto snapshot = store.snapshot();
    for (const auto id : snapshot.list()) snapshot.details(id);
  };
  jobs["newest"] = [&] {
    store.snapshot().list(filtered(meeting, R"(,"order":"time","descending":true,"limit":10)"));
  };
  jobs["nearest"] = [&] {
    const auto anywhere = R"({"near":{"place":[0,0],"within":null}})";
    store.snapshot().list(filtered(anywhere, R"(,"order":"distance","limit":10)"));
  };
  jobs["count"] = [&] { store.snapshot().count(meeting); };
  jobs["load"] = [&] {
    for (std::size_t number = 0; number < rows.size(); number++) {
      const auto tags = R"({"tags":["t)" + std::to_string(number % tag_count) + R"("]})";
      transaction.remember(memory(rows[number], tags));
    }
    transaction.commit();
    store.reindex();
  };
  jobs["write"] = jobs["writers"] = [&] {
    for (std::size_t number = 0; number < rows.size(); number++) {
      writers[number % writers.size()].remember(memory(rows[number]));
    }
  };
  jobs["checkpoint"] = [&] { transaction.put_state("brain", state).commit(); };
  jobs["update"] = [&] {
    store.update(filtered(meeting), R"({"set":{"fields":{"label":"checked"}}})");
  };
  jobs["move"] = [&] {
    const auto shift = R"({"transform":{"rotation":0,"translation":[1,2,0]}})";
    store.update(filtered(R"({"frame":"map"})"), shift);
  };
  jobs["forget"] = [&] {
    for (const auto id : store.snapshot().list(filtered(tagged))) transaction.forget(id);
    transaction.commit();
  };
  jobs["push-steps"] = [&] {
    for (const auto& row : rows) transaction.push_step(dormouse::Step{row, 0, 1});
    transaction.commit();
  };
  jobs["draw-steps"] = [&] {
    const auto snapshot = store.snapshot();
    dormouse::Replay replay(snapshot, "priorities");
    dormouse_sampling sampling{};
    sampling.windows = batch_steps;
    sampling.length = 1;
    sampling.discount = 0.99f;
    sampling.correction = 0.5f;
    for (; sampling.seed < batch_count; sampling.seed++) replay.sample(snapshot, sampling);
  };
  jobs["forecast"] = [&] { store.snapshot().forecast(); };
  jobs["nrem"] = [&] { store.nrem(); };
  jobs["rem"] = [&] {
    for (int dream = 0; dream < dream_count; dream++) night->dream([](const auto&) { return 0; });
  };
  jobs["known"] = [&] {
    for (const auto& row : rows) transaction.remember_unless_known(memory(row));
    transaction.commit();
  };
  jobs["evict"] = [&] {
    for (const auto& row : rows) transaction.remember(memory(row));
    transaction.commit();
  };
  jobs["backup"] = [&] { store.backup(output / "backup.mem"); };
  return seconds(jobs.at(feature));
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 5) throw std::invalid_argument("usage: features FEATURE STORE ROWS.npy OUTPUT");
  std::cout << time_feature(argv[1], argv[2], read_matrix(argv[3]), argv[4]) << '\n';
}

// Times a plain recall from C++, as recall.rs does from Rust. run.sh compares them.

#include <algorithm>
#include <chrono>
#include <cmath>
#include <dormouse.hpp>
#include <iostream>

constexpr int query_count = 500;
constexpr int passes = 20;

int main(int argc, char** argv) {
  if (argc != 3) throw std::invalid_argument("usage: recall STORE MODALITY");
  const char* modality = argv[2];
  const dormouse::Store store(argv[1], R"({"read_only":true})");
  const auto snapshot = store.snapshot();
  std::vector<std::vector<float>> queries;
  for (const auto id : snapshot.list(R"({"limit":)" + std::to_string(query_count) + "}")) {
    if (auto vector = snapshot.vector(id, modality)) queries.push_back(std::move(*vector));
  }

  auto best = std::chrono::nanoseconds::max();
  dormouse::Id id_sum = 0;
  for (int pass = 0; pass < passes; pass++) {
    const auto start = std::chrono::steady_clock::now();
    for (const auto& query : queries) {
      for (const auto& hit : store.recall(modality, query)) id_sum += hit.id;
    }
    best = std::min(best, std::chrono::steady_clock::now() - start);
  }
  std::cout << std::lround(double(best.count()) / queries.size()) << ' ' << id_sum << '\n';
}

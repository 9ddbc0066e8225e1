// usage: simulator PINGS ECHOES TARGETS
//
// Runs examples/sonar in ForSyDe-SystemC's own simulator, between files of raw
// tokens. Prints the seconds of the simulation alone.

#include "../../examples/sonar/sonar.hpp"
#include <chrono>
#include <filesystem>
#include <fstream>
#include <vector>

using namespace ForSyDe::SY;
using namespace sc_core;

template <class T>
void save(const char *path, const std::vector<T> &tokens) {
  std::ofstream(path, std::ios::binary)
      .write((const char *)tokens.data(), tokens.size() * sizeof(T));
}

SC_MODULE(bench) {
  std::vector<Ping> input;
  std::vector<Echoes> echoes;
  std::vector<Echo> targets;
  ForSyDe::SY::signal<int> numberSignal;
  ForSyDe::SY::signal<Ping> pingSignal;
  ForSyDe::SY::signal<Echoes> echoSignal;
  ForSyDe::SY::signal<Echo> targetSignal;
  sonar model{"sonar1"};

  bench(sc_module_name, const char *path)
      : input(std::filesystem::file_size(path) / sizeof(Ping)) {
    std::ifstream(path, std::ios::binary)
        .read((char *)input.data(), input.size() * sizeof(Ping));
    echoes.reserve(input.size());
    make_ssource(
        "count1", [](int &out, const int &in) { out = in + 1; }, 0,
        input.size(), numberSignal);
    make_scomb(
        "play1", [this](Ping &out, const int &k) { out = input[k]; },
        pingSignal, numberSignal);
    model.ping(pingSignal);
    model.echoes(echoSignal);
    model.target(targetSignal);
    make_ssink(
        "echoes1", [this](const Echoes &in) { echoes.push_back(in); },
        echoSignal);
    make_ssink(
        "targets1", [this](const Echo &in) { targets.push_back(in); },
        targetSignal);
  }
};

int sc_main(int argc, char **argv) {
  if (argc != 4)
    return 2;
  bench top("bench1", argv[1]);
  auto start = std::chrono::steady_clock::now();
  sc_start();
  std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
  save(argv[2], top.echoes);
  save(argv[3], top.targets);
  std::cout << time.count() << std::endl;
  return 0;
}

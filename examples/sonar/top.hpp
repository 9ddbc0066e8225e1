// A test bench: a target that crosses the beams as it moves away.

#ifndef TOP_HPP
#define TOP_HPP

#include "sonar.hpp"
#include <iostream>

inline void count_func(int &out, const int &in) { out = in + 1; }

inline void listen_func(Ping &out, const int &number) {
  for (int range = 0; range < kRanges; ++range)
    for (int phone = 0; phone < kPhones; ++phone)
      out[range][phone] = range == 40 * number
                              ? turn(number * phone) * (1.0f / number)
                              : turn(range * phone * phone) * 0.01f;
}

inline void display_func(const Echoes &) {}

inline void report_func(const Echo &echo) { std::cout << echo << std::endl; }

SC_MODULE(top) {
  ForSyDe::SY::signal<int> numbers;
  ForSyDe::SY::signal<Ping> pings;
  ForSyDe::SY::signal<Echoes> echoes;
  ForSyDe::SY::signal<Echo> targets;

  SC_CTOR(top) {
    using namespace ForSyDe::SY;
    make_ssource("count1", count_func, 1, 8, numbers);
    make_scomb("listen1", listen_func, pings, numbers);
    auto *sonar1 = new sonar("sonar1");
    sonar1->ping(pings);
    sonar1->echoes(echoes);
    sonar1->target(targets);
    make_ssink("display1", display_func, echoes);
    make_ssink("report1", report_func, targets);
  }

#ifdef FORSYDE_INTROSPECTION
  void start_of_simulation() { ForSyDe::XMLExport("./").traverse(this); }
#endif
};

#endif
